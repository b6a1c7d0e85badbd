/** The worker's own `git`, which never asks a question and has no credential among its arguments. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { Refused } from '../../cluster/problem.ts';
import { codeOf } from '../ansible/files.ts';

const TIME_LIMIT_MS = 300_000;
/** Set inside a git hook, and they would send every command to the user's own repository. */
const OF_ANOTHER_REPOSITORY =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|COMMON_DIR|NAMESPACE|PREFIX)$/;

/** git ran and failed. The message is the end of what it said. */
export class GitFailed extends Error {}

function credentialLines({
  KEELSON_GIT_CREDENTIALS: text,
  KEELSON_GIT_CREDENTIALS_FILE: file,
}: NodeJS.ProcessEnv): string[] {
  if (text && file) throw new Refused('Both KEELSON_GIT_CREDENTIALS and its _FILE are set. Keep one.');
  try {
    return (file ? readFileSync(file, 'utf8') : (text ?? '')).split(/\s+/).filter(Boolean);
  } catch (error) {
    throw new Refused(`The file that KEELSON_GIT_CREDENTIALS_FILE names cannot be read (${codeOf(error)}).`);
  }
}

/** Each is for URLs that start as its own does, so a remote that somebody else names gets none of them. */
function credentialSettings(env: NodeJS.ProcessEnv): [string, string][] {
  return credentialLines(env).flatMap((line, index): [string, string][] => {
    try {
      const { protocol, username, password, origin, pathname } = new URL(line);
      if (!/^https?:$/.test(protocol) || !username) throw new TypeError();
      const login = Buffer.from(`${decodeURIComponent(username)}:${decodeURIComponent(password)}`).toString('base64');
      return [
        [`http.${origin}${pathname}.extraHeader`, `Authorization: Basic ${login}`],
        // After a redirect, git would send the header to the new host.
        [`http.${origin}${pathname}.followRedirects`, 'false'],
      ];
    } catch {
      throw new Refused(`Entry ${index + 1} of KEELSON_GIT_CREDENTIALS is not https://USER:TOKEN@HOST.`);
    }
  });
}

function environment(remote: boolean): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !OF_ANOTHER_REPOSITORY.test(name)));
  const settings = [['core.hooksPath', '/dev/null'], ['gc.auto', '0'], ...(remote ? credentialSettings(env) : [])];
  // A user's settings may be the way to a remote, but their filters and line endings would change the files.
  if (!remote) Object.assign(env, { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_COUNT: '0' });
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of settings) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return {
    ...env,
    GIT_CONFIG_COUNT: String(count),
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file',
    GIT_TERMINAL_PROMPT: '0',
    LC_ALL: 'C',
  };
}

export async function git(folder: string, ...args: [string, ...string[]]): Promise<string> {
  const env = environment(args[0] === 'fetch' || args[0] === 'ls-remote');
  try {
    const options = { cwd: folder, env, timeout: TIME_LIMIT_MS, maxBuffer: 64 * 2 ** 20 };
    const running = promisify(execFile)('git', args, options);
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    const { killed, stderr = '' } = error as { killed?: boolean; stderr?: string };
    if (codeOf(error) === 'ENOENT') throw new Refused('An inventory in a repository needs `git` on the PATH.');
    const said = stderr.replace(/\p{Cc}+/gu, ' ').trim();
    throw new GitFailed(killed ? 'It took more than five minutes.' : said.slice(-400));
  }
}
