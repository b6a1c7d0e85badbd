import { ADDONS } from './addons.ts';
import { BACKUP } from './backup.ts';
import { CALICO } from './calico.ts';
import { CATALOG } from './catalog.ts';
import { CILIUM } from './cilium.ts';
import { API_ENDPOINTS, CERTIFICATES, CLUSTER, KUBEADM } from './cluster.ts';
import { ACCESS, ADMISSION, AUDIT, CONTROL_PLANE } from './control-plane.ts';
import { DNS, RESOLVER } from './dns.ts';
import { DOWNLOADS, IMAGES, VERSIONS } from './downloads.ts';
import { ETCD } from './etcd.ts';
import { line, listOf } from './kinds.ts';
import { KUBE_VIP } from './kube-vip.ts';
import { ADDRESSES, KUBE_PROXY, NETWORK } from './network.ts';
import { OTHER_NETWORKS } from './networks.ts';
import { NODE_DNS } from './node-dns.ts';
import { HOSTS, KUBELET } from './node.ts';
import { PACKAGES } from './packages.ts';
import { HOOK_EVENTS, HOOKS, ROLLOUT } from './rollout.ts';
import { RUNTIME } from './runtime.ts';
import { SYSTEMS } from './systems.ts';
import { TOOLS } from './tools.ts';
import { TRAFFIC } from './traffic.ts';
import { UNBUILT } from './unbuilt.ts';
import { optional, type Variable } from './variable.ts';

const HOOK_FILES: Record<
  `kubeadm_hooks_${'pre' | 'post' | 'early'}_${string}`,
  Variable<string[] | undefined>
> = Object.fromEntries(HOOK_EVENTS.map((event) => [`kubeadm_hooks_${event}`, optional(listOf(line), 'Files to run.')]));

/** By the headings of the reference page. */
export const SECTIONS = {
  Cluster: CLUSTER,
  Versions: VERSIONS,
  Addresses: ADDRESSES,
  Network: NETWORK,
  Calico: CALICO,
  Cilium: CILIUM,
  'Flannel, kube-router and Multus': OTHER_NETWORKS,
  'API endpoints': API_ENDPOINTS,
  'kube-vip': KUBE_VIP,
  'Control plane': CONTROL_PLANE,
  'Authentication and authorisation': ACCESS,
  Admission: ADMISSION,
  Audit: AUDIT,
  'Certificates and encryption': CERTIFICATES,
  etcd: ETCD,
  kubeadm: KUBEADM,
  Hosts: HOSTS,
  'Operating systems': SYSTEMS,
  Kubelet: KUBELET,
  'kube-proxy': KUBE_PROXY,
  DNS,
  'NodeLocal DNSCache and the autoscaler': NODE_DNS,
  "The host's resolver": RESOLVER,
  Runtime: RUNTIME,
  Downloads: DOWNLOADS,
  Images: IMAGES,
  "An adopted cluster's packages": PACKAGES,
  'Add-ons, charts and manifests': ADDONS,
  'Add-ons for traffic': TRAFFIC,
  'Other add-ons': CATALOG,
  Tools: TOOLS,
  Rollouts: ROLLOUT,
  Backups: BACKUP,
  Hooks: { ...HOOKS, ...HOOK_FILES },
  'Features that Keelson lacks': UNBUILT,
};

type Section = (typeof SECTIONS)[keyof typeof SECTIONS] | typeof HOOK_FILES;
type NamesIn<Rows> = Rows extends unknown ? keyof Rows : never;
type ValueIn<Rows, Key> = Rows extends unknown
  ? Key extends keyof Rows
    ? Rows[Key] extends Variable<infer T>
      ? T
      : never
    : never
  : never;

export type Name = NamesIn<Section>;
export type ValueOf<N extends Name> = ValueIn<Section, N>;

export const VARIABLES: ReadonlyMap<string, Variable> = new Map(
  Object.values(SECTIONS).flatMap((rows) => Object.entries<Variable>(rows)),
);
