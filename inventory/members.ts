import type { HostSpec } from '../cluster/spec.ts';
import type { Conventions } from './dialect.ts';

/** The hosts of the groups that give roles, each group in the inventory's order, and control planes first. */
export interface Members {
  all: string[];
  controlPlanes: ReadonlySet<string>;
  workers: ReadonlySet<string>;
  etcdGroup: ReadonlySet<string>;
  /** Those workers that are nodes only to be Calico's route reflectors. */
  reflectors: ReadonlySet<string>;
}

export function membersOf({ inventory, groups }: Conventions): Members {
  const hostsOf = (group: string): Set<string> => new Set(inventory.groups.get(group));
  const [controlPlanes, listed, etcdGroup] = [hostsOf(groups.controlPlanes), hostsOf(groups.workers), hostsOf('etcd')];
  const reflectors = new Set([...hostsOf('calico_rr')].filter((host) => !controlPlanes.has(host) && !listed.has(host)));
  const workers = new Set([...listed, ...reflectors]);
  const all = [...new Set([...controlPlanes, ...workers, ...etcdGroup])];
  return { all, controlPlanes, workers, etcdGroup, reflectors };
}

export function rolesOf(members: Members, host: string, deployment: 'stacked' | 'host'): HostSpec['roles'] {
  const controlPlane = members.controlPlanes.has(host);
  const etcd = deployment === 'stacked' ? controlPlane : members.etcdGroup.has(host);
  return { controlPlane, worker: members.workers.has(host), etcd };
}
