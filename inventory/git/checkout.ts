/** A repository's files at one commit, in a folder that appears whole or not at all and is never changed. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { GitSource } from '../../cluster/request.ts';
import { codeOf } from '../ansible/files.ts';
import { checkoutsFolder } from '../disk.ts';
import { git, GitFailed } from './run.ts';
import { COMMIT } from './source.ts';

const UNUSED_MS = 2 * 86_400_000;
const EVERY_REF = ['refs/heads/*', 'refs/tags/*'];
const LASTING =
  /Authentication failed|could not read (Username|Password)|Permission denied|Host key verification|not found|does not appear to be a git|dubious ownership|error: (30|40)[0-7]/i;

const underWay = new Map<string, Promise<void>>();

/** A remote that is away for a moment is tried again, as a host is. */
function unreadable(url: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof GitFailed)) throw error;
    const message = `Could not read ${url}: ${error.message}`;
    throw LASTING.test(error.message)
      ? new NeedsPerson(`${message} Check the URL and the worker's credentials.`)
      : new Error(message);
  };
}

async function shelf(): Promise<string> {
  const folder = checkoutsFolder();
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new NeedsPerson(`The worker cannot make ${folder} (${codeOf(error)}). Set XDG_CACHE_HOME for it.`);
  });
  return folder;
}

/** What the source's `ref` stands for now. */
export async function commitOf({ git: url, ref }: GitSource): Promise<string> {
  if (ref && COMMIT.test(ref.toLowerCase())) return ref.toLowerCase();
  const wanted = ref || 'HEAD';
  const names = /^(HEAD$|refs\/)/.test(wanted) ? [wanted] : [`refs/heads/${wanted}`, `refs/tags/${wanted}`];
  const patterns = names.flatMap((name) => [name, `${name}^{}`]);
  const listing = await git(await shelf(), 'ls-remote', '--', url, ...patterns).catch(unreadable(url));
  const ids = new Map(listing.split('\n').map((line) => line.split('\t').reverse() as [string, string]));
  // The second form is the commit that an annotated tag points at.
  const [commit, ...others] = new Set(names.flatMap((name) => ids.get(`${name}^{}`) ?? ids.get(name) ?? []));
  if (commit === undefined) {
    const hint = /^[\da-f]{4,}$/.test(wanted) ? " A commit's id must be given whole." : '';
    throw new Refused(`${url} has no ${ref ? `branch or tag ${ref}` : 'default branch'}.${hint}`);
  }
  if (others.length > 0) throw new Refused(`${url} has a branch and a tag ${ref}. Name ${names.join(' or ')}.`);
  if (!COMMIT.test(commit)) throw new Refused(`${url} names its commits by SHA-256, which Keelson cannot read.`);
  return commit;
}

async function fetchCommit(repository: string, url: string, commit: string, branches?: string[]): Promise<void> {
  const fetch = (...args: string[]): Promise<string> => git(repository, 'fetch', '--quiet', '--no-tags', ...args);
  // Not every server gives out a commit by its id. Some give out those of strangers' forks too.
  if (branches === undefined && (await fetch('--depth=1', '--', url, commit).then(() => true, isGitFailure))) return;
  const refs = branches?.length ? branches.map((branch) => `refs/heads/${branch}`) : EVERY_REF;
  await fetch('--', url, ...refs.map((ref) => `${ref}:${ref.replace('refs/', 'refs/fetched/')}`)).catch(
    unreadable(url),
  );
  if (await git(repository, 'for-each-ref', '--count=1', `--contains=${commit}`).catch(isGitFailure)) return;
  const where = branches?.length
    ? `${branches.join(' or ')}, which is all that this worker reads of`
    : 'a branch or tag of';
  throw new NeedsPerson(`The commit ${commit} is not on ${where} ${url}. Push it there, or cancel.`);
}

function isGitFailure(error: unknown): false {
  if (error instanceof GitFailed) return false;
  throw error;
}

async function sweep(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const found = await stat(join(folder, name)).catch(() => undefined);
    if (found === undefined || Date.now() - found.mtimeMs < UNUSED_MS) continue;
    // Renamed first, so that a crash leaves no half of a checkout under its name.
    const doomed = join(folder, `.old-${name.slice(-60)}`);
    await rename(join(folder, name), doomed)
      .then(() => rm(doomed, { recursive: true, force: true }))
      .catch(() => undefined);
  }
}

async function make(target: string, url: string, commit: string, branches?: string[]): Promise<void> {
  const folder = await shelf();
  await sweep(folder);
  const draft = await mkdtemp(join(folder, '.draft-'));
  try {
    const [repository, files] = [join(draft, 'repository'), join(draft, 'files')];
    await mkdir(files);
    await git(draft, 'init', '--quiet', '--bare', '--template=', repository);
    await fetchCommit(repository, url, commit, branches);
    await git(repository, `--work-tree=${files}`, '--git-dir=.', 'read-tree', '--reset', '-u', `${commit}^{commit}`);
    // Another process may have been quicker.
    await rename(files, target).catch((error: unknown) => (existsSync(target) ? undefined : Promise.reject(error)));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** With `branches`, the commit must be on one of them; with an empty list, on any branch or tag. */
export async function checkout(url: string, commit: string, branches?: string[]): Promise<string> {
  const terms = createHash('sha256')
    .update(JSON.stringify([url, branches]))
    .digest('hex');
  const target = join(await shelf(), `${terms.slice(0, 16)}-${commit}`);
  if (!existsSync(target)) {
    if (!underWay.has(target)) {
      underWay.set(
        target,
        make(target, url, commit, branches).finally(() => underWay.delete(target)),
      );
    }
    await underWay.get(target);
  }
  await utimes(target, new Date(), new Date());
  return target;
}
