/** The way back to the packages that a host had before its turn. */
import { packagesOn } from '../../../cluster/adoption/packages/origin.ts';
import { movePin, unfinishedMark } from '../../../cluster/adoption/packages/scripts.ts';
import type { Observation } from '../../../cluster/facts.ts';
import { KEELSON } from '../../../cluster/layout.ts';
import { sh, type Script } from '../../../cluster/shell.ts';
import type { Program } from '../../../cluster/spec.ts';
import { programPath } from '../../host/facts-script.ts';
import { owe } from '../../host/files.ts';
import { JobFailed } from '../../host/jobs.ts';
import { here, type NodeSession } from '../../session.ts';
import { installedPackages, installPackages } from '../../systems/packages.ts';

/** A program, its package and that package's whole version on each line. */
const BEFORE = `${KEELSON.checkpoint}/packages`;

/** A package's own program, while the one before it stands in its place. */
const newerCopy = (program: Program): string => `${KEELSON.programs}/${program}.newer`;

/** Each path, or the package's file to which it links. Putting that back leaves the link a link. */
export async function filesBehind(session: NodeSession, seen: Observation, paths: string[]): Promise<string[]> {
  const programs = Object.keys(packagesOn(session, seen.machine)) as Program[];
  const names = [...programs, ...(programs.includes('containerd') ? ['containerd-shim-runc-v2', 'ctr'] : [])];
  const links = paths.filter((path) => names.some((name) => path.endsWith(`/${name}`)));
  if (links.length === 0) return paths;
  const targets = await here(session).read('find its programs', sh`readlink -m ${links}`);
  return [...paths.filter((path) => !links.includes(path)), ...targets.trim().split('\n')];
}

/** The first note of a turn counts, since a retry finds the host half changed. */
export async function noteForRollBack(
  session: NodeSession,
  seen: Observation,
  due: { program: Program; name: string }[],
): Promise<void> {
  const installed = await installedPackages(
    session,
    seen,
    due.map(({ name }) => name),
  );
  const notes = due
    .filter(({ name }) => installed.has(name))
    .map(
      ({ program, name }) =>
        sh`grep -qs ${`^${program} `} ${BEFORE} || echo ${`${program} ${name} ${installed.get(name)}`} >>${BEFORE}`,
    );
  await here(session).change('note its packages', sh`[[ -d ${KEELSON.checkpoint} ]] || exit 0; ${notes}`);
}

/** Undoes what `restorePackages` does when it has no old package, unless the package has moved since. */
export function takeBackNewer(program: Program, path: string): Script {
  const copy = newerCopy(program);
  return sh`if [[ -e ${copy} ]]; then
  target=$(readlink -f ${path})
  if [[ $(stat -c '%s %Y' "$target") == "$(tail -n 1 ${`${KEELSON.programs}/${program}`})" ]]; then
    cp -p ${copy} "$target.keelson"; mv -f "$target.keelson" "$target"
  fi
  rm ${copy}
fi`;
}

/**
 * Comes before the checkpoint's files go back. A repository may no longer have the old packages, and then those files
 * alone put the old programs in place.
 */
export async function restorePackages(session: NodeSession, seen: Observation): Promise<void> {
  if (Object.keys(packagesOn(session, seen.machine)).length === 0) return;
  const host = here(session);
  const before = (await host.read('read its checkpoint', sh`cat ${BEFORE} 2>/dev/null || true`))
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' ') as [Program, string, string])
    .map(([program, name, version]) => ({ program, name, version }));
  if (before.length === 0) return;
  // Or a kubelet that keeps exiting would start as the old one, with the new one's files.
  await host.change('stop the kubelet', sh`${[owe('kubelet'), sh`systemctl stop kubelet`]}`);
  const restored = await installPackages(session, seen, before, { leaveServices: true }).then(
    () => true,
    (error: unknown) => (error instanceof JobFailed ? false : Promise.reject(error)),
  );
  const steps = before.flatMap(({ program, name }) => {
    const copy = newerCopy(program);
    const keep = sh`[[ -e ${copy} ]] || { cp -pL ${programPath(session.cluster, program)} ${copy}.new && mv ${copy}.new ${copy}; } || true`;
    return [restored ? sh`rm -f ${copy}` : keep, movePin(name), sh`rm -f ${unfinishedMark(program)}`];
  });
  await host.change('record its packages', sh`${steps}`);
}
