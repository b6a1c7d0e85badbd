/** The commands of a rescue. None of them is stopped by a flaw in the inventory that it does not depend on. */
import { externalEndpoint } from '../../cluster/endpoints.ts';
import { reached, recordedClusterId, type LeaseHolder } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { planCluster } from '../../cluster/planner/plan.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { ClusterReport, HostReport } from '../../cluster/report.ts';
import { withServer } from '../../cluster/shared-objects.ts';
import { sh } from '../../cluster/shell.ts';
import { readRecords } from '../addons/objects.ts';
import { Api, firstThat } from '../api/kubectl.ts';
import { hideInProblem } from '../define.ts';
import { breakLease, operationInFlight, stateOfHolder } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import { remote, together, type Attempt } from '../session.ts';
import { driftWithAddons } from './addons.ts';
import { gather, orNothing, readingSession, readInventory } from './gather.ts';
import { forTheHistory } from './survey.ts';
import { readUpkeep } from './upkeep.ts';

const ROLE_NAMES = { controlPlane: 'control-plane', etcd: 'etcd', worker: 'worker' } as const;

export interface BrokenLease extends Pick<LeaseHolder, 'operation' | 'workflowId'> {
  host: string;
}

export async function inspect(attempt: Attempt, secrets: Secrets): Promise<ClusterReport> {
  const { spec, hosts, problems, unbuilt } = await readInventory(attempt, secrets, false);
  const clusterId = recordedClusterId(hosts);
  const members = spec.hosts.filter(({ name }) => hosts.get(name)?.state === 'member');
  const session = readingSession(attempt, spec, hosts);
  const [facts, records, upkeep] = await Promise.all([
    gather(session, hosts, true),
    // If this fails, `driftWithAddons` reads them again and reports why.
    readRecords(new Api(session)).catch(() => undefined),
    readUpkeep(attempt, members, clusterId),
  ]);
  const planned = planCluster(spec, facts, { goal: 'apply' });
  const plan = await driftWithAddons({ session, secrets, spec, facts, records }, planned);
  const nodes = new Map(facts.cluster?.nodes.map((node) => [node.name, node]));
  const inFlight = await operationInFlight(hosts);
  return {
    ...upkeep,
    clusterId,
    apiAnswers: facts.cluster !== undefined,
    hosts: spec.hosts.map(({ name, nodeName, roles }): HostReport => {
      const node = nodes.get(nodeName);
      return {
        name,
        roles: Object.entries(ROLE_NAMES).flatMap(([role, label]) =>
          roles[role as keyof typeof roles] ? [label] : [],
        ),
        state: hosts.get(name)?.state ?? 'unreachable',
        node: node && { ready: node.ready, cordoned: node.cordoned, kubelet: node.kubelet, runtime: node.runtime },
      };
    }),
    etcd: (facts.etcd ?? []).map(({ id, name, healthy, learner, leader, version }) => ({
      name: name || id,
      healthy,
      learner,
      leader,
      version,
    })),
    drift: forTheHistory(plan.changes, secrets),
    inFlight: inFlight && { operation: inFlight.operation, workflowId: inFlight.workflowId, since: inFlight.since },
    problems: [...problems, ...unbuilt, ...plan.problems, ...upkeep.problems].map((one) => hideInProblem(one, secrets)),
  };
}

/** Gives an admin kubeconfig that only the holder of the `age` key can open. */
export async function sealKubeconfig(attempt: Attempt, secrets: Secrets, recipient: string): Promise<string> {
  const { armor, Encrypter } = await import('age-encryption');
  const encrypter = new Encrypter();
  try {
    encrypter.addRecipient(recipient);
  } catch {
    throw new Refused('`recipient` must be an age public key, which starts with "age1".');
  }
  const { spec, hosts } = await readInventory(attempt, secrets, false);
  const session = readingSession(attempt, spec, hosts);
  if (session.controlPlanes.length === 0) throw new Refused('No control plane that answers belongs to a cluster.');
  const serving = await orNothing(new Api(session).controlPlane());
  const text = await firstThat(
    serving ? [serving.peer] : session.controlPlanes,
    async (peer) => {
      const own = await remote(session, peer).read('read admin.conf', sh`cat ${KUBERNETES.adminKubeconfig}`);
      return withServer(own, externalEndpoint(spec.cluster, [peer]));
    },
    'No control plane has an admin kubeconfig.',
  );
  return armor.encode(await encrypter.encrypt(text));
}

export async function breakLeases(attempt: Attempt, secrets: Secrets, force: boolean): Promise<BrokenLease[]> {
  const { spec, hosts } = await readInventory(attempt, secrets, false);
  const answers = [...hosts.values()];
  if (answers[0]?.state === 'unreachable' && !answers.some(reached)) {
    throw new NeedsPerson(`No host answers, so no lease was broken.\n${answers[0].reason}`);
  }
  const held = spec.hosts.flatMap((host) => {
    const { holder, epoch = 0 } = reached(hosts.get(host.name))?.lease ?? {};
    return holder ? [{ host, holder, epoch }] : [];
  });
  for (const holder of new Map(held.map(({ holder }) => [holder.runId, holder])).values()) {
    if (!force && (await stateOfHolder(holder)) === 'running') {
      throw new Refused(
        `${holder.operation} (workflow ${holder.workflowId}) is still running. Cancel it, or force the unlock.`,
      );
    }
  }
  await together(held.map(({ host, epoch }) => breakLease(remote(attempt, host), epoch)));
  return held.map(({ host, holder: { operation, workflowId } }) => ({ host: host.name, operation, workflowId }));
}
