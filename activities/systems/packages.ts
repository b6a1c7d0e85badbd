/** Packages, on any system that has them. Nothing is contacted while all is as it should be. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import {
  checkPackages,
  checkRepository,
  isVersion,
  packagePreamble,
  STILL_LOCKED,
} from '../../cluster/systems/packages.ts';
import type { Package, PackageManager, Repository } from '../../cluster/systems/system.ts';
import { systemOf } from '../../cluster/systems/table.ts';
import { curl, downloaderOf, tellsOfFullDisk } from '../host/downloads.ts';
import { put, putPrivate } from '../host/files.ts';
import { forgetJob, JobFailed, runJob } from '../host/jobs.ts';
import { here, type NodeSession } from '../session.ts';

type Seen = Pick<Observation, 'machine'>;

/** The holds that are lifted while their packages change, so that a crash does not lose them. */
const LIFTED = `${KEELSON.state}/lifted-holds`;

function managerOf({ host }: NodeSession, { machine: { os } }: Seen): PackageManager {
  const manager = systemOf(os)?.packages;
  if (manager === undefined) throw new NeedsPerson(`${host.name}: Keelson cannot install packages on ${os.name}.`);
  return manager;
}

/** Runs as a job, since a package manager that loses its connection half way leaves a mess. */
export async function runPackageJob(
  session: NodeSession,
  seen: Seen,
  key: string,
  what: string,
  script: Script,
): Promise<void> {
  const preamble = packagePreamble(managerOf(session, seen), session.host.settings);
  try {
    await runJob(here(session), { key, what, prepare: () => sh`${[preamble, script]}` });
  } catch (error) {
    if (!(error instanceof JobFailed && error.message.split('\n').at(-1)?.startsWith(STILL_LOCKED))) throw error;
    throw new NeedsPerson(`${error.message}\nLet that program end, and resume.`);
  }
}

/** For a script that uses `patiently`. `what` completes the sentence "could not …". */
export async function changePackages(session: NodeSession, seen: Seen, what: string, script: Script): Promise<void> {
  // Named as a hook's job is, so that it goes when the operation ends.
  const key = `hook-packages-${createHash('sha256').update(`${session.lease?.runId} ${what}`).digest('hex').slice(0, 16)}`;
  await runPackageJob(session, seen, key, what, script);
  await here(session).change(what, forgetJob(key));
}

/** A package's programs are there once it is unpacked, so they do not tell that the job which brought them has ended. */
export async function finishPackageChanges(session: NodeSession): Promise<void> {
  const [host, what] = [here(session), 'finish a change of its packages'];
  const list = sh`for script in ${KEELSON.jobs}/hook-packages-????????????????/script; do [[ ! -e $script ]] || echo "$script"; done`;
  for (const path of (await host.read('look for unfinished jobs', list)).split('\n').filter(Boolean)) {
    const key = posix.basename(posix.dirname(path));
    await runJob(host, { key, what, prepare: async () => sh`eval ${await host.read(what, sh`cat ${path}`)}` });
    await host.change(what, forgetJob(key));
  }
}

interface Stock {
  versions: Map<string, string>;
  held: string[];
  lifted: string[];
}

async function stockOf(session: NodeSession, { installed, held }: PackageManager): Promise<Stock> {
  const script = sh`${[installed, sh`echo =`, held, sh`echo =; cat ${LIFTED} 2>/dev/null || true`]}`;
  const output = await here(session).read('list its packages', script);
  const [all = [], holds = [], lifted = []] = output.split(/^=$/m).map((part) => part.split('\n').filter(Boolean));
  return { versions: new Map(all.map((line) => line.split(' ') as [string, string])), held: holds, lifted };
}

/** The whole version of each of these that is installed. */
export async function installedPackages(
  session: NodeSession,
  seen: Seen,
  names: string[],
): Promise<Map<string, string>> {
  const manager = systemOf(seen.machine.os)?.packages;
  const versions = manager ? (await stockOf(session, manager)).versions : [];
  return new Map([...versions].filter(([name]) => names.includes(name)));
}

async function armouredKey(session: NodeSession, { name, keyUrl }: Repository): Promise<string | undefined> {
  if (keyUrl === undefined) return undefined;
  const fetch = sh`${curl(downloaderOf(session), keyUrl, '-')} | base64 --wrap=64`;
  const encoded = await here(session).read(`get the key of the repository ${name}`, fetch);
  const key = Buffer.from(encoded, 'base64');
  if (key.includes('-----BEGIN PGP PUBLIC KEY BLOCK-----')) return key.toString();
  // The three ways in which a public key's packet begins.
  if (![0x98, 0x99, 0xc6].includes(key[0] ?? 0)) {
    throw new NeedsPerson(`${session.host.name}: what the repository ${name} gives as its key is no OpenPGP key.`);
  }
  return `-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n${encoded}-----END PGP PUBLIC KEY BLOCK-----\n`;
}

export async function addRepository(session: NodeSession, seen: Seen, repository: Repository): Promise<void> {
  checkRepository(repository);
  const files = managerOf(session, seen).repositoryFiles?.(repository, await armouredKey(session, repository));
  if (files === undefined) {
    throw new NeedsPerson(`${session.host.name}: Keelson cannot add a repository to ${seen.machine.os.name}.`);
  }
  await here(session).change(`add the repository ${repository.name}`, sh`${files.map(put)}`);
}

function lacking(packages: Package[], { versions }: Stock): Package[] {
  return packages.filter(({ name, version }) => {
    const installed = versions.get(name);
    return installed === undefined || (version !== undefined && !isVersion(installed, version));
  });
}

function described(packages: Package[]): string {
  return packages.map(({ name, version }) => (version ? `${name} ${version}` : name)).join(', ');
}

export async function holdPackages(session: NodeSession, seen: Seen, names: string[], held: boolean): Promise<void> {
  if (names.length === 0) return;
  checkPackages(names.map((name) => ({ name })));
  const manager = managerOf(session, seen);
  const amiss = async (): Promise<string[]> => {
    const stock = await stockOf(session, manager);
    return names.filter((name) => stock.held.includes(name) !== held);
  };
  const due = await amiss();
  if (due.length === 0) return;
  if (!manager.hold) throw new NeedsPerson(`${session.host.name}: ${seen.machine.os.name} cannot hold a package.`);
  const verb = held ? 'hold' : 'release';
  await changePackages(session, seen, `${verb} ${due.join(', ')}`, manager.hold(due, held));
  const left = await amiss();
  if (left.length > 0) throw new Error(`${session.host.name}: could not ${verb} ${left.join(', ')}.`);
}

export interface InstallOptions {
  /** Added only if something has to be installed. */
  repositories?: Repository[];
  /** Fills the package manager's cache, and changes no package. */
  downloadOnly?: boolean;
  /** The packages' own scripts start and restart nothing. */
  leaveServices?: boolean;
}

export async function installPackages(
  session: NodeSession,
  seen: Seen,
  packages: Package[],
  { repositories = [], downloadOnly = false, leaveServices = false }: InstallOptions = {},
): Promise<void> {
  if (packages.length === 0) return;
  checkPackages(packages);
  const manager = managerOf(session, seen);
  const stock = await stockOf(session, manager);
  const due = lacking(packages, stock);
  const inTheWay = due.map(({ name }) => name).filter((name) => stock.held.includes(name));
  // Only apt can download another version of a package that is held.
  const toLift = downloadOnly && manager.format === 'deb' ? [] : inTheWay;
  const lifted = [...new Set([...stock.lifted, ...toLift])];
  const holds = new Map(lifted.map((name) => [name, true]));
  const settleHolds = async (): Promise<void> => {
    for (const held of [true, false]) {
      await holdPackages(
        session,
        seen,
        [...holds.keys()].filter((name) => holds.get(name) === held),
        held,
      );
    }
    if (lifted.length > 0) await here(session).change('note its holds', sh`rm -f ${LIFTED}`);
  };

  if (due.length > 0) {
    for (const repository of repositories) await addRepository(session, seen, repository);
    if (toLift.length > 0) await here(session).change('note its holds', putPrivate(LIFTED, lifted.join('\n')));
    await holdPackages(session, seen, toLift, false);
    try {
      const what = `${downloadOnly ? 'download' : 'install'} ${described(due)}`;
      const offline = leaveServices ? [sh`export SYSTEMD_OFFLINE=1`] : [];
      await changePackages(session, seen, what, sh`${[...offline, manager.install(due, downloadOnly)]}`);
    } catch (error) {
      if (error instanceof JobFailed) await settleHolds();
      throw error;
    }
  }
  if (!downloadOnly) for (const { name, hold } of packages) if (hold !== undefined) holds.set(name, hold);
  await settleHolds();
  if (due.length === 0 || downloadOnly) return;
  // A name without a version may be met by a package that is called something else.
  const left = lacking(due, await stockOf(session, manager)).filter(({ version }) => version !== undefined);
  if (left.length > 0) throw new Error(`${session.host.name}: its package manager did not install ${described(left)}.`);
}

/** For a download that comes before any change. What the package manager could not get refuses the operation. */
export function asRefusal(error: unknown, { host }: NodeSession, remedy: string): unknown {
  if (!(error instanceof JobFailed) || tellsOfFullDisk(error.message)) return error;
  const message = error.message.replace(`${host.name}: c`, 'C');
  return new Refused([{ severity: 'error', host: host.name, message, remedy }]);
}

export async function removePackages(session: NodeSession, seen: Seen, names: string[]): Promise<void> {
  const present = async (): Promise<string[]> => [...(await installedPackages(session, seen, names)).keys()];
  const due = await present();
  if (due.length === 0) return;
  await holdPackages(session, seen, due, false);
  await changePackages(session, seen, `remove ${due.join(', ')}`, managerOf(session, seen).remove(due));
  const left = await present();
  if (left.length > 0) throw new Error(`${session.host.name}: its package manager did not remove ${left.join(', ')}.`);
}
