import type { AddonReader } from '../turn-on.ts';

export const CALICO_READERS: AddonReader[] = [];
