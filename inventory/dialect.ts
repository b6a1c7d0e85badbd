import { MINOR } from '../cluster/adoption/packages/repository.ts';
import type { JsonObject } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import { corednsTag, DEFAULT_KUBERNETES, pauseTag, releaseFor, supportOf } from '../cluster/releases.ts';
import { FactsNeeded, type Inventory } from './ansible/inventory.ts';
import { ROLE_DEFAULTS } from './variables/role-defaults.ts';
import { VARIABLES } from './variables/table.ts';
import type { Dialect } from './variables/variable.ts';

/** The groups that Kubespray makes at run time: from their old names, and from each other. */
const KUBESPRAY_GROUPS = {
  kube_control_plane: ['kube-master'],
  kube_node: ['kube-node'],
  calico_rr: ['calico-rr'],
  no_floating: ['no-floating'],
  k8s_cluster: ['kube_control_plane', 'kube-master', 'kube_node', 'kube-node', 'calico_rr', 'calico-rr'],
};

const ONLY_IN_ANSIBLE_KUBEADM = [
  'control_plane_endpoint',
  'cluster_config',
  'kube_control_plane_cidr',
  'kubelet_config',
];

export interface Conventions {
  dialect: Dialect;
  /** With the dialect's groups and defaults around it. */
  inventory: Inventory;
  defaults: JsonObject;
  /** The names of the groups that give hosts their roles. */
  groups: { controlPlanes: string; workers: string };
}

/** A value that cannot be had is reported later, when the table reads it. */
function firstValue(inventory: Inventory, name: string): string | undefined {
  const samples = [...inventory.groups.values()].flatMap((hosts) => hosts.slice(0, 1));
  const host = samples.find((host) => inventory.explain(host, name).length > 0);
  try {
    const value = host === undefined ? undefined : inventory.value(host, name)?.value;
    return typeof value === 'string' || typeof value === 'number' ? String(value).trim() || undefined : undefined;
  } catch (error) {
    if (error instanceof Refused || error instanceof FactsNeeded) return undefined;
    throw error;
  }
}

function dialectOf(inventory: Inventory): Dialect {
  const hasGroup = (...names: string[]): boolean => names.some((name) => inventory.groups.has(name));
  if (firstValue(inventory, 'kube_cp_group') ?? firstValue(inventory, 'kube_worker_group')) return 'ansible-kubeadm';
  if (hasGroup('kube_node', 'kube-node', 'kube-master')) return 'kubespray';
  if (hasGroup('kube_workers')) return 'ansible-kubeadm';
  if (hasGroup('etcd', 'k8s_cluster')) return 'kubespray';
  const [host] = inventory.groups.get('kube_control_plane') ?? [];
  const marked = host !== undefined && ONLY_IN_ANSIBLE_KUBEADM.some((name) => inventory.definitions(host).has(name));
  return marked ? 'ansible-kubeadm' : 'kubespray';
}

/** For templates that name a version which the inventory does not set. */
function versionDefaults(inventory: Inventory): JsonObject {
  const given = firstValue(inventory, 'kube_version') ?? DEFAULT_KUBERNETES;
  const release = releaseFor(supportOf(given) === 'unsupported' ? DEFAULT_KUBERNETES : given);
  // Up to 2.27 Kubespray wrote these with a v, and URLs from that time count on it.
  const v = given.startsWith('v') ? 'v' : '';
  return {
    kube_version: DEFAULT_KUBERNETES,
    containerd_version: release.containerd,
    runc_version: v + release.runc,
    cni_version: v + release.cniPlugins,
    etcd_version: v + release.etcd,
    coredns_version: v + corednsTag(release.kubernetes).slice(1),
    pod_infra_version: pauseTag(release.kubernetes),
    // For ansible-kubeadm's kubernetes_repository, which an upgrade needs for each minor on its way.
    _repo_version: MINOR,
    // For argocd_install_url. Only the plan knows which version is installed, and fills it in.
    argocd_version: `${v}{version}`,
  };
}

export function conventionsOf(bare: Inventory): Conventions {
  const dialect = dialectOf(bare);
  const fromTable = [...VARIABLES].flatMap(([name, { defaults }]) => {
    const value = defaults[dialect];
    return value === undefined ? [] : [[name, value] as const];
  });
  const roles = { ...ROLE_DEFAULTS, ...Object.fromEntries(fromTable) };
  const groups = Object.entries(dialect === 'kubespray' ? KUBESPRAY_GROUPS : {}).filter(([, members]) =>
    members.some((member) => bare.groups.has(member)),
  );
  const grouped = bare.within({ groups: Object.fromEntries(groups), defaults: roles });
  const defaults = { ...roles, ...versionDefaults(grouped) };
  return {
    dialect,
    defaults,
    inventory: grouped.within({ defaults }),
    groups: {
      controlPlanes: firstValue(grouped, 'kube_cp_group') ?? 'kube_control_plane',
      workers: firstValue(grouped, 'kube_worker_group') ?? (dialect === 'kubespray' ? 'kube_node' : 'kube_workers'),
    },
  };
}
