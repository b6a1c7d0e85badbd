import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { expect, vi } from 'vitest';
import { readJson, recordPath, type DaemonRecord } from '../../workers/embedded/home.ts';
import { identify } from '../../workers/embedded/process-identity.ts';
import { temporalBinary } from '../temporal.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export const until = (check: () => unknown) =>
  vi.waitFor(async () => expect(await check()).toBeTruthy(), { timeout: 40_000, interval: 25 });

/** A copy of the build in which the runbooks and hosts are the fixtures'. All else is what users run. */
export async function install() {
  const root = mkdtempSync(join(tmpdir(), 'keelson-'));
  cpSync(here('../../dist'), join(root, 'dist'), { recursive: true, filter: (path) => !path.endsWith('.d.ts') });
  cpSync(here('../../package.json'), join(root, 'package.json'));
  cpSync(here('fixtures/activities.js'), join(root, 'dist/activities/index.js'));
  symlinkSync(here('../../node_modules'), join(root, 'node_modules'));
  execFileSync(process.execPath, [join(root, 'dist/workers/embedded/build-daemon.js')]);
  const workflowsPath = here('fixtures/workflows.ts');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  writeFileSync(join(root, 'dist/workflow-bundle.js'), code);

  const home = join(root, 'home');
  const base = { PATH: process.env.PATH, HOME: root, KEELSON_HOME: home, KEELSON_TEMPORAL_BIN: await temporalBinary() };
  const children: ReturnType<typeof spawn>[] = [];
  const daemon = () => readJson<DaemonRecord>(recordPath(home));

  /** A folder with an inventory, and the means to run commands in it. */
  function cluster(name: string, shared: NodeJS.ProcessEnv = {}) {
    const folder = join(root, name);
    const path = (file: string) => join(folder, file);
    mkdirSync(folder);
    writeFileSync(path('journal'), '');
    writeFileSync(path('hosts.ini'), '[kube_control_plane]\nnode1 ansible_host=127.0.0.1\n');

    function start(line: string, { env = {}, input = '' } = {}) {
      const args = [join(root, 'dist/cli/main.js'), ...line.split(' ')];
      const child = spawn(process.execPath, args, { cwd: folder, env: { ...base, ...shared, ...env } });
      children.push(child);
      child.stdin.end(input);
      const seen = { stdout: '', stderr: '' };
      child.stdout.on('data', (data) => (seen.stdout += data));
      child.stderr.on('data', (data) => (seen.stderr += data));
      return { child, seen, ended: once(child, 'close').then(([code]) => ({ code, ...seen })) };
    }

    return {
      path,
      start,
      run: (...args: Parameters<typeof start>) => start(...args).ended,
      put: (file: string, content = '') => writeFileSync(path(file), content),
      take: (file: string) => rmSync(path(file)),
      // An activity may run twice, so each step counts once.
      journal: () => [...new Set(readFileSync(path('journal'), 'utf8').split('\n'))].filter(Boolean).sort(),
    };
  }

  async function remove() {
    for (const child of children) child.kill('SIGKILL');
    const record = daemon();
    const pids = record === undefined ? [] : [record.pid, record.serverPid];
    for (const pid of pids) if (identify(pid)) process.kill(pid, 'SIGKILL');
    await until(() => pids.every((pid) => !identify(pid)));
    rmSync(root, { recursive: true });
  }

  return { root, home, daemon, cluster, remove };
}
