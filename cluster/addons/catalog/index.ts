import { localPath } from './local-path.ts';

export const CATALOG_MODULES = {
  'local-path-provisioner': localPath,
};
