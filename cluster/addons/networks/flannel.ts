import semver from 'semver';
import { hostOf, inClusterEndpoint } from '../../endpoints.ts';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Addon, Input, Wish } from '../addon.ts';
import { find } from '../objects.ts';
import {
  container,
  edited,
  environment,
  flags,
  imageName,
  images,
  listAt,
  moved,
  object,
  patched,
  pod,
  type Image,
} from '../patch.ts';
import { runningVersion } from '../running.ts';
import { configMap, daemonSet, liveDocument, restartedWith, rivals } from './agent.ts';

export interface FlannelSettings {
  /** `Backend` of its net-conf.json. */
  backend: JsonObject;
  interface?: string;
  interfacePattern?: string;
  resources: JsonObject;
  image: Image;
  pluginImage: Image;
}

/** Kubespray's name and namespace, so that its Flannel is updated in place. */
const OWN = daemonSet('kube-flannel');
const OTHERS = [
  daemonSet('kube-flannel-ds', 'kube-flannel'),
  daemonSet('kube-flannel-ds'),
  daemonSet('kube-flannel-ds-arm64'),
];
const CONFIG = configMap('kube-flannel-cfg');
const WORKLOAD = 'DaemonSet/kube-flannel-ds';

/** Its manifest has 8081 of the host, where Kubespray's samples put the health check of the API's local balancer. */
const HEALTH_PORT = 8471;

/** The CNI plugin is released apart from Flannel, and works with any version of it. */
const PLUGIN_TAG = 'v1.9.1-flannel3';

/** The running one stays for as long as Flannel's version does. */
function pluginTag({ live, version }: Input<FlannelSettings>): string {
  const containers = listAt(find(live, OWN), 'spec', 'template', 'spec', 'initContainers');
  const running = containers.find(({ name }) => name === 'install-cni-plugin')?.image;
  const tag = /:([\w.-]+(@sha256:\w+)?)$/.exec(String(running))?.[1];
  return tag !== undefined && runningVersion(live, OWN) === version ? tag : PLUGIN_TAG;
}

function networkConfig({ cluster, settings, version }: Wish<FlannelSettings>): JsonObject {
  const { podSubnets } = cluster.network;
  const [ipv4, ipv6] = [false, true].map((six) => podSubnets.find((range) => range.includes(':') === six));
  return patched(
    {},
    {
      EnableIPv4: ipv4 !== undefined,
      Network: ipv4,
      EnableIPv6: ipv6 !== undefined,
      IPv6Network: ipv6,
      EnableNFTables: semver.gte(version, '0.25.5') ? cluster.kubeProxy?.mode === 'nftables' : undefined,
      Backend: settings.backend,
    },
  );
}

/** Without kube-proxy, nothing may lead to the API's Service before the network is up. */
function apiAddress(wish: Wish<FlannelSettings>): Record<string, string | undefined> {
  if (wish.cluster.kubeProxy) return {};
  const endpoint = inClusterEndpoint(wish);
  return { KUBERNETES_SERVICE_HOST: hostOf(endpoint), KUBERNETES_SERVICE_PORT: endpoint.split(':').at(-1) };
}

function checkBackend({ live, settings }: Input<FlannelSettings>): Problem[] {
  const running = at(liveDocument(live, CONFIG, 'net-conf.json'), 'Backend');
  const changed = ['Type', 'VNI', 'Port'].filter((key) => {
    const [was, wanted] = [at(running, key), settings.backend[key]];
    return was !== undefined && wanted !== undefined && was !== wanted;
  });
  return changed.map((key) => ({
    severity: 'warning',
    message: `The ${key} of Flannel's backend changes from ${String(at(running, key))} to ${String(settings.backend[key])}, which cuts nodes off from each other meanwhile.`,
    remedy: 'Reboot each node afterwards: Flannel leaves its old devices and routes behind.',
  }));
}

export const flannel: Addon<FlannelSettings> = {
  title: 'Flannel',
  phase: 'network',
  defaultVersion: '0.28.9',
  images: ({ settings, version }) => [
    imageName(settings.image, `v${version}`),
    imageName(settings.pluginImage, PLUGIN_TAG),
  ],
  sources: ({ version }) => [
    {
      url: `{raw}/flannel-io/flannel/v${version}/Documentation/kube-flannel.yml`,
      ...(version === '0.28.9' && {
        digest: 'sha256:e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0',
      }),
    },
  ],
  onRemoval: 'No new pod starts until another network is in place, and each node keeps its routes until it reboots.',
  leftovers: ['/etc/cni/net.d/10-flannel.conflist'],
  reads: () => [OWN, ...OTHERS, CONFIG],
  running: (live) => runningVersion(live, OWN),
  check: (input) => [
    ...rivals(input.live, OTHERS).map((name): Problem => ({
      severity: 'error',
      message: `Flannel runs as the DaemonSet ${name}, and Keelson's would be a second one on the same nodes.`,
      remedy:
        'Delete that DaemonSet just before you apply (running pods keep their network), or set kube_network_plugin: cni.',
    })),
    ...checkBackend(input),
  ],
  objects: (input, upstream) => {
    const { settings, version } = input;
    const image = imageName(settings.image, `v${version}`);
    const plugin = imageName(settings.pluginImage, pluginTag(input));
    const probed = JSON.stringify(upstream).includes('--healthz-port=');
    return edited(
      upstream,
      moved('kube-flannel', 'kube-system'),
      object('ConfigMap/kube-flannel-cfg', {
        data: { 'net-conf.json': JSON.stringify(networkConfig(input), undefined, 2) },
      }),
      images({
        flannel: image,
        'mirrored-flannelcni-flannel': image,
        'flannel-cni-plugin': plugin,
        'mirrored-flannelcni-flannel-cni-plugin': plugin,
      }),
      container(WORKLOAD, 'kube-flannel', {
        args: flags({
          iface: settings.interface,
          'iface-regex': settings.interfacePattern,
          'healthz-port': probed ? HEALTH_PORT : undefined,
        }),
        ports: probed ? [{ name: 'healthz', containerPort: HEALTH_PORT }] : undefined,
        env: environment(apiAddress(input)),
        resources: settings.resources,
      }),
      pod(WORKLOAD, { tolerations: [{ operator: 'Exists' }] }),
      restartedWith(WORKLOAD, 'ConfigMap/kube-flannel-cfg'),
      object(WORKLOAD, {
        metadata: { name: OWN.name },
        spec: { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: '20%' } } },
      }),
    );
  },
};
