import { isIpv6, type CalicoSettings, type Pool } from '../../../cluster/addons/calico/settings.ts';
import { patched } from '../../../cluster/addons/patch.ts';
import { hostOf, hostPort } from '../../../cluster/endpoints.ts';
import { mainStore, peerUrl } from '../../../cluster/etcd-layout.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { checkBgp } from '../../checks/calico-bgp.ts';
import { checkNetwork } from '../../checks/calico-network.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { bgpOf } from './bgp.ts';
import { crdsUrlOf } from './mirror.ts';
import { controllersOf, imagesOf, nodeOf, typhaOf } from './workloads.ts';

function poolsOf(scope: Scope, { cluster }: Spec): Pool[] {
  return cluster.network.podSubnets.map((cidr) => {
    const suffix = isIpv6({ cidr }) ? '_ipv6' : '';
    return {
      name: `${scope.get('calico_pool_name')}${suffix.replace('_', '-')}`,
      cidr: scope.get(`calico_pool_cidr${suffix}`) ?? cidr,
      blockSize: scope.given(`calico_pool_blocksize${suffix}`),
      ipipMode: scope.get(`calico_ipip_mode${suffix}`),
      vxlanMode: scope.get(`calico_vxlan_mode${suffix}`),
      natOutgoing: scope.get(`nat_outgoing${suffix}`),
    };
  });
}

/** A pod's packets have to fit into the tunnel. */
function mtuOf(scope: Scope): CalicoSettings['mtu'] {
  const [general, veth] = [scope.get('calico_mtu') || undefined, scope.get('calico_veth_mtu') || undefined];
  const tunnels = veth ?? general ?? 0;
  return { tunnels, pods: Math.min(tunnels, general ?? tunnels) };
}

/** calico-node fills in the first two if they are missing. */
function felixOf(scope: Scope, pools: Pool[]): JsonObject {
  const wireguard = scope.get('calico_wireguard_enabled');
  return patched(
    {},
    {
      reportingInterval: scope.get('calico_felix_reporting_interval'),
      logSeverityScreen: scope.get('calico_felix_log_severity_screen'),
      bpfEnabled: scope.get('calico_bpf_enabled'),
      bpfExternalServiceMode: scope.get('calico_bpf_service_mode'),
      bpfLogLevel: scope.get('calico_bpf_log_level'),
      wireguardEnabled: wireguard && !pools.every(isIpv6),
      wireguardEnabledV6: (wireguard && pools.some(isIpv6)) || undefined,
      featureDetectOverride: scope.get('calico_feature_detect_override'),
      floatingIPs: scope.get('calico_felix_floating_ips'),
    },
  );
}

/** A member serves its clients at the address that it has for its peers. */
function etcdEndpointsOf({ cluster, hosts }: Spec): string[] {
  return hosts
    .filter(({ roles }) => roles.etcd)
    .map((host) => hostOf(peerUrl(cluster, host).replace('https://', '')))
    .map((address) => `https://${hostPort(address, mainStore(cluster).clientPort)}`)
    .sort();
}

const calicoOf: AddonReader = (scope, spec) => {
  if (scope.get('kube_network_plugin') !== 'calico') return [];
  const [datastore, pools] = [scope.get('calico_datastore'), poolsOf(scope, spec)];
  const settings: CalicoSettings = {
    crdsUrl: crdsUrlOf(scope),
    images: imagesOf(scope),
    datastore,
    etcdEndpoints: datastore === 'etcd' ? etcdEndpointsOf(spec) : [],
    backend: scope.get('calico_network_backend'),
    pools,
    mtu: mtuOf(scope),
    felix: felixOf(scope, pools),
    ipam: {
      strictAffinity: scope.get('calico_ipam_strictaffinity'),
      autoAllocateBlocks: scope.get('calico_ipam_autoallocateblocks'),
      maxBlocksPerHost: scope.get('calico_ipam_maxblocksperhost'),
    },
    bgp: bgpOf(scope, spec),
    cni: {
      name: scope.get('calico_cni_name'),
      hostLocal: scope.get('calico_ipam_host_local'),
      logFile: scope.get('calico_cni_log_file_path') || undefined,
      allowForwarding: scope.get('calico_allow_ip_forwarding'),
      features: scope.get('calico_feature_control'),
    },
    node: nodeOf(scope),
    typha: typhaOf(scope),
    controllers: controllersOf(scope),
    apiServer: scope.get('calico_apiserver_enabled'),
  };
  checkNetwork(scope, spec, settings);
  checkBgp(scope, spec);
  return turnOn('calico', scope.get('calico_version'), settings);
};

export const CALICO_READERS: AddonReader[] = [calicoOf];
