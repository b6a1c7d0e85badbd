import { localPath } from './local-path.ts';

export const ADDON_MODULES = {
  'local-path-provisioner': localPath,
};
