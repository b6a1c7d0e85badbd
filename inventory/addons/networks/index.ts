import type { AddonReader } from '../turn-on.ts';

export const NETWORK_READERS: AddonReader[] = [];
