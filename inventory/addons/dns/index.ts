import type { AddonReader } from '../turn-on.ts';

export const DNS_READERS: AddonReader[] = [];
