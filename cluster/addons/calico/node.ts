/** calico-node, and the ConfigMaps that it reads. */
import semver from 'semver';
import { hostOf, inClusterEndpoint } from '../../endpoints.ts';
import type { Json, JsonObject } from '../../json.ts';
import { adding, container, environment, listAt, object, pod, type Edit, type Patch } from '../patch.ts';
import { cniConfig } from './cni.ts';
import { CONFIG, isReference } from './live.ts';
import { NODE, restartingOn, scrapedAt } from './pods.ts';
import { isIpv6, type CalicoInput, type CalicoSettings } from './settings.ts';

/** Keelson installs these, at the inventory's version, and Calico's image would put its own copies over them. */
const STANDARD_PLUGINS = ['bandwidth', 'host-local', 'loopback', 'portmap', 'tuning'];

const NODE_ADDRESS = { fieldRef: { fieldPath: 'status.hostIP' } };

export function detectionOf({ node, pools }: CalicoSettings): { ipv4?: string; ipv6?: string } {
  return {
    ipv4: pools.every(isIpv6) ? undefined : (node.detection.ipv4 ?? 'can-reach=$(NODEIP)'),
    ipv6: pools.some(isIpv6) ? (node.detection.ipv6 ?? 'kubernetes-internal-ip') : undefined,
  };
}

/** Without kube-proxy nothing leads to the API's Service until Calico runs. */
export function apiEndpoint(input: CalicoInput): JsonObject | undefined {
  if (input.cluster.kubeProxy && !input.cluster.api.localBalancer) return undefined;
  const endpoint = inClusterEndpoint(input);
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'kubernetes-services-endpoint', namespace: 'kube-system' },
    data: { KUBERNETES_SERVICE_HOST: hostOf(endpoint), KUBERNETES_SERVICE_PORT: endpoint.replace(/.*:/, '') },
  };
}

function mtusOf({ mtu }: CalicoSettings): { veth_mtu: string; tunnel_mtu: string } {
  return { veth_mtu: String(mtu.pods), tunnel_mtu: String(mtu.tunnels) };
}

/** Kubespray writes these out and the maker refers to its ConfigMap. The API lets neither form replace the other. */
function mtuVariables(
  input: CalicoInput,
  container: string,
  key: 'veth_mtu' | 'tunnel_mtu',
  ...names: string[]
): Record<string, string | JsonObject> {
  const reference = { configMapKeyRef: { name: CONFIG.name, key } };
  return Object.fromEntries(
    names.map((name) => [name, isReference(input, container, name) ? reference : mtusOf(input.settings)[key]]),
  );
}

function environmentOf(input: CalicoInput): Patch {
  const { settings, version, cluster } = input;
  const { node, mtu, cni, backend } = settings;
  const { ipv4, ipv6 } = detectionOf(settings);
  const fromNode = node.routesFromNodeAddress ? NODE_ADDRESS : undefined;
  return environment({
    // Under etcd it would take the host's own name.
    NODENAME: { fieldRef: { fieldPath: 'spec.nodeName' } },
    // The first node to start would make a pool of its own, which could never be changed.
    NO_DEFAULT_POOLS: true,
    // It refuses to start with a range beside that, and one that someone else set cannot be removed, only emptied.
    CALICO_IPV4POOL_CIDR: '',
    CALICO_IPV6POOL_CIDR: '',
    CALICO_IPV4POOL_IPIP: null,
    CALICO_IPV4POOL_VXLAN: null,
    CALICO_IPV6POOL_VXLAN: null,
    // Ahead of the methods, since a variable can refer only to an earlier one.
    NODEIP: NODE_ADDRESS,
    IP: ipv4 ? 'autodetect' : 'none',
    IP_AUTODETECTION_METHOD: ipv4,
    IP6: ipv6 && 'autodetect',
    IP6_AUTODETECTION_METHOD: ipv6,
    // BIRD's id is otherwise the node's IPv4 address.
    CALICO_ROUTER_ID: !ipv4 && backend === 'bird' ? 'hash' : undefined,
    USE_POD_CIDR: cni.hostLocal || undefined,
    FELIX_IPV6SUPPORT: ipv6 !== undefined,
    ...mtuVariables(input, 'calico-node', 'tunnel_mtu', 'FELIX_IPINIPMTU', 'FELIX_VXLANMTU', 'FELIX_WIREGUARDMTU'),
    // Beside IPv4 the number is not meant for IPv6, whose header is longer.
    ...(!ipv4 && { FELIX_VXLANMTUV6: mtu.tunnels, FELIX_WIREGUARDMTUV6: mtu.tunnels }),
    [ipv4 ? 'FELIX_DEVICEROUTESOURCEADDRESS' : 'FELIX_DEVICEROUTESOURCEADDRESSIPV6']: fromNode,
    FELIX_KUBENODEPORTRANGES: cluster.network.nodePortRange?.replace('-', ':'),
    FELIX_NFTABLESMODE: semver.lt(version, '3.29.0') ? undefined : node.nftables ? 'Enabled' : 'Disabled',
    FELIX_PROMETHEUSMETRICSENABLED: node.metricsPort !== undefined,
    FELIX_PROMETHEUSMETRICSPORT: node.metricsPort,
    ...node.environment,
  });
}

function probe({ backend }: CalicoSettings, timeoutSeconds: number): Patch {
  const command = (words: Json | undefined): Json | undefined =>
    Array.isArray(words) ? words.filter((word) => backend === 'bird' || !String(word).startsWith('-bird')) : words;
  return { exec: { command }, timeoutSeconds, failureThreshold: 6 };
}

export function nodeEdits(input: CalicoInput): (Edit | false | undefined)[] {
  const { settings } = input;
  const { node, backend, mtu, cni, controllers, pools } = settings;
  const endpoint = apiEndpoint(input);
  return [
    object('ConfigMap/calico-config', {
      data: {
        calico_backend: backend,
        ...mtusOf(settings),
        cni_network_config: (text) => cniConfig(settings, text),
      },
    }),
    endpoint && adding(endpoint),
    pod(NODE, { nodeSelector: () => node.nodeSelector }),
    // It would move every pod's address from host-local's files into Calico's blocks.
    cni.hostLocal &&
      pod(NODE, { initContainers: (list) => listAt(list).filter(({ name }) => name !== 'upgrade-ipam') }),
    container(NODE, 'install-cni', {
      env: environment({
        ...mtuVariables(input, 'install-cni', 'veth_mtu', 'CNI_MTU'),
        SKIP_CNI_BINARIES: STANDARD_PLUGINS.join(','),
      }),
    }),
    container(NODE, 'calico-node', {
      env: environmentOf(input),
      resources: () => node.resources,
      livenessProbe: probe(settings, node.probeSeconds.liveness),
      readinessProbe: probe(settings, node.probeSeconds.readiness),
    }),
    scrapedAt(NODE, node.metricsPort),
    restartingOn(NODE, 'config', [backend, cni, mtu, !controllers, pools.map(isIpv6), endpoint?.data]),
  ];
}
