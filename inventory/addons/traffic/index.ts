import type { AddonReader } from '../turn-on.ts';

export const TRAFFIC_READERS: AddonReader[] = [];
