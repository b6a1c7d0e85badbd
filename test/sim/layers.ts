import type { Layer } from './process.ts';
import { SYSTEM } from './system/index.ts';

/** Hosts boot and tick in this order. */
export const LAYERS: Layer[] = [SYSTEM];
