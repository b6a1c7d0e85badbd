/** What the certificate commands find, and plan. None of it needs the API, or more of the inventory than they use. */
import { parseCalendar } from '../../cluster/calendar.ts';
import { planAutomatic, type AutomaticWork } from '../../cluster/certificates/automatic.ts';
import { planRenewal, type Holder, type RenewalWork } from '../../cluster/certificates/renewal.ts';
import { planRotation, ROTATION, ROTATION_DEBT } from '../../cluster/certificates/rotation.ts';
import { isObject } from '../../cluster/json.ts';
import type { RotationStage, RotationWork } from '../../cluster/certificates/rotation.ts';
import { majorityOf, memberOf } from '../../cluster/etcd.ts';
import { reached } from '../../cluster/facts.ts';
import type { PinnedSpec } from '../../cluster/pinned.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import { Refused } from '../../cluster/problem.ts';
import { approvable } from '../../cluster/serving-requests.ts';
import { sh } from '../../cluster/shell.ts';
import { Api } from '../api/kubectl.ts';
import { servingRequests } from '../api/live-cluster.ts';
import { listNodes } from '../api/nodes.ts';
import { readMembers } from '../etcd/members.ts';
import type { Secrets } from '../secrets.ts';
import { remote, together, type Attempt } from '../session.ts';
import { orNothing } from '../survey/gather.ts';
import { readScheduleFacts } from './automatic.ts';
import { conclude, findMembers, type Members, type Surveyed } from './members.ts';
import { readCertificates } from './read.ts';

const DEFAULT_CALENDAR = 'Mon *-*-* 03:00:00';

export interface RenewalSurvey extends RenewalWork {
  /** Nodes whose kubelets wait for a serving certificate. */
  approvals: string[];
  /** Control planes and etcd hosts that did not answer. */
  absent: string[];
}

function requireMajority({ session, silent }: Members, findings: Findings): void {
  const missing = silent.filter(({ host }) => host.roles.controlPlane);
  if (session.controlPlanes.length >= majorityOf(session.controlPlanes.length + missing.length)) return;
  const reasons = missing.map(({ host, reason }) => `${host.name}: ${reason}`);
  findings.block(['Most control planes must answer before anything changes.', ...reasons].join('\n'));
}

async function waitingKubelets({ session, answering, release }: Members): Promise<string[]> {
  if (!session.cluster.certificates.approveKubeletServing) return [];
  const requests = (await orNothing(servingRequests(new Api(session)))) ?? [];
  return answering
    .filter(({ host }) => host.selected)
    .filter(({ host, seen }) => requests.some((one) => approvable(one, { ...session, host, release }, seen.machine)))
    .map(({ host }) => host.name);
}

export async function surveyRenewal(
  attempt: Attempt,
  secrets: Secrets,
  { force }: { force: boolean },
  pinned?: PinnedSpec,
): Promise<Surveyed<RenewalSurvey>> {
  const findings = new Findings();
  const members = await findMembers(attempt, secrets, findings, pinned);
  const holders = await together(
    members.answering.map(async ({ host, seen }): Promise<Holder> => {
      return { host, owed: seen.owed, certificates: await readCertificates(remote(attempt, host)) };
    }),
  );
  const { changes, work } = planRenewal(members.spec.cluster, holders, { now: Date.now(), force }, findings);
  const approvals = await waitingKubelets(members);
  for (const host of approvals) {
    changes.push({ host, action: "approve the kubelet's serving certificate", reason: 'it has asked for one' });
  }
  const silent = members.silent.filter(({ host }) => host.selected);
  for (const { host, reason } of silent)
    findings.warn(`Its certificates were not seen: ${reason}`, undefined, host.name);
  if (changes.length > 0) requireMajority(members, findings);
  const absent = silent.filter(({ host }) => host.roles.controlPlane || host.roles.etcd).map(({ host }) => host.name);
  return conclude(members, secrets, findings, changes, { ...work, approvals, absent });
}

/** A node that misses a stage is cut off by the next, so none may be left out. */
async function requireEveryNode(
  { spec, session, answering, silent, hosts }: Members,
  findings: Findings,
): Promise<void> {
  if (spec.hosts.some(({ selected }) => !selected))
    findings.refuse('A CA is rotated on all hosts.', 'Leave out --limit.');
  const nodes = await orNothing(listNodes(new Api(session)));
  const begun = answering.some(({ seen }) => seen.owed.includes(ROTATION_DEBT));
  // The stage that was cut short may be what brings the API back.
  if (!nodes && !begun)
    findings.block('No API server answers.', 'If certificates have ended, run `keelson certs renew`.');
  const remedy = 'Bring it back, or take it out with `keelson remove`.';
  for (const { host, reason } of silent) {
    const gone = nodes?.every(({ name }) => name !== host.nodeName) && !host.roles.controlPlane && !host.roles.etcd;
    findings.blockUnless(gone === true, reason, remedy, host.name);
  }
  const known = new Map(spec.hosts.map((host) => [host.nodeName, hosts.get(host.name)?.state]));
  for (const { name } of nodes ?? []) {
    const state = known.get(name);
    if (state === undefined) findings.block(`Node ${name} is not in the inventory, and would be cut off.`, remedy);
    else if (state !== 'member' && state !== 'unreachable')
      findings.block(`Node ${name} has not finished joining.`, remedy);
  }
}

/** One that is no Node, and that the inventory does not know, would go unnoticed until the quorum was short of it. */
async function requireEveryMember({ session, silent }: Members, findings: Findings): Promise<void> {
  const members = (await orNothing(readMembers(session))) ?? [];
  const known = [...session.etcdHosts, ...silent.map(({ host }) => host)].map((host) => memberOf(members, host));
  for (const { name, peerUrls } of members.filter((member) => !known.includes(member))) {
    findings.block(
      `etcd's member ${name || peerUrls.join()} is on no host of the inventory that has joined, and would be cut off.`,
      'Finish its join with `keelson apply`, or take it out with `keelson remove`.',
    );
  }
}

function refuseCalicoOnEtcd({ spec }: Members, findings: Findings): void {
  const calico = spec.addons?.wanted.find(({ name }) => name === 'calico');
  if (!isObject(calico?.settings) || calico.settings.datastore !== 'etcd') return;
  findings.refuse(
    'Calico keeps its data in etcd, and a new CA for etcd would cut it off on every node.',
    'Move it to calico_datastore: kdd first.',
  );
}

export async function surveyRotation(
  attempt: Attempt,
  secrets: Secrets,
  _options: object,
  pinned?: PinnedSpec,
): Promise<Surveyed<RotationWork>> {
  const findings = new Findings();
  const members = await findMembers(attempt, secrets, findings, pinned);
  await requireEveryNode(members, findings);
  await requireEveryMember(members, findings);
  refuseCalicoOnEtcd(members, findings);
  const rotating = await together(
    members.answering.map(async ({ host, seen }) => {
      const stage = await remote(attempt, host).read('read its stage', sh`cat ${ROTATION.stage} 2>/dev/null || true`);
      const finished = (stage.trim() || undefined) as RotationStage | undefined;
      return { host, begun: seen.owed.includes(ROTATION_DEBT), finished };
    }),
  );
  const { changes, work } = planRotation(members.spec.cluster, rotating);
  if (work.reissued) {
    findings.warn(
      'After this stage, whatever knows only the old CA is locked out: kubeconfigs handed out before the rotation, and pods that started before it and talk to the API.',
      'Hand out new ones with `keelson kubeconfig`, and restart those pods, before you approve.',
    );
  }
  return conclude(members, secrets, findings, changes, work);
}

export async function surveySchedule(
  attempt: Attempt,
  secrets: Secrets,
  options: { calendar?: string; off: boolean },
  pinned?: PinnedSpec,
): Promise<Surveyed<AutomaticWork | undefined>> {
  const findings = new Findings();
  if (options.calendar !== undefined) parseCalendar(options.calendar);
  if (options.off && options.calendar !== undefined)
    throw new Refused('Give a calendar or turn renewal off, not both.');
  const members = await findMembers(attempt, secrets, findings, pinned, /auto_renew_certificates/);
  const { spec, hosts, release, clusterId } = members;
  const { cluster } = spec;
  const given = cluster.certificates.renewalCalendar;
  if (given !== undefined && (options.off || (options.calendar ?? given) !== given)) {
    findings.refuse(`auto_renew_certificates schedules renewal for ${given}.`, 'Change the inventory, and apply it.');
  }
  const renewalSchedule = await readScheduleFacts(cluster, clusterId);
  const { obstacle, live } = renewalSchedule;
  if (obstacle && !options.off) findings.refuse(obstacle.message, obstacle.remedy);
  // One that comes back would remember the old calendar, and the next apply would go by that.
  for (const { host, reason } of members.silent.filter(({ host }) => host.roles.controlPlane)) {
    findings.warn(`Its timer stays as it is: ${reason}`, 'Run this again when it is back.', host.name);
  }
  const controlPlanes = spec.hosts.filter(
    (host) => host.roles.controlPlane && reached(hosts.get(host.name))?.state === 'member',
  );
  const command = options.off ? null : (options.calendar ?? (live?.calendar || DEFAULT_CALENDAR));
  const { changes, work } = planAutomatic(
    { cluster, controlPlanes, release },
    { hosts, renewalSchedule },
    findings,
    command,
  );
  if (changes.length > 0) requireMajority(members, findings);
  return conclude(members, secrets, findings, changes, work);
}
