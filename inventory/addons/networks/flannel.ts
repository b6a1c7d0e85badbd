import { turnOn, type AddonReader } from '../turn-on.ts';
import { checkWireguardKernels, versionFrom, warnOfUnread } from './rules.ts';

export const flannelOf: AddonReader = (scope, spec) => {
  if (scope.get('kube_network_plugin') !== 'flannel') return [];
  warnOfUnread(scope, /^flannel_/);
  const version = versionFrom(scope, 'flannel_version', '0.20.0');
  const type = scope.get('flannel_backend_type');
  if (type === 'wireguard') checkWireguardKernels(scope, spec, 'flannel_backend_type');
  const vxlan = {
    VNI: scope.get('flannel_vxlan_vni'),
    Port: scope.get('flannel_vxlan_port'),
    DirectRouting: scope.get('flannel_vxlan_direct_routing'),
  };
  const pluginVersion = scope.get('flannel_cni_version');
  return turnOn('flannel', version, {
    backend: { Type: type, ...(type === 'vxlan' && vxlan) },
    interface: scope.get('flannel_interface'),
    // Kubespray pastes it between YAML's double quotes, so inventories double their backslashes.
    interfacePattern: scope.get('flannel_interface_regexp')?.replaceAll('\\\\', '\\'),
    resources: {
      requests: { cpu: scope.get('flannel_cpu_requests'), memory: scope.get('flannel_memory_requests') },
      limits: { cpu: scope.get('flannel_cpu_limit'), memory: scope.get('flannel_memory_limit') },
    },
    image: { repository: scope.get('flannel_image_repo'), tag: scope.get('flannel_image_tag') },
    pluginImage: {
      repository: scope.get('flannel_init_image_repo'),
      tag: scope.get('flannel_init_image_tag') ?? (pluginVersion && `v${pluginVersion}`),
    },
  });
};
