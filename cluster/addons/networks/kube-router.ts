import semver from 'semver';
import { inClusterEndpoint } from '../../endpoints.ts';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import { toYaml } from '../../yaml.ts';
import type { Addon, Input, ObjectRef, Wish } from '../addon.ts';
import { find, refOf } from '../objects.ts';
import { container, edited, imageName, listAt, object, pod, type Image, type Patch } from '../patch.ts';
import { runningVersion } from '../running.ts';
import { configMap, daemonSet, liveDocument, restartedWith } from './agent.ts';

export interface KubeRouterSettings {
  /** By kube-router's own names, without their dashes. */
  flags: Record<string, string | number | boolean | undefined>;
  /** Whole arguments, each in place of any flag of the same name. */
  extraArgs: string[];
  directServerReturn: boolean;
  hairpin: boolean;
  dnsPolicy: string;
  metrics?: { path: string; port: number };
  /** Of Nodes. A later pair wins. */
  annotations: { nodes: string[]; pairs: [string, string][] }[];
  image: Image;
}

const OWN = daemonSet('kube-router');
const CONFIG = configMap('kube-router-cfg');
const NODES: ObjectRef = { apiVersion: 'v1', kind: 'Node' };
const WORKLOAD = 'DaemonSet/kube-router';

/** kube-router writes the node's range into the file, so it is replaced only when its source has changed. */
const INSTALL_CNI = `set -e
cd /etc/cni/net.d
if [ ! -f 10-kuberouter.conflist ] || ! cmp -s /etc/kube-router/cni-conf.json .kube-router-source; then
  cp /etc/kube-router/cni-conf.json .kube-router-new
  mv .kube-router-new 10-kuberouter.conflist
  cp /etc/kube-router/cni-conf.json .kube-router-source
fi
`;

function cniConfig({ live, settings }: Input<KubeRouterSettings>): JsonObject {
  const bridge = { name: 'kubernetes', type: 'bridge', bridge: 'kube-bridge', isDefaultGateway: true };
  return {
    cniVersion: '0.3.0',
    // Leases are kept under this name, so with another the addresses of running pods would be handed out again.
    name: at(liveDocument(live, CONFIG, 'cni-conf.json'), 'name') ?? 'kubernetes',
    plugins: [
      { ...bridge, hairpinMode: settings.hairpin, ipam: { type: 'host-local' } },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  };
}

/** Its manifest borrows kube-proxy's, which is gone when kube-router takes its place. */
function kubeconfig(wish: Wish<KubeRouterSettings>): JsonObject {
  const [name, account] = ['kube-router', '/var/run/secrets/kubernetes.io/serviceaccount'];
  const cluster = { server: `https://${inClusterEndpoint(wish)}`, 'certificate-authority': `${account}/ca.crt` };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user: { tokenFile: `${account}/token` } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
}

function argumentsOf({ cluster, settings }: Wish<KubeRouterSettings>): string[] {
  const { podSubnets, serviceSubnets, nodePortRange } = cluster.network;
  const [ipv4, ipv6] = [false, true].map((six) => podSubnets.some((range) => range.includes(':') === six));
  const own = {
    ...settings.flags,
    kubeconfig: '/etc/kube-router/kubeconfig',
    'service-cluster-ip-range': serviceSubnets.join(','),
    'service-node-port-range': nodePortRange,
    'enable-ipv4': ipv4 ? undefined : false,
    'enable-ipv6': ipv6 || undefined,
    'router-id': ipv4 ? undefined : 'generate',
    'metrics-path': settings.metrics?.path,
    'metrics-port': settings.metrics?.port,
    'runtime-endpoint': settings.directServerReturn ? 'unix:///run/containerd/containerd.sock' : undefined,
  };
  // Given twice, a flag that takes a list would hold both.
  const overridden = new Set(settings.extraArgs.map((word) => word.split('=')[0]));
  return [
    ...Object.entries(own)
      .filter(([name, value]) => value !== undefined && !overridden.has(`--${name}`))
      .map(([name, value]) => `--${name}=${String(value)}`),
    ...settings.extraArgs,
  ];
}

/** Without the manifest's kubeconfig, and without the host's /opt: Keelson installs the CNI plugins itself. */
function volumes(...added: JsonObject[]): Patch {
  return (current) => [...listAt(current).filter(({ name }) => name !== 'kubeconfig' && name !== 'host-opt'), ...added];
}

function annotatedNodes({ annotations }: KubeRouterSettings): JsonObject[] {
  return annotations.flatMap(({ nodes, pairs }) =>
    nodes.map((name) => ({ ...NODES, metadata: { name, annotations: Object.fromEntries(pairs) } })),
  );
}

function checkProxyChange({ live, settings }: Input<KubeRouterSettings>): Problem[] {
  const [running] = listAt(find(live, OWN), 'spec', 'template', 'spec', 'containers');
  const opposite = `--run-service-proxy=${!settings.flags['run-service-proxy']}`;
  if (!Array.isArray(running?.args) || !running.args.includes(opposite)) return [];
  const message = 'Services pass between kube-proxy and kube-router, which breaks connections meanwhile.';
  return [{ severity: 'warning', message, remedy: 'Plan for an outage, and reboot each node afterwards.' }];
}

function checkNewcomers({ live, settings }: Input<KubeRouterSettings>): Problem[] {
  const newcomer = annotatedNodes(settings).find((node) => !find(live, refOf(node)));
  if (!newcomer || !find(live, OWN)) return [];
  const message = `On a new node such as ${refOf(newcomer).name}, kube-router may start before the Node has its annotations.`;
  return [{ severity: 'warning', message, remedy: 'After a scale, run apply, which restarts it.' }];
}

function checkExternalAddresses({ settings, version }: Wish<KubeRouterSettings>): Problem[] {
  const decided = /^--(strict-external-ip-validation|loadbalancer-ip-range|service-external-ip-range)\b/;
  const refuses = settings.flags['run-service-proxy'] === true && semver.gte(version, '2.8.0');
  if (!refuses || settings.extraArgs.some((word) => decided.test(word))) return [];
  return [
    {
      severity: 'warning',
      message: `kube-router ${version} serves no external or load-balancer address of a Service until it is given their ranges.`,
      remedy:
        'Add --loadbalancer-ip-range=RANGE and --service-external-ip-range=RANGE, or --strict-external-ip-validation=false, to kube_router_extra_args.',
    },
  ];
}

export const kubeRouter: Addon<KubeRouterSettings> = {
  title: 'kube-router',
  phase: 'network',
  defaultVersion: '2.11.1',
  images: ({ settings, version }) => [imageName(settings.image, `v${version}`)],
  sources: ({ version }) => [
    {
      url: `{raw}/cloudnativelabs/kube-router/v${version}/daemonset/kubeadm-kuberouter-all-features.yaml`,
      ...(version === '2.11.1' && {
        digest: 'sha256:9b216bf96a690a000a4208c673e0b8bc221ffc1f63e53b70e77ed25837fc2cf6',
      }),
    },
  ],
  onRemoval: 'Its routes and rules are no longer kept up, and stay on each node until that reboots.',
  leftovers: ['/etc/cni/net.d/10-kuberouter.conflist', '/etc/cni/net.d/.kube-router-source'],
  reads: ({ settings }) => [OWN, CONFIG, ...(settings.annotations.length > 0 ? [NODES] : [])],
  running: (live) => runningVersion(live, OWN),
  check: (input) => [...checkProxyChange(input), ...checkNewcomers(input), ...checkExternalAddresses(input)],
  objects: (input, upstream) => {
    const { settings, version, live } = input;
    const { metrics, directServerReturn } = settings;
    const image = { image: imageName(settings.image, `v${version}`), imagePullPolicy: 'IfNotPresent' };
    // The whole folder, since containerd makes its socket anew when it restarts.
    const runtime = directServerReturn ? ['/run/containerd'] : [];
    const scraping = metrics && {
      'prometheus.io/scrape': 'true',
      'prometheus.io/path': metrics.path,
      'prometheus.io/port': String(metrics.port),
    };
    return edited(
      upstream,
      object('ConfigMap/kube-router-cfg', {
        data: {
          'cni-conf.json': JSON.stringify(cniConfig(input), undefined, 2),
          kubeconfig: toYaml(kubeconfig(input)),
        },
      }),
      container(WORKLOAD, 'install-cni', {
        ...image,
        command: ['/bin/sh', '-c', INSTALL_CNI],
        volumeMounts: volumes(),
      }),
      container(WORKLOAD, 'kube-router', {
        ...image,
        args: argumentsOf(input),
        ports: metrics && [{ name: 'metrics', containerPort: metrics.port, hostPort: metrics.port, protocol: 'TCP' }],
        volumeMounts: volumes(
          { name: 'kube-router-cfg', mountPath: '/etc/kube-router', readOnly: true },
          ...runtime.map((mountPath) => ({ name: 'run-containerd', mountPath, readOnly: true })),
        ),
      }),
      pod(WORKLOAD, {
        dnsPolicy: settings.dnsPolicy,
        hostIPC: directServerReturn || undefined,
        hostPID: directServerReturn || undefined,
        tolerations: [{ operator: 'Exists' }],
        volumes: volumes(...runtime.map((path) => ({ name: 'run-containerd', hostPath: { path } }))),
      }),
      object(WORKLOAD, { spec: { minReadySeconds: 3, template: { metadata: { annotations: scraping } } } }),
      // A node that joins starts kube-router before it can be annotated, so its coming counts as a change.
      restartedWith(
        WORKLOAD,
        'ConfigMap/kube-router-cfg',
        annotatedNodes(settings).filter((node) => find(live, refOf(node))),
      ),
    );
  },
  amendments: ({ settings }) => annotatedNodes(settings),
};
