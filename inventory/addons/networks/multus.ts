import { turnOn, type AddonReader } from '../turn-on.ts';
import { versionFrom, warnOfUnread } from './rules.ts';

export const multusOf: AddonReader = (scope) => {
  if (!scope.get('kube_network_plugin_multus')) return [];
  warnOfUnread(scope, /^multus_/);
  const version = versionFrom(scope, 'multus_version', '4.0.0');
  return turnOn('multus', version, {
    configFile: scope.get('multus_conf_file'),
    configDir: { host: scope.get('multus_cni_conf_dir_host'), pod: scope.get('multus_cni_conf_dir') },
    binDir: { host: scope.get('multus_cni_bin_dir_host'), pod: scope.get('multus_cni_bin_dir') },
    kubeconfig: scope.get('multus_kubeconfig_file_host'),
    namespaceIsolation: scope.get('multus_namespace_isolation'),
    cniVersion: scope.get('multus_cni_version'),
    image: { repository: scope.get('multus_image_repo'), tag: scope.get('multus_image_tag') },
  });
};
