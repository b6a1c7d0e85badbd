import { runtimeClasses } from '../../runtimes/classes.ts';
import { argoCd } from './argocd.ts';
import { dashboard } from './dashboard.ts';
import { localPath } from './local-path.ts';
import { localVolume } from './local-volume.ts';
import { metricsServer } from './metrics-server.ts';
import { nodeFeatures } from './node-features.ts';
import { registry } from './registry.ts';

export const CATALOG_MODULES = {
  'local-path-provisioner': localPath,
  'local-volume-provisioner': localVolume,
  'metrics-server': metricsServer,
  'node-feature-discovery': nodeFeatures,
  registry,
  dashboard,
  argocd: argoCd,
  'runtime-classes': runtimeClasses,
};
