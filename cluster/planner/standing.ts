/** Where a cluster stands before anything changes: who is in it, who answers, and what it runs. */
import { reached, type Facts, type Observation } from '../facts.ts';
import { isNode, type Scope } from '../scope.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import type { Membership } from './membership.ts';
import { askedFor, kubernetesVersions, runningRelease, sorted } from './versions.ts';

export interface Member {
  host: HostSpec;
  seen: Observation;
}

export interface Standing extends Membership {
  scope: Scope;
  /** Those that are in the cluster, or will be by the end. */
  nodes: HostSpec[];
  /** The first control plane of a new cluster, and the hosts that join. */
  newcomers: HostSpec[];
  answering: Member[];
  /** Of those that answer, the ones that `--limit` selects. */
  attending: Member[];
  /** Of those that answer, the control planes and etcd hosts. */
  core: Member[];
  running: Release;
  /** What newcomers get. */
  release: Release;
  /** Every Kubernetes version on the hosts that may change, oldest first. */
  versions: string[];
}

export function standingOf({ cluster, hosts }: Spec, facts: Facts, membership: Membership): Standing {
  const { clusterId = '', init, members, joins } = membership;
  const newcomers = [...(init ? [init] : []), ...joins];
  const inside = new Set([...members, ...newcomers]);
  const ending = hosts.filter((host) => inside.has(host));
  const controlPlanes = ending.filter((host) => host.roles.controlPlane);
  const etcdHosts = ending.filter((host) => host.roles.etcd);

  const answering = members.flatMap((host) => {
    const seen = reached(facts.hosts.get(host.name));
    return seen ? [{ host, seen }] : [];
  });
  const attending = answering.filter(({ host }) => host.selected);
  const core = answering.filter(({ host }) => host.roles.controlPlane || host.roles.etcd);
  const running = runningRelease(
    cluster,
    core.map(({ seen }) => seen),
  );
  // The runtime of a joining host is nobody else's concern, so it need not take the old one first.
  const { kubernetes: _kubernetes, etcd: _etcd, ...hostVersions } = askedFor(cluster);
  return {
    ...membership,
    scope: { cluster, controlPlanes, etcdHosts, clusterId },
    nodes: ending.filter(isNode),
    newcomers,
    answering,
    attending,
    core,
    running,
    release: { ...running, ...hostVersions },
    versions: sorted([running.kubernetes, ...attending.flatMap(({ seen }) => kubernetesVersions(seen))]),
  };
}
