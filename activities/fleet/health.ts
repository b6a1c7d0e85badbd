import { healthOf, type ClusterHealth, type SystemWorkload } from '../../cluster/fleet/health.ts';
import { Api } from '../api/kubectl.ts';
import { operationInFlight } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { gather, readingSession, readInventory } from '../survey/gather.ts';

interface Workload {
  metadata: { name: string };
  spec: { replicas?: number };
  status: { availableReplicas?: number; desiredNumberScheduled?: number; numberAvailable?: number };
}

async function readSystemWorkloads(api: Api): Promise<SystemWorkload[]> {
  const lists = ['deployments', 'daemonsets'].map((kind) =>
    api.list<Workload>(`/apis/apps/v1/namespaces/kube-system/${kind}`),
  );
  return (await Promise.all(lists)).flat().map(({ metadata, spec, status }) => ({
    name: metadata.name,
    wanted: spec.replicas ?? status.desiredNumberScheduled ?? 0,
    available: status.availableReplicas ?? status.numberAvailable ?? 0,
  }));
}

export async function readHealth(attempt: Attempt, secrets: Secrets): Promise<ClusterHealth> {
  const { spec, hosts } = await readInventory(attempt, secrets, false);
  const session = readingSession(attempt, spec, hosts);
  const facts = await gather(session, hosts, true);
  const workloads = facts.cluster ? await readSystemWorkloads(new Api(session)) : [];
  const holder = await operationInFlight(hosts);
  return {
    ...healthOf(spec.hosts, facts, workloads),
    inFlight: holder && { operation: holder.operation, workflowId: holder.workflowId },
  };
}

/** Its failure is retried, so trouble that passes within a minute halts nothing. */
export async function requireHealth(attempt: Attempt, secrets: Secrets): Promise<void> {
  const { troubles } = await readHealth(attempt, secrets);
  if (troubles.length > 0) throw new Error(`It is unhealthy, so the fleet has halted. ${troubles.join(' ')}`);
}
