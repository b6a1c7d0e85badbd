import { createHash } from 'node:crypto';
import { hostPort } from '../../endpoints.ts';
import { canonical, type JsonObject } from '../../json.ts';
import { clusterDns } from '../../nameservers.ts';
import { cacheCorefile } from '../../render/corefile.ts';
import type { DnsSettings } from '../../spec.ts';
import type { Addon, Input } from '../addon.ts';
import { appended, container, edited, environment, imageName, object, pod, without, type Image } from '../patch.ts';
import { containerOf, versionRunning } from './live.ts';

type Ports = Record<'health' | 'metrics', number>;

export interface NodeCacheSettings {
  image: Image;
  address: string;
  ports: Ports;
  metricsOnNodeAddress: boolean;
  externalZones: DnsSettings['externalZones'];
  plugins?: string;
  resources: JsonObject;
  nodeSelector: Record<string, string>;
  tolerations: JsonObject[];
  /** Another cache on each node, which shares the first one's address and port. */
  second?: { ports: Ports; skewSeconds: number };
}

/** One of the caches on a node. `suffix` ends its names and the key of its Corefile. */
interface Cache {
  suffix: string;
  ports: Ports;
  skewSeconds?: number;
}

const NAME = 'nodelocaldns';
const DAEMON_SET = 'DaemonSet/node-local-dns';

function cachesOf({ ports, second }: NodeCacheSettings): Cache[] {
  return [{ suffix: '', ports }, ...(second ? [{ suffix: '-second', ...second }] : [])];
}

/** By their keys in the ConfigMap. */
function filesOf({ settings, cluster }: Input<NodeCacheSettings>, { suffix, ports }: Cache): Record<string, string> {
  const { address, externalZones, plugins } = settings;
  const nodeAddress = cluster.network.serviceSubnets[0]?.includes(':') ? '[{$NODE_ADDRESS}]' : '{$NODE_ADDRESS}';
  const corefile = cacheCorefile(cluster, {
    address,
    forwardTo: clusterDns(cluster),
    externalZones,
    plugins,
    metrics: `${settings.metricsOnNodeAddress ? nodeAddress : ''}:${ports.metrics}`,
    health: hostPort(address, ports.health),
  });
  return { [`Corefile${suffix}`]: corefile, ...(cluster.dns.hosts && { hosts: cluster.dns.hosts }) };
}

function daemonSet(input: Input<NodeCacheSettings>, upstream: JsonObject[], cache: Cache): JsonObject[] {
  const { settings, version } = input;
  const { suffix, ports, skewSeconds } = cache;
  const files = filesOf(input, cache);
  const labels = { 'k8s-app': `node-local-dns${suffix}` };
  const httpGet = { host: settings.address, path: '/health', port: ports.health };
  const metrics = { name: 'metrics', containerPort: ports.metrics, protocol: 'TCP' };
  const annotations = {
    'prometheus.io/port': String(ports.metrics),
    'keelson.io/config-sha256': createHash('sha256').update(canonical(files)).digest('hex'),
  };
  return edited(
    upstream.filter(({ kind }) => kind === 'DaemonSet'),
    container(DAEMON_SET, 'node-cache', {
      image: imageName(settings.image, version),
      args: [
        ...['-localip', settings.address, '-conf', '/etc/Corefile', '-upstreamsvc', 'kube-dns'],
        ...['-health-port', String(ports.health)],
        // Or one would take the interface away from the other as it stops.
        ...(settings.second ? ['-skipteardown'] : []),
      ],
      env: settings.metricsOnNodeAddress
        ? environment({ NODE_ADDRESS: { fieldRef: { fieldPath: 'status.hostIP' } } })
        : undefined,
      resources: settings.resources,
      // The scheduler would keep two pods that declare port 53 off one node.
      ports: suffix === '' ? [metrics] : () => [metrics],
      livenessProbe: { httpGet },
      readinessProbe: { httpGet, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 10 },
      lifecycle: skewSeconds ? { preStop: { sleep: { seconds: skewSeconds } } } : undefined,
    }),
    pod(DAEMON_SET, {
      serviceAccountName: NAME,
      nodeSelector: { 'kubernetes.io/os': 'linux', ...settings.nodeSelector },
      tolerations: appended(settings.tolerations),
      terminationGracePeriodSeconds: skewSeconds ? skewSeconds + 5 : undefined,
      volumes: [
        {
          name: 'config-volume',
          configMap: {
            name: NAME,
            items: Object.keys(files).map((key) => ({ key, path: key === 'hosts' ? key : 'Corefile.base' })),
          },
        },
      ],
    }),
    object(DAEMON_SET, {
      metadata: { name: `${NAME}${suffix}`, labels },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations } } },
    }),
  );
}

/**
 * It listens at an address of its own, which kubelets hand to pods, and so works with every mode of kube-proxy and with
 * none. Its objects get Kubespray's names.
 */
export const nodeCache: Addon<NodeCacheSettings> = {
  title: 'NodeLocal DNSCache',
  phase: 'dns',
  defaultVersion: '1.26.7',
  images: ({ settings, version }) => [imageName(settings.image, version)],
  // Its releases come with no manifest, so one of Kubernetes' serves them all.
  sources: () => [
    {
      url: '{raw}/kubernetes/kubernetes/ba6a475804eb335e7bdab08f99ca1b247bd00df7/cluster/addons/dns/nodelocaldns/nodelocaldns.yaml',
      digest: 'sha256:aa8f672687fdd19a5a4f8e3db32914f513abd405fe4383bf4186840292fee37c',
    },
  ],
  reads: () => [{ apiVersion: 'apps/v1', kind: 'DaemonSet', namespace: 'kube-system', name: NAME }],
  running: versionRunning,
  onRemoval: 'Pods that were told to ask it lose DNS until they are made anew. To avoid that, see docs/dns.md.',
  check({ settings: { address }, live }) {
    const args = [containerOf(live)?.args ?? []].flat();
    const current = args.includes('-localip') ? String(args[args.indexOf('-localip') + 1]) : address;
    if (current.split(',').includes(address)) return [];
    const message = `Pods ask NodeLocal DNSCache at ${current}, and would lose DNS if it moved to ${address}.`;
    return [{ severity: 'error', message, remedy: `Set nodelocaldns_ip: ${current}, or turn the cache off first.` }];
  },
  objects(input, upstream) {
    const caches = cachesOf(input.settings);
    const { metrics } = input.settings.ports;
    const data = Object.fromEntries(caches.flatMap((cache) => Object.entries(filesOf(input, cache))));
    const shared = edited(
      upstream,
      // CoreDNS keeps its own address, so it needs no second Service.
      without(DAEMON_SET, 'Service/kube-dns-upstream'),
      object('ServiceAccount/node-local-dns', { metadata: { name: NAME } }),
      object('ConfigMap/node-local-dns', { metadata: { name: NAME }, data }),
      object('Service/node-local-dns', {
        metadata: { annotations: { 'prometheus.io/port': String(metrics) } },
        spec: { ports: [{ name: 'metrics', port: metrics, targetPort: metrics }] },
      }),
    );
    return [...shared, ...caches.flatMap((cache) => daemonSet(input, upstream, cache))];
  },
};
