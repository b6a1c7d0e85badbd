import type { AddonReader } from '../turn-on.ts';

export const CUSTOM_READERS: AddonReader[] = [];
