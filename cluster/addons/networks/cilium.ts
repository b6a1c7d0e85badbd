import semver from 'semver';
import { hostOf, inClusterEndpoint } from '../../endpoints.ts';
import { merge, type JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Addon, Wish } from '../addon.ts';
import { runningVersion } from '../running.ts';
import { checkMirroredImages, CILIUM_VERSION, imagesIn, imageValues, type CiliumImages } from './cilium-images.ts';
import { AGENT, checkAddresses, checkDatapath, checkRelease, checkStep, CONFIG } from './cilium-live.ts';

export interface CiliumSettings {
  /** A chart repository, or the chart's own `oci://` reference. */
  source: string;
  /** Those that every version of the chart takes alike. */
  values: JsonObject;
  /** Over all others. */
  extraValues: JsonObject;
  /** How Hubble's export is rotated. */
  exportFiles: { fileMaxBackups: number; fileMaxSizeMb: number };
  wireguardInUserspace: boolean;
  images: CiliumImages;
  /** In base64. */
  ipsecKey?: string;
  /** Of Cilium's own kinds, without an `apiVersion`. */
  resources: JsonObject[];
}

function since(version: string, minor: number): boolean {
  return semver.minor(version) >= minor;
}

/** Its Service is of no use to the pods that make Services work. */
function apiAddress(wish: Wish<CiliumSettings>): JsonObject {
  if (at(wish.settings.extraValues, 'k8sServiceHostRef', 'name')) return {};
  const endpoint = inClusterEndpoint(wish);
  return { k8sServiceHost: hostOf(endpoint), k8sServicePort: endpoint.slice(endpoint.lastIndexOf(':') + 1) };
}

/** The chart leaves pods running with their old configuration unless it is told otherwise. */
const RESTARTS = {
  rollOutCiliumPods: true,
  operator: { rollOutPods: true },
  envoy: { rollOutPods: true },
  hubble: { relay: { rollOutPods: true }, ui: { rollOutPods: true } },
};

function byVersion({ settings, version }: Wish<CiliumSettings>): JsonObject {
  const { exportFiles, values, wireguardInUserspace } = settings;
  // Up to 1.18 the agent masquerades in eBPF only if it also serves node ports.
  const needsNodePorts = at(values, 'bpf', 'masquerade') === true && values.kubeProxyReplacement !== true;
  return {
    hubble: { export: since(version, 18) ? { static: exportFiles } : exportFiles },
    ...(needsNodePorts && !since(version, 19) && { nodePort: { enabled: true } }),
    ...(wireguardInUserspace && !since(version, 17) && { encryption: { wireguard: { userspaceFallback: true } } }),
  };
}

function valuesOf(wish: Wish<CiliumSettings>): JsonObject {
  const { settings, nodeCount } = wish;
  // No two operators share a node, so one too many would never be ready.
  const replicas = Math.min(Number(at(settings.values, 'operator', 'replicas')), nodeCount);
  return merge(
    RESTARTS,
    apiAddress(wish),
    settings.values,
    imageValues(settings.images),
    { operator: { replicas } },
    byVersion(wish),
    settings.extraValues,
  );
}

function checkFeatures({ settings, version }: Wish<CiliumSettings>): Problem[] {
  const kinds = new Set(settings.resources.map(({ kind }) => String(kind)));
  const hasPolicies = kinds.delete('CiliumBGPPeeringPolicy');
  const problems: (Problem | false)[] = [
    hasPolicies &&
      since(version, 19) && {
        severity: 'error',
        message: `Cilium ${version} no longer has the kind that cilium_bgp_peering_policies makes.`,
        remedy: 'Use cilium_bgp_cluster_configs, cilium_bgp_peer_configs and cilium_bgp_advertisements.',
      },
    [...kinds].some((kind) => kind.startsWith('CiliumBGP')) &&
      !since(version, 16) && {
        severity: 'error',
        message: `Cilium ${version} takes its BGP settings from cilium_bgp_peering_policies alone.`,
        remedy: 'Use that, or Cilium 1.16 or later.',
      },
    settings.wireguardInUserspace &&
      since(version, 17) && {
        severity: 'warning',
        message: `cilium_wireguard_userspace_fallback has no effect: Cilium ${version} needs WireGuard in the kernel.`,
        remedy: 'Remove it.',
      },
  ];
  return problems.filter((problem) => problem !== false);
}

export const cilium: Addon<CiliumSettings> = {
  title: 'Cilium',
  phase: 'network',
  defaultVersion: CILIUM_VERSION,
  images: (wish) => imagesIn(valuesOf(wish), wish.version),
  onRemoval: 'Pods that it connected lose their network, and its eBPF programs stay on each node until that reboots.',
  leftovers: ['/etc/cni/net.d/05-cilium.conflist'],
  reads: () => [AGENT, CONFIG],
  running: (live) => runningVersion(live, AGENT),
  check: (input) => {
    const { live, version } = input;
    const values = valuesOf(input);
    return [
      ...checkRelease(live),
      ...checkStep(live, version),
      ...checkAddresses(live, values),
      ...checkDatapath(live, values),
      ...checkFeatures(input),
      ...checkMirroredImages(values, version),
    ];
  },
  objects: ({ settings: { ipsecKey, extraValues } }) => {
    if (ipsecKey === undefined) return [];
    const name = at(extraValues, 'encryption', 'ipsec', 'secretName') ?? 'cilium-ipsec-keys';
    const file = String(at(extraValues, 'encryption', 'ipsec', 'keyFile') ?? 'keys');
    const data = { [file]: ipsecKey.replace(/\s/g, '') };
    return [{ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'kube-system' }, type: 'Opaque', data }];
  },
  chart: (input) => {
    const { source } = input.settings;
    return {
      release: 'cilium',
      namespace: 'kube-system',
      ...(source.startsWith('oci://') ? { chart: source } : { chart: 'cilium', repository: source }),
      version: input.version,
      values: valuesOf(input),
    };
  },
  resources: ({ settings, version }) =>
    settings.resources.map((resource) => {
      const stable = since(version, 18) && resource.kind !== 'CiliumBGPPeeringPolicy';
      return { apiVersion: stable ? 'cilium.io/v2' : 'cilium.io/v2alpha1', ...resource };
    }),
};
