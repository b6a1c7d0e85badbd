import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runHook } from '../../../activities/host/hooks.ts';
import type { NodeSession } from '../../../activities/session.ts';
import type { Shells } from '../../../activities/ssh/shell.ts';
import { identify } from '../../../workers/embedded/process-identity.ts';
import { aCluster, aHost } from '../../cluster/specs.ts';
import { folderWith } from '../../inventory/ansible/folder.ts';
import { eventually, failure } from '../ssh/fixture.ts';

afterEach(() => vi.unstubAllEnvs());

/** Runs a hook of tasks, on a host that runs nothing, with an Ansible that only prints how it would log in. */
function play({ defaults = {}, leaseLost = false }) {
  const folder = folderWith({
    'tasks.yml': '[]',
    'ansible-playbook':
      '#!/bin/sh\necho "agent $SSH_AUTH_SOCK"\nfor arg; do case $arg in *login.json) cat "${arg#*@}";; esac; done',
  });
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`);
  vi.stubEnv('SSH_AUTH_SOCK', '/the/worker');
  const shells: Shells = {
    exec: async (_login, { source }) => {
      const code = source.includes('lease_token') ? (leaseLost ? 97 : 0) : 1;
      return { code, stdout: '', stderr: '' };
    },
    close: async () => {},
  };
  const host = aHost();
  host.login = { ...host.login, agentSocket: '/the/command', identityFiles: ['/keys/first', '/keys/second'] };
  const origin = { inventory: 'hosts.ini', defaults, directory: join(folder, 'only-where-the-command-ran') };
  const session = {
    shells,
    host,
    cluster: { ...aCluster(), origin },
    lease: { epoch: 1, runId: 'run' },
    signal: new AbortController().signal,
  } as unknown as NodeSession;
  const sha256 = createHash('sha256').update('[]').digest('hex');
  return failure(runHook(session, { event: 'pre_run', kind: 'ansible', path: join(folder, 'tasks.yml'), sha256 }));
}

test("Ansible gets the operation's agent, and a key only if the command named one", async () => {
  const usual = await play({});
  expect(usual).toMatch(/^NeedsPerson: .*did not finish.\nagent \/the\/command\n.*ansible_user/);
  expect(usual).not.toContain('/keys/');
  expect(await play({ defaults: { ansible_private_key_file: '/keys/first' } })).toContain('/keys/first');
});

test('Ansible does not start on a host whose lease is lost', async () => {
  expect(await play({ leaseLost: true })).toMatch(/no longer holds the host's lease/);
});

test('Ansible and its passwords go when the worker is killed', async () => {
  const folder = folderWith({
    'secrets/login.json': '{}',
    'ansible-playbook': '#!/bin/sh\nsleep 600 &\necho $$ $! >pids.new; mv pids.new pids; wait',
  });
  const built = new URL('../../../dist/activities/host/ansible-playbook.js', import.meta.url);
  const code = `import('${built}').then((it) => it.ansiblePlaybook([], { folder: 'secrets', env: process.env }))`;
  const worker = spawn(process.execPath, ['-e', code], { cwd: folder, env: { PATH: `${folder}:${process.env.PATH}` } });
  onTestFinished(() => void worker.kill('SIGKILL'));
  await eventually(() => expect(existsSync(join(folder, 'pids'))).toBe(true));
  const pids = readFileSync(join(folder, 'pids'), 'utf8').split(' ').map(Number);
  expect(pids.filter(identify)).toHaveLength(2);
  worker.kill('SIGKILL');
  await eventually(() => expect([pids.filter(identify), existsSync(join(folder, 'secrets'))]).toEqual([[], false]));
});
