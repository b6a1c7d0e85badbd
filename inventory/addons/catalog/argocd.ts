import { turnOn, type AddonReader } from '../turn-on.ts';

export const argoCdOf: AddonReader = (scope) => {
  if (!scope.get('argocd_enabled')) return [];
  const [version, url] = [scope.get('argocd_version'), scope.get('argocd_install_url')];
  const settings = {
    namespace: scope.get('argocd_namespace'),
    adminPassword: scope.get('argocd_admin_password'),
    digest: scope.get('argocd_install_checksum'),
    digests: scope.get('argocd_install_checksums')?.no_arch ?? {},
  };
  return turnOn('argocd', version, settings, url === undefined ? {} : { sources: [{ url }] });
};
