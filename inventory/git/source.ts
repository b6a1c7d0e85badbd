/** What may name a repository, a revision and a place in it. All three reach git's command line and a history. */
import { posix } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import type { GitSource } from '../../cluster/request.ts';

const PREFIX = 'git+';
const WITH_SCHEME =
  /^(https?|ssh|git):\/\/([\w.~-]+@)?(\w[\w.-]*|\[[\da-f:.]+\])(:\d+)?\/[^\s#?]+$|^file:\/\/\/[^#?]+$/i;
const LIKE_SCP = /^(\w[\w.~-]*@)?\w[\w.-]*:(?![:-]|\/\/)[^\s#?@]+$/;
const LOCAL = /^\/[^#]+$/;
/** A token often stands alone before the `@`, so over HTTP even a user's name is refused. */
const CREDENTIALS = /^https?:\/\/[^/]*@|^\w+:\/\/[^/@]*:[^@]*@|\?/i;
const REF = /^(?!-)(?!.*(\.\.|@\{))[^\s~^:?*[\\]+$/;

export const COMMIT = /^[\da-f]{40}$/;

function checkRemote(url: string): void {
  if (CREDENTIALS.test(url)) {
    throw new Refused(
      "A repository's URL may hold no credentials, since it is kept in the operation's history. " +
        "Give them to the worker, in KEELSON_GIT_CREDENTIALS or in git's own configuration.",
    );
  }
  if (/\p{Cc}/u.test(url) || ![WITH_SCHEME, LIKE_SCP, LOCAL].some((form) => form.test(url))) {
    throw new Refused('A repository is https://HOST/PATH, ssh://HOST/PATH, USER@HOST:PATH or an absolute path.');
  }
}

export function checkSource({ git, ref, path }: GitSource): void {
  checkRemote(git);
  if (ref && (!REF.test(ref) || /\p{Cc}/u.test(ref))) {
    throw new Refused(`${JSON.stringify(ref)} is not the name of a branch or a tag, nor a commit's id.`);
  }
  if (path && /^(\/|\.\.(\/|$))/.test(posix.normalize(path))) {
    throw new Refused(`${JSON.stringify(path)} leads out of ${git}. Give a path from the repository's root.`);
  }
}

/** `git+URL[#REF][:PATH]`, as in `git+https://example.com/ops.git#main:prod`. Undefined for any other text. */
export function parseGitSource(text: string): GitSource | undefined {
  if (!text.startsWith(PREFIX)) return undefined;
  const [, git = '', ref, path] = /^([^#]*)(?:#([^:]*)(?::(.*))?)?$/s.exec(text.slice(PREFIX.length)) ?? [];
  const source = { git, ...(ref && { ref }), ...(path && { path }) };
  checkSource(source);
  return source;
}

/** The same for the ways in which people write one remote. */
export function plainRemote(url: string): string {
  return url.replace(/\/+$/, '').replace(/\.git$/, '');
}

/** Names a revision of a repository among a request's `commits`. */
export function revisionOf({ git, ref }: GitSource): string {
  return `${git}#${ref ?? ''}`;
}
