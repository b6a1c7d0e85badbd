import type { AddonReader } from '../turn-on.ts';
import { autoscalerOf, secondCorednsOf } from './coredns.ts';
import { nodeCacheOf } from './node-cache.ts';

export const DNS_READERS: AddonReader[] = [secondCorednsOf, nodeCacheOf, autoscalerOf];
