import { runtimeClassesOf } from '../../runtimes/classes.ts';
import type { AddonReader } from '../turn-on.ts';
import { argoCdOf } from './argocd.ts';
import { dashboardOf } from './dashboard.ts';
import { metricsServerOf } from './metrics-server.ts';
import { nodeFeaturesOf } from './node-features.ts';
import { registryOf } from './registry.ts';
import { localPathOf, localVolumeOf } from './storage.ts';

/** Storage comes first, since the registry may claim some. */
export const CATALOG_READERS: AddonReader[] = [
  runtimeClassesOf,
  localPathOf,
  localVolumeOf,
  metricsServerOf,
  nodeFeaturesOf,
  registryOf,
  dashboardOf,
  argoCdOf,
];
