/** Puts a component's programs and files in place. What has to restart afterwards is the caller's to know. */
import { posix } from 'node:path';
import { isLeft } from '../../cluster/adoption/left-files.ts';
import { namesInArchive, PROGRAMS, versionOf, type Component } from '../../cluster/components.ts';
import { driftOf, type FileChange } from '../../cluster/drift.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { HostFile, Program } from '../../cluster/spec.ts';
import { installPackaged, isPackaged } from '../adoption/packages/install.ts';
import { tail } from '../remote.ts';
import { here, together, Unhealthy, type NodeSession } from '../session.ts';
import { download } from './downloads.ts';
import { programPath, signatureOf } from './facts-script.ts';
import { beside, owe, put, putPrivate } from './files.ts';
import { observe } from './observe.ts';

export async function install(session: NodeSession, seen: Observation, program: Program): Promise<void> {
  const cached = await download(session, seen, program, session.release);
  const path = programPath(session.cluster, program);
  const [folder, scratch] = [posix.dirname(path), beside(path)];
  const { archive } = PROGRAMS[program];
  const usual = archive
    ? sh`tar -xzf ${cached} -C ${scratch} --no-same-owner ${`--strip-components=${archive.strip}`} --wildcards ${namesInArchive(session.cluster, program).map((name) => `*/${name}`)}`
    : sh`cp ${cached} ${`${scratch}/${posix.basename(path)}`}; chmod 755 ${scratch}/*`;
  const stamp = `${KEELSON.programs}/${program}`;
  await here(session).change(
    `install ${program}`,
    sh`exec 9>${`${cached}.lock`}; flock 9
discard() { rm -rf ${scratch}; }; trap discard EXIT; discard
mkdir -p ${scratch} ${KEELSON.programs}
${PROGRAMS[program].unpack?.(cached, scratch) ?? usual}
# Reset removes these, and leaves whatever else is in the folder.
for file in ${scratch}/*; do echo ${folder}/"\${file##*/}"; done >>${stamp}.files; sort -u -o ${stamp}.files ${stamp}.files
sync ${scratch}/*; mv -f ${scratch}/* ${folder}/; discard
{ echo ${versionOf(program, session.release)}; ${signatureOf(path)}; } >${beside(stamp)}; mv -f ${beside(stamp)} ${stamp}`,
  );
}

function isUnit(file: Pick<HostFile, 'path'>): boolean {
  return /^\/etc\/systemd\/system\/[^/]+\.(service|timer)$/.test(file.path);
}

/**
 * Before 250, systemd verifies a file only under its real name, and reports a bad line without failing. It can also
 * fail for another unit's sake. So each goes into a folder of its own, and only what is said about it counts.
 */
async function verify(session: NodeSession, units: HostFile[]): Promise<void> {
  const folder = '/run/keelson-verify';
  const copies = units.map((unit) => ({ ...unit, path: `${folder}/${posix.basename(unit.path)}` }));
  const { code, stdout, stderr } = await here(session).attempt(sh`exec 9>${`${folder}.lock`}; flock 9
discard() { rm -rf ${folder}; }; trap discard EXIT
${copies.map(put)}
systemd-analyze verify --man=no ${copies.map((copy) => copy.path)} 2>&1`);
  const complaints = `${stdout}${stderr}`
    .split('\n')
    .filter((line) =>
      copies.some(({ path }) => line.includes(`${path}:`) || (code !== 0 && line.includes(posix.basename(path)))),
    );
  if (complaints.length > 0) {
    throw new Unhealthy(
      `${session.host.name}: systemd rejects a unit, so the old one stays.\n${tail(complaints.join('\n'))}`,
    );
  }
}

function copyOf(component: Component, path: string): string {
  return `${KEELSON.files}/${component.name}${path}`;
}

/** A file is written before its copy. With an old copy it would pass for a hand edit, if the inventory changed back. */
function lateCopies(component: Component, seen: Observation): Script[] {
  return component.files.flatMap(({ path, content }) => {
    const { applied, live } = seen.files[component.name]?.[path] ?? {};
    return live?.content === content && applied !== content ? [putPrivate(copyOf(component, path), content)] : [];
  });
}

function write(component: Component, { path, wanted, merged }: FileChange): Script {
  const copy = copyOf(component, path);
  if (wanted !== undefined) return sh`${[put(wanted), putPrivate(copy, (merged?.asked ?? wanted).content)]}`;
  const disable = /\.(service|timer)$/.test(path)
    ? sh`systemctl disable --quiet --now ${posix.basename(path)} || true`
    : sh``;
  return sh`${[disable, sh`rm -f ${path} ${copy}`]}`;
}

/** Gives whether the component's restart or reload is owed. The caller does it, verifies it, and settles it. */
export async function converge(session: NodeSession, component: Component, seen?: Observation): Promise<boolean> {
  const host = here(session);
  const facts = seen ?? (await observe(session));
  const { programs, files, owed } = driftOf(component, session.release, facts);
  const copies = isLeft(component.name, facts) ? [] : lateCopies(component, facts);
  if (copies.length > 0) await host.change(`record the files of ${component.name}`, sh`${copies}`);
  if (programs.length + files.length === 0) return owed;
  const debt = component.effect ? owe(component.name) : sh``;
  const units = files.filter(({ wanted }) => wanted && isUnit(wanted));
  // A unit that goes is stopped while the files that it stops with are still there.
  const plain = files.filter((file) => !units.includes(file)).toSorted((a, b) => Number(isUnit(b)) - Number(isUnit(a)));

  await host.change(`configure ${component.name}`, sh`${[debt, ...plain.map((file) => write(component, file))]}`);
  const packaged = programs.filter((program) => isPackaged(session, facts, program));
  await installPackaged(session, facts, packaged);
  await together(programs.filter((one) => !packaged.includes(one)).map((one) => install(session, facts, one)));
  if (units.length > 0) {
    // After the rest, because systemd also checks that a unit's programs exist.
    await verify(
      session,
      units.flatMap(({ wanted }) => wanted ?? []),
    );
    await host.change(`install the units of ${component.name}`, sh`${units.map((file) => write(component, file))}`);
  }
  return component.effect !== undefined;
}

/** Whether systemd may hold other units than `converge` leaves. An attempt that was cut off may have written them. */
export function changesUnits(session: NodeSession, component: Component, seen: Observation): boolean {
  const { files, owed } = driftOf(component, session.release, seen);
  return owed || files.some(isUnit);
}

/** Enables and restarts a unit. It starts even if it has just failed many times. `first` runs once systemd has reloaded. */
export async function restartUnit(
  session: NodeSession,
  unit: string,
  { first = sh``, reload = true }: { first?: Script; reload?: boolean } = {},
): Promise<void> {
  const { code, stderr } = await here(session).attempt(sh`systemctl enable --quiet --no-reload ${unit}
${reload ? sh`systemctl daemon-reload` : sh``}
systemctl reset-failed ${unit} 2>/dev/null || true
${first}
systemctl restart ${unit} || { journalctl --unit ${unit} --lines 10 --output cat --no-pager >&2; exit 1; }`);
  if (code !== 0) throw new Unhealthy(`${session.host.name}: ${unit} does not start.\n${tail(stderr)}`);
}
