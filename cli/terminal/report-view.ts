import { posix } from 'node:path';
import { groupBy } from '../../cluster/group-by.ts';
import { daysLeft } from '../../cluster/certificates/expiry.ts';
import type { ClusterReport, HostReport } from '../../cluster/report.ts';
import { someOf } from '../../cluster/some-of.ts';
import { problemLine } from './output.ts';
import { coloured, count, oneLine, table, textOf, toMinute, type Line } from './text.ts';

const MOST_HOST_ROWS = 9;
const MOST_PROBLEMS = 4;
const SOON_DAYS = 30;

function condition({ state, node }: HostReport): string {
  if (node === undefined) return state === 'member' ? 'member, no Node' : state;
  const notes = [state !== 'member' && state, node.ready ? 'Ready' : 'NotReady', node.cordoned && 'cordoned'];
  return notes.filter(Boolean).join(', ');
}

const cells = (host: HostReport): string[] => [
  host.roles.join(','),
  condition(host),
  host.node?.kubelet ?? '',
  host.node?.runtime ?? '',
];

/** A row for each host while they fit, else a row for each kind of host, with those in trouble first. */
function hostLines(hosts: HostReport[]): Line[] {
  const troubledFirst = (a: HostReport[], b: HostReport[]): number =>
    Number(a.every((host) => condition(host) === 'Ready')) - Number(b.every((host) => condition(host) === 'Ready'));
  const groups =
    hosts.length <= MOST_HOST_ROWS
      ? groupBy(hosts, ({ name }) => name)
      : groupBy(hosts, (host) => cells(host).join('\n')).sort(troubledFirst);
  const rows = groups.slice(0, MOST_HOST_ROWS).map((group) => [
    someOf(
      group.map(({ name }) => name),
      group.length > 3 ? 1 : 3,
    ),
    ...cells(group[0]),
  ]);
  const rest = groups.slice(MOST_HOST_ROWS).flat().length;
  return [
    ...table([['HOST', 'ROLES', 'STATE', 'KUBELET', 'RUNTIME'], ...rows.map((row) => row.map(oneLine))]),
    ...(rest > 0 ? [`and ${count(rest, 'other host')}: --json lists all.`] : []),
  ];
}

function etcdLine(members: ClusterReport['etcd']): Line {
  if (members.length === 0) return coloured('red', 'etcd: no member answers.');
  const named = (test: (member: (typeof members)[number]) => boolean, label: string): string[] => {
    const names = members.filter(test).map(({ name }) => name);
    return names.length > 0 ? [`${label} ${someOf(names)}`] : [];
  };
  const healthy = members.filter((member) => member.healthy).length;
  const versions = [...new Set(members.flatMap(({ version }) => version ?? []))];
  const parts = [
    `${healthy} of ${count(members.length, 'member')} healthy`,
    ...named((member) => !member.healthy, 'unhealthy'),
    ...named((member) => member.learner, 'learner'),
    ...named((member) => member.leader, 'leader'),
    ...(versions.length > 0 ? [`version ${versions.join(', ')}`] : []),
  ];
  return coloured(healthy === members.length ? 'green' : 'red', `etcd: ${parts.join('; ')}.`);
}

function isSilent({ hosts }: ClusterReport): boolean {
  return hosts.length > 0 && hosts.every(({ state }) => state === 'unreachable');
}

function driftLine(report: ClusterReport): Line {
  const { drift, problems } = report;
  if (isSilent(report)) return 'Drift: not known.';
  if (drift.length === 0) {
    return problems.some(({ severity }) => severity === 'error') ? 'Drift: none found, but see below.' : 'Drift: none.';
  }
  const hosts = someOf([...new Set(drift.map(({ host }) => host))], 3);
  return coloured('yellow', `Drift: ${count(drift.length, 'change')} on ${hosts}. \`keelson plan\` shows what.`);
}

function expiryLine(first: NonNullable<ClusterReport['nearestExpiry']>, now: number): Line {
  const days = Math.floor(daysLeft(first, now));
  const when = days < 0 ? 'has expired' : `expires in ${count(days, 'day')}`;
  const line = oneLine(`Certificates: the first ${when} (${first.path} on ${first.host}).`);
  return days < SOON_DAYS ? coloured('red', line) : line;
}

function upkeepLines({ nearestExpiry, lastBackup, schedules }: ClusterReport, now: number): Line[] {
  const runs = schedules.map(({ kind, paused, nextRuns: [next] }) =>
    next === undefined ? `${kind} ${paused ? 'paused' : 'never again'}` : `${kind} at ${toMinute(next)}`,
  );
  return [
    ...(nearestExpiry ? [expiryLine(nearestExpiry, now)] : []),
    lastBackup
      ? oneLine(`Last backup: ${toMinute(lastBackup.takenAt)}, in ${posix.dirname(lastBackup.location)}.`)
      : coloured('yellow', 'Last backup: none that the control planes know of.'),
    `Scheduled: ${runs.join('; ') || 'nothing on this Temporal server'}.`,
  ];
}

/** At most 24 lines, whatever the cluster's size. */
export function reportLines(report: ClusterReport, now = Date.now()): Line[] {
  const { clusterId, apiAnswers, hosts, etcd, inFlight } = report;
  const ready = hosts.filter(({ node }) => node?.ready).length;
  const api = `the API ${apiAnswers ? 'answers' : 'does not answer'}`;
  const problems = report.problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  const unshown = problems.length - MOST_PROBLEMS;
  return [
    clusterId === undefined && !apiAnswers
      ? coloured('bold', isSilent(report) ? 'No host answers.' : 'No cluster on the hosts that answer.')
      : coloured('bold', `Cluster${clusterId ? ` ${clusterId}` : ''}: ${api}, ${ready} of ${hosts.length} Ready.`),
    ...(etcd.length > 0 || clusterId !== undefined ? [etcdLine(etcd)] : []),
    ...(inFlight ? [`In flight: ${inFlight.operation} (${inFlight.workflowId}) since ${inFlight.since}.`] : []),
    driftLine(report),
    ...(clusterId === undefined ? [] : upkeepLines(report, now)),
    '',
    ...hostLines(hosts),
    ...problems.slice(0, MOST_PROBLEMS).map((problem) => oneLine(textOf(problemLine(problem)))),
    ...(unshown > 0 ? [`and ${count(unshown, 'other problem')}: --json lists all.`] : []),
  ];
}
