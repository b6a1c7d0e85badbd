import { workflowInfo } from '@temporalio/workflow';
import type { Work } from '../../cluster/work.ts';
import type { Run } from '../run.ts';
import type { Slice, SliceInput } from './messages.ts';

const TERSE_AFTER_EVENTS = 5000;

/** As much of the operation as these hosts' steps read, so that a slice's input does not grow with the cluster. */
export function inputFor(run: Run, slice: Slice, number: number): SliceInput {
  const { format, cluster, profiles, hosts } = run.spec;
  const { clusterId, restored, controlPlanes, etcdHosts, release, init, joins, siblings } = run.work;
  const ownSiblings = slice.hosts.flatMap((name) => (siblings?.[name] ? [[name, siblings[name]] as const] : []));
  const known = new Set([...controlPlanes, ...etcdHosts, ...slice.hosts, ...ownSiblings.flatMap(([, some]) => some)]);
  const kept = hosts.filter(({ name }) => known.has(name));
  const used = [...new Set(kept.map(({ profile }) => profile))];
  const work: Work = {
    ...{ clusterId, restored, controlPlanes, etcdHosts, release, init, siblings: Object.fromEntries(ownSiblings) },
    ...{ nodes: [], attending: [], refresh: [], uncordon: [], pull: [], stages: [], configure: false, snapshot: false },
    joins: joins.filter((name) => known.has(name)),
  };
  return {
    ...slice,
    number,
    inventory: cluster.origin.inventory,
    spec: {
      format,
      cluster,
      profiles: used.flatMap((index) => profiles[index] ?? []),
      hosts: kept.map((host) => ({ ...host, profile: used.indexOf(host.profile) })),
    },
    work,
    clusterId: run.clusterId,
    lease: run.lease,
    leftBehind: [...run.leftBehind].filter((name) => known.has(name)),
    terse: workflowInfo().historyLength > TERSE_AFTER_EVENTS,
  };
}
