import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { access, mkdir, mkdtemp, rename, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { proxiedAccess, proxySettings } from '../../activities/http-proxy.ts';

/** The release of Temporal's CLI that Keelson fetches. It holds server 1.31. */
export const TEMPORAL_VERSION = '1.7.0';

const RELEASES = 'https://github.com/temporalio/cli/releases/download';
const FETCH_TIMEOUT_MS = 5 * 60_000;
const run = promisify(execFile);

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}

async function onPath(name: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  for (const folder of (env.PATH ?? '').split(delimiter).filter(Boolean)) {
    if (await isProgram(join(folder, name))) return resolve(folder, name);
  }
  return undefined;
}

function cachePath(env: NodeJS.ProcessEnv): string {
  return resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson', `temporal-${TEMPORAL_VERSION}`);
}

async function download(url: string, env: NodeJS.ProcessEnv): Promise<Buffer> {
  const get = (await proxiedAccess(proxySettings(env)))?.fetch ?? fetch;
  const response = await get(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${new URL(url).pathname} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function fromRelease(scratch: string, env: NodeJS.ProcessEnv): Promise<string> {
  const mirror = env.KEELSON_TEMPORAL_MIRROR || RELEASES;
  if (mirror === 'none') throw new Error('KEELSON_TEMPORAL_MIRROR is "none"');
  const release = `${mirror.replace(/\/$/, '')}/v${TEMPORAL_VERSION}`;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const name = `temporal_cli_${TEMPORAL_VERSION}_${process.platform}_${arch}.tar.gz`;

  const checksums = (await download(`${release}/checksums.txt`, env)).toString().split('\n');
  const expected = checksums.map((line) => line.trim().split(/\s+/)).find(([, file]) => file === name)?.[0];
  if (expected === undefined) throw new Error(`checksums.txt does not list ${name}`);
  const archive = await download(`${release}/${name}`, env);
  const actual = createHash('sha256').update(archive).digest('hex');
  if (actual !== expected) throw new Error(`${name} has checksum ${actual}, and should have ${expected}`);

  await writeFile(join(scratch, name), archive);
  await run('tar', ['-xzf', name, 'temporal'], { cwd: scratch });
  return join(scratch, 'temporal');
}

async function fromCondaForge(scratch: string, env: NodeJS.ProcessEnv): Promise<string> {
  const micromamba = await onPath('micromamba', env);
  if (micromamba === undefined) throw new Error('micromamba is not on the PATH');
  const prefix = join(scratch, 'conda');
  const wanted = `temporalio-cli=${TEMPORAL_VERSION}`;
  await run(micromamba, ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', wanted], {
    env,
    timeout: FETCH_TIMEOUT_MS,
  });
  return join(prefix, 'bin', 'temporal');
}

/** Temporal's CLI if this machine already has it. Uses no network. */
export async function installedTemporal(env: NodeJS.ProcessEnv = process.env): Promise<string | undefined> {
  const named = env.KEELSON_TEMPORAL_BIN;
  if (named) {
    if (await isProgram(named)) return resolve(named);
    throw new Error(`KEELSON_TEMPORAL_BIN names ${named}, which is not an executable file. Correct it or unset it.`);
  }
  return (await onPath('temporal', env)) ?? ((await isProgram(cachePath(env))) ? cachePath(env) : undefined);
}

/** The path of Temporal's CLI, which is fetched into the cache if need be. */
export async function findTemporal(env: NodeJS.ProcessEnv = process.env): Promise<string> {
  const installed = await installedTemporal(env);
  if (installed !== undefined) return installed;

  const cached = cachePath(env);
  await mkdir(dirname(cached), { recursive: true });
  const scratch = await mkdtemp(`${cached}.part-`);
  const failures: string[] = [];
  try {
    for (const [source, get] of Object.entries({
      'the official release': fromRelease,
      'conda-forge': fromCondaForge,
    })) {
      try {
        await rename(await get(scratch, env), cached);
        return cached;
      } catch (error) {
        const { message, cause } = error as Error;
        failures.push(`  ${source}: ${message.trim()}${cause instanceof Error ? ` (${cause.message})` : ''}`);
      }
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
  throw new Error(
    [
      `Keelson needs Temporal's CLI ${TEMPORAL_VERSION} for its embedded server, and could not fetch it.`,
      ...failures,
      'Install it (https://docs.temporal.io/cli) as `temporal` on the PATH, name it in KEELSON_TEMPORAL_BIN,',
      'or set TEMPORAL_ADDRESS to use a server that you already have.',
    ].join('\n'),
  );
}
