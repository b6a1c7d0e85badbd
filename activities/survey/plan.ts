/** Runs the planner, and asks the cluster for what only some plans need. */
import type { AddonRecord } from '../../cluster/addons/record.ts';
import type { Facts } from '../../cluster/facts.ts';
import { planCluster, type Planned, type PlanOptions } from '../../cluster/planner/plan.ts';
import { checkSize } from '../../cluster/size.ts';
import type { Spec } from '../../cluster/spec.ts';
import { Api } from '../api/kubectl.ts';
import { readWorkloads } from '../api/workloads.ts';
import { readMembers } from '../etcd/members.ts';
import type { Secrets } from '../secrets.ts';
import type { Session } from '../session.ts';
import { withAddons } from './addons.ts';
import { orNothing } from './gather.ts';

export async function planWith(
  session: Session,
  secrets: Secrets,
  spec: Spec,
  facts: Facts,
  options: PlanOptions,
  records?: AddonRecord[],
): Promise<Planned> {
  checkSize(spec);
  let planned = planCluster(spec, facts, options);
  // What only an upgrade or a new etcd member needs takes seconds to ask, which other plans should not pay.
  const { stages, joins, etcdHosts } = planned.work;
  if ((stages.length > 0 || joins.some((name) => etcdHosts.includes(name))) && facts.cluster) {
    const [etcd, workloads] = await Promise.all([
      orNothing(readMembers(session)),
      stages.length > 0 ? readWorkloads(session, new Api(session)) : undefined,
    ]);
    planned = planCluster(spec, { ...facts, etcd, workloads }, options);
  }
  return withAddons({ session, secrets, spec, facts, records }, planned, options);
}
