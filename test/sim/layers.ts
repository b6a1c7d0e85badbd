import type { Layer } from './process.ts';

/** Hosts boot and tick in this order. */
export const LAYERS: Layer[] = [];
