/** Moves the programs that packages hold, through the host's package manager. */
import { posix } from 'node:path';
import { joinedLater, packagesOn } from '../../../cluster/adoption/packages/origin.ts';
import {
  askVersion,
  KUBERNETES_PROGRAMS,
  movePin,
  unfinishedMark,
} from '../../../cluster/adoption/packages/scripts.ts';
import { PROGRAMS, programsOf, versionOf } from '../../../cluster/components.ts';
import type { Observation } from '../../../cluster/facts.ts';
import { KEELSON } from '../../../cluster/layout.ts';
import { Refused } from '../../../cluster/problem.ts';
import { sh, type Script } from '../../../cluster/shell.ts';
import type { Program, Release } from '../../../cluster/spec.ts';
import { clusterFor } from '../../../cluster/systems/own-programs.ts';
import type { Package } from '../../../cluster/systems/system.ts';
import { programPath, signatureOf } from '../../host/facts-script.ts';
import { beside, put } from '../../host/files.ts';
import { here, Unhealthy, type NodeSession } from '../../session.ts';
import { asRefusal, holdPackages, installedPackages, installPackages } from '../../systems/packages.ts';
import { withRepository } from './repository.ts';
import { noteForRollBack, takeBackNewer } from './roll-back.ts';

interface Due extends Package {
  program: Program;
}

/** It would override the command of the unit that Keelson gives a new host. An empty file of its name hides it. */
const PACKAGED_DROP_IN = '/etc/systemd/system/kubelet.service.d/10-kubeadm.conf';

function isKubernetes(program: Program): boolean {
  return KUBERNETES_PROGRAMS.some((one) => one === program);
}

export function isPackaged(session: NodeSession, seen: Observation, program: Program): boolean {
  return packagesOn(session, seen.machine)[program] !== undefined;
}

/** A runtime or a plugin whose version the inventory does not name is whatever the system has, or offers. */
function dueOf(session: NodeSession, seen: Observation, programs: Program[], release: Release): Due[] {
  const names = packagesOn(session, seen.machine);
  const { versions } = clusterFor(session.cluster, session.host);
  // kubectl goes with kubeadm on workers too. On a new host kubeadm would bring the newest kubelet that there is.
  const along: Program[] = ['kubectl', ...(seen.programs.kubelet ? [] : (['kubelet'] as const))];
  return [...new Set([...programs, ...(programs.includes('kubeadm') ? along : [])])].flatMap((program): Due[] => {
    const [name, version] = [names[program], versionOf(program, release)];
    if (name === undefined) return [];
    if (isKubernetes(program)) return [{ program, name, version, hold: true }];
    if (versions[PROGRAMS[program].version] !== version) return [{ program, name }];
    if (program !== 'runc' || name !== names.containerd) return [{ program, name, version }];
    const message = `Its runc comes with the package ${name}, so it cannot be made ${version}.`;
    throw new Refused([{ severity: 'error', host: session.host.name, message, remedy: 'Remove runc_version.' }]);
  });
}

async function download(session: NodeSession, seen: Observation, due: Due[], kubernetes: string): Promise<void> {
  const fetch = (): Promise<void> => installPackages(session, seen, due, { downloadOnly: true });
  const names = due.filter(({ program }) => isKubernetes(program)).map(({ name }) => name);
  try {
    if (names.length === 0) return await fetch();
    // Or the next update of the system would take the new minor from the new repository.
    const present = Object.entries(packagesOn(session, seen.machine)).flatMap(([program, name]) =>
      isKubernetes(program as Program) ? [name] : [],
    );
    await holdPackages(session, seen, [...(await installedPackages(session, seen, present)).keys()], true);
    await withRepository(session, seen, kubernetes, fetch);
  } catch (error) {
    throw asRefusal(
      error,
      session,
      "Check the host's repositories, kubernetes_repository, and the inventory's versions.",
    );
  }
}

/** Fills the package manager's cache for every release on the way, before any node is drained. */
export async function stagePackages(session: NodeSession, seen: Observation, releases: Release[]): Promise<void> {
  for (const release of releases) {
    const moving = programsOf(session).filter((one) => seen.programs[one]?.version !== versionOf(one, release));
    const due = dueOf(session, seen, moving, release);
    if (due.length > 0) await download(session, seen, due, release.kubernetes);
  }
}

function linkIntoPlace(session: NodeSession, program: Program): Script {
  const [path, list] = [programPath(session.cluster, program), `${KEELSON.programs}/${program}.files`];
  const target = `/usr/bin/${program}`;
  const link = path === target ? [] : [sh`mkdir -p ${posix.dirname(path)}; ln -sfT ${target} ${path}`];
  const hide = program === 'kubeadm' ? [put({ path: PACKAGED_DROP_IN, content: '', mode: '0644' })] : [];
  const made = [...link.map(() => path), ...hide.map(() => PACKAGED_DROP_IN)];
  return sh`${[sh`printf '%s\n' ${made} >${list}`, ...link, ...hide]}`;
}

/** Prints the program if it does not report the version that was asked for. */
function recordScript(session: NodeSession, { program, version }: Due): Script {
  const [path, stamp] = [programPath(session.cluster, program), `${KEELSON.programs}/${program}`];
  const assumed = version ?? versionOf(program, session.release);
  return sh`${joinedLater(session) && isKubernetes(program) ? linkIntoPlace(session, program) : sh``}
${takeBackNewer(program, path)}
version=$(${askVersion(program, path)}); version=\${version:-${assumed}}
${version === undefined ? sh`` : sh`[[ $version == ${version} ]] || echo ${program} "$version"`}
{ echo "$version"; ${signatureOf(path)}; } >${beside(stamp)}; mv -f ${beside(stamp)} ${stamp}
rm -f ${unfinishedMark(program)}`;
}

/** Those of `programs` that packages hold. Their scripts restart nothing: that is for the rollout to do. */
export async function installPackaged(session: NodeSession, seen: Observation, programs: Program[]): Promise<void> {
  const due = dueOf(session, seen, programs, session.release);
  if (due.length === 0) return;
  const host = here(session);
  await noteForRollBack(session, seen, due);
  const recorded = due.filter(({ program }) => programsOf(session).includes(program));
  const marks = recorded.map(({ program }) => unfinishedMark(program));
  await host.change('note the packages that change', sh`mkdir -p ${KEELSON.programs}; touch ${marks}; sync ${marks}`);
  await installPackages(session, seen, due, { leaveServices: true });
  const records = [...due.map(({ name }) => movePin(name)), ...recorded.map((one) => recordScript(session, one))];
  const wrong = await host.change('record its packages', sh`${records}`);
  if (wrong !== '') throw new Unhealthy(`${host.name}: its packages are installed, yet it has ${wrong.trim()}.`);
}
