/** What a host's operating system needs before Kubernetes comes. The plan shows it, and one activity does it. */
import semver from 'semver';
import { reached, type Facts, type Observation } from '../facts.ts';
import type { Change } from '../plan.ts';
import { isNode } from '../scope.ts';
import type { HostSpec } from '../spec.ts';
import type { Chore, Situation } from './chore.ts';
import { NODE_TOOLS, type Need } from './needs.ts';
import { selinuxWanted, settingChores, trustChores } from './setting-chores.ts';
import { sourceChores } from './sources.ts';
import { systemOf } from './table.ts';
import { stepping, timeChores, timeServiceOf } from './time-chores.ts';

/** Undefined for a system that Keelson does not know. */
export function situationOf(host: HostSpec, seen: Observation, joining: boolean): Situation | undefined {
  const [system, state] = [systemOf(seen.machine.os), seen.machine.state];
  return system && state && { host, seen, state, system, joining };
}

/** The programs without which a host cannot join. */
export function missingTools(host: HostSpec, seen: Observation, kubernetes: string): string[] {
  // kubeadm stopped asking for conntrack in 1.32.
  const needless: readonly string[] = isNode(host)
    ? semver.lt(kubernetes, '1.32.0')
      ? []
      : ['conntrack']
    : NODE_TOOLS;
  return seen.missingTools.filter((tool) => !needless.includes(tool));
}

/** What the host lacks and its package manager can bring, with the packages for each. */
export function missingPackages(situation: Situation, kubernetes: string): Map<string, string[]> {
  const { host, seen, state, system, joining } = situation;
  const { time, trustedCas } = host.settings.system.os ?? {};
  const service = time && timeServiceOf(situation);
  const enforces = (selinuxWanted(situation) ?? state.selinux?.now) === 'enforcing';
  const extras: (Need | false | undefined)[] = [
    ...(joining && isNode(host) ? (['modprobe', 'apparmor_parser', 'br_netfilter'] as const) : []),
    isNode(host) && enforces && (joining || state.selinux?.now !== 'enforcing') && 'container-selinux',
    trustedCas && 'ca-certificates',
    time?.zone !== undefined && 'tzdata',
  ];
  const needs = [
    ...(joining ? missingTools(host, seen, kubernetes) : []),
    ...state.lacks.filter((need) => extras.includes(need as Need)),
    ...(service && !state.units[service.unit] ? [service.daemon] : []),
  ] as Need[];
  const provided = system.packages ? system.provides(seen.machine) : {};
  return new Map(needs.flatMap((need) => (provided[need] ? [[need, provided[need]] as const] : [])));
}

export function packagesToInstall(situation: Situation, kubernetes: string): string[] {
  const { host, system, joining } = situation;
  const layered = joining && system.family === 'coreos' ? (host.settings.system.os?.packages?.layered ?? []) : [];
  return [...new Set([...[...missingPackages(situation, kubernetes).values()].flat(), ...layered])].sort();
}

/** Those that come after the packages, and that are seen to be done afterwards. */
export function choresOf(situation: Situation): Chore[] {
  return [...settingChores(situation), ...timeChores(situation)];
}

/** For a new host whose daemon needs nothing, and whose clock may be off all the same. */
export function firstStep(situation: Situation): Chore[] {
  const service = timeServiceOf(situation);
  const asked = situation.joining && situation.host.settings.system.os?.time?.stepsAtOnce;
  if (!asked || !service || timeChores(situation).some(({ restarts }) => restarts)) return [];
  return [{ action: 'set the clock', reason: 'the inventory asks for it', script: stepping(service) }];
}

function linesOf(situation: Situation, kubernetes: string): Omit<Change, 'host'>[] {
  const [names, needs] = [packagesToInstall(situation, kubernetes), [...missingPackages(situation, kubernetes).keys()]];
  const reason = needs.length > 0 ? `it lacks ${needs.join(', ')}` : 'the inventory asks for them';
  const chores: Chore[] = [
    ...trustChores(situation),
    ...sourceChores(situation),
    ...(names.length > 0 ? [{ action: `install the packages ${names.join(', ')}`, reason }] : []),
    ...choresOf(situation),
    ...firstStep(situation),
  ];
  return chores.map(({ action, reason, diff, restarts }) => ({
    action,
    reason,
    ...(diff && { diff }),
    ...(restarts && { restarts }),
  }));
}

export function provisionChanges(
  newcomers: HostSpec[],
  members: HostSpec[],
  facts: Facts,
  kubernetes: string,
): Change[] {
  const joining = new Set(newcomers);
  return [...newcomers, ...members].flatMap((host) => {
    const seen = reached(facts.hosts.get(host.name));
    const situation = seen && situationOf(host, seen, joining.has(host));
    return situation ? linesOf(situation, kubernetes).map((line) => ({ host: host.name, ...line })) : [];
  });
}
