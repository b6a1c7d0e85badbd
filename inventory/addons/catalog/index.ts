import type { AddonReader } from '../turn-on.ts';
import { localPathOf } from './storage.ts';

export const CATALOG_READERS: AddonReader[] = [localPathOf];
