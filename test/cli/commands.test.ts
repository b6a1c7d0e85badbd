import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connectEmbedded, decodedPayloads } from '../../workers/embedded/client.ts';
import { identify } from '../../workers/embedded/process-identity.ts';
import { startProxy } from '../proxy-stand-in.ts';
import { startTemporal } from '../temporal.ts';
import { install, until } from './installation.ts';

let keelson: Awaited<ReturnType<typeof install>>;
beforeAll(async () => void (keelson = await install()));
afterAll(() => keelson.remove());

const EVERY_STEP = ['node1 join', 'node1 prepare', 'node2 join', 'node2 prepare'];

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

describe('with the embedded server', () => {
  test('commands that start together share one server, and each exits as its workflow ended', async () => {
    const [plan, wrongPlan, refused, failed] = await Promise.all([
      keelson.cluster('a').run('plan -i hosts.ini --json'),
      keelson.cluster('b').run('plan -i hosts.ini -e wrong=1'),
      keelson.cluster('c').run('apply -i hosts.ini -e wrong=1 --json'),
      keelson.cluster('d').run('apply -i hosts.ini -e doomed=1'),
    ]);
    expect(plan.code).toBe(0);
    expect(JSON.parse(plan.stdout)).toMatchObject({ hash: 'abc123', changes: [{ host: 'node1' }, { host: 'node2' }] });
    expect(wrongPlan).toMatchObject({ code: 2, stderr: 'error: hosts.ini:3: That is wrong.\n' });
    expect(refused.code).toBe(2);
    expect(JSON.parse(refused.stdout)).toMatchObject({ state: 'refused', problems: [{ line: 3 }] });
    expect(failed).toMatchObject({ code: 1, stderr: 'error: It cannot be done.\n' });
    expect(readFileSync(join(keelson.home, 'logs/worker.log'), 'utf8').match(/"Ready"/g)).toHaveLength(1);
    expect(statSync(keelson.home).mode & 0o777).toBe(0o700);
  });

  test('an operation waits for people, keeps its secrets in files, and is the only one on its cluster', async () => {
    const cluster = keelson.cluster('people');
    const apply = 'apply -i hosts.ini -K -e ansible_password=hunter2 -e http_proxy=http://me:sesame@127.0.0.1:1';
    cluster.put('broken');
    const first = await cluster.run(`${apply} --json`, { input: 'swordfish\r\n' });
    expect(first).toMatchObject({ code: 3, stderr: expect.stringContaining('keelson approve --workflow-id people-') });
    const { workflowId } = JSON.parse(first.stdout);
    const secrets = join(keelson.home, 'embedded/secrets', workflowId);
    const files = readdirSync(secrets).map((name) => join(secrets, name));
    expect(files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
    expect(files.map((file) => readFileSync(file, 'utf8'))).toEqual(expect.arrayContaining(['hunter2', 'swordfish']));

    const [status, other, stale] = await Promise.all([
      cluster.run('status -i hosts.ini'),
      cluster.run('upgrade -i ./hosts.ini --to v1.34.3 --yes'),
      cluster.run('approve -i hosts.ini --plan-hash old'),
    ]);
    expect(status.stdout).toContain(`In flight: applyCluster (${workflowId})`);
    expect(other).toMatchObject({ code: 2, stderr: expect.stringContaining(`applyCluster (workflow ${workflowId}`) });
    expect(stale).toMatchObject({ code: 2, stderr: expect.stringContaining('not the current plan') });

    cluster.put('hosts.ini', '[kube_control_plane]\nnode1 ansible_host=127.0.0.2\n');
    const parked = await cluster.run(`${apply} --yes`, { input: 'swordfish\n' });
    expect(parked.stderr).toContain('Planning again');
    expect(parked).toMatchObject({ code: 3, stdout: expect.stringContaining('The disk is full. Free some space.') });
    expect(parked.stdout).not.toContain('\x1b');
    expect((await cluster.run('skip node2')).code).toBe(0);
    expect(await cluster.run('watch -i hosts.ini')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Skipped.*node2/),
    });
    await until(() => !existsSync(secrets));

    const { client, close } = await connectEmbedded(keelson.home);
    const history = await client.workflow.getHandle(workflowId).fetchHistory();
    const text = (await decodedPayloads(client, history)).join('\n');
    expect(text).toContain('"ansible_password":{"file":');
    expect(text + readFileSync(join(keelson.home, 'logs/worker.log'))).not.toMatch(/hunter2|sesame|swordfish/);
    const keyless = new Client({ connection: client.connection });
    await expect(keyless.workflow.getHandle(workflowId).result()).rejects.toThrow('binary/encrypted');
    const { config } = await client.workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(90 * 86_400);
    await close();
  });

  test('a plan that preflight held up is shown before anyone is asked to approve it', async () => {
    const cluster = keelson.cluster('mended');
    const apply = 'apply -i hosts.ini -e unready=1';
    cluster.put('hold');
    expect(await cluster.run(apply)).toMatchObject({ code: 3, stdout: expect.not.stringContaining('Plan abc123:') });
    const again = cluster.start(apply);
    await until(() => again.seen.stdout.includes('read the hosts and plan: started'));
    cluster.take('hold');
    expect(await again.ended).toMatchObject({ code: 3, stdout: expect.stringContaining('Plan abc123: 2 changes.') });
    expect((await cluster.run(`${apply} --yes`)).code).toBe(0);
  });

  test.each(['--yes', '--yes --detach'])('%s counts when it is added while preflight waits', async (flags) => {
    const cluster = keelson.cluster(`late${flags.replaceAll(' ', '')}`);
    const apply = 'apply -i hosts.ini -e unready=1';
    expect((await cluster.run(apply)).code).toBe(3);
    cluster.put('hold');
    const late = cluster.start(`${apply} ${flags}`);
    await until(() => cluster.journal().includes('all survey'));
    cluster.take('hold');
    expect((await late.ended).code).toBe(0);
    expect((await cluster.run('watch -i hosts.ini')).code).toBe(0);
  });

  test('each --yes approves one plan, even if its command attaches in mid-run', async () => {
    const cluster = keelson.cluster('stages');
    const apply = 'apply -i hosts.ini -e twice=1 --yes';
    cluster.put('hold');
    await cluster.run(`${apply} --detach`);
    await until(() => cluster.journal().length > 0);
    const attached = cluster.start(apply);
    await until(() => attached.seen.stdout.includes('prepare: started'));
    cluster.take('hold');
    expect(await attached.ended).toMatchObject({ code: 3, stdout: expect.stringContaining('--plan-hash def456') });
    expect((await cluster.run(apply)).code).toBe(0);
  });

  test('a hook that is edited before approval is planned again, and an approval tells of a pause', async () => {
    const cluster = keelson.cluster('hooked');
    mkdirSync(cluster.path('kubeadm.pre_run.d'));
    await cluster.run('apply -i hosts.ini');
    cluster.put('kubeadm.pre_run.d/check', '#!/bin/sh\n');
    expect((await cluster.run('apply -i hosts.ini')).stderr).toMatch(/was edited.*Planning again/);
    await cluster.run('pause -i hosts.ini');
    expect((await cluster.run('approve -i hosts.ini')).stdout).toMatch(/Approved by .* is still paused/);
    await cluster.run('resume -i hosts.ini');
    expect((await cluster.run('watch -i hosts.ini')).code).toBe(0);
  });

  test('a new agent, or an edit during a pause, reaches an operation that has no plan yet', async () => {
    const cluster = keelson.cluster('agent');
    const apply = 'apply -i hosts.ini -e unready=1';
    const env = { SSH_AUTH_SOCK: cluster.path('agent.sock') };
    await cluster.run(apply);
    expect((await cluster.run(apply, { env })).stderr).toMatch(/SSH agent changed.*Planning again/);
    await cluster.run('pause -i hosts.ini');
    cluster.put('hosts.ini', '[kube_control_plane]\nnode1 ansible_host=127.0.0.2\n');
    expect((await cluster.run(apply, { env })).stderr).toMatch(/inventory was edited.*Planning again/);
    expect((await cluster.run(`${apply} --yes`, { env })).code).toBe(0);
  });

  test("a steering command lends its agent once the operation's own has gone, and no sooner", async () => {
    const cluster = keelson.cluster('logins');
    const login = (name: string) => ({ env: { SSH_AUTH_SOCK: cluster.path(name) } });
    cluster.put('monday');
    const { workflowId } = JSON.parse((await cluster.run('apply -i hosts.ini --json', login('monday'))).stdout);
    const agent = () => readlinkSync(join(keelson.home, 'embedded/secrets', workflowId, 'agent'));
    await cluster.run('pause -i hosts.ini', login('tuesday'));
    expect(agent()).toBe(cluster.path('monday'));
    cluster.take('monday');
    await cluster.run('resume -i hosts.ini', login('tuesday'));
    expect(agent()).toBe(cluster.path('tuesday'));
    await cluster.run('cancel -i hosts.ini');
    expect((await cluster.run('watch -i hosts.ini')).code).toBe(1);
  });

  test("running it twice does not get --yes past the worker's policy, and no proxy is in the way", async () => {
    const proxy = await startProxy();
    const cluster = keelson.cluster('policy', { KEELSON_AUTO_APPROVE: 'none', https_proxy: `http://${proxy.address}` });
    expect((await cluster.run('apply -i hosts.ini --yes')).code).toBe(3);
    expect((await cluster.run('apply -i hosts.ini --yes')).code).toBe(3);
    expect([cluster.journal(), proxy.requests]).toEqual([[], []]);
    await cluster.run('cancel -i hosts.ini');
    expect((await cluster.run('watch -i hosts.ini')).code).toBe(1);
  });

  test("a worker's setting may name a file in the command's folder", async () => {
    const cluster = keelson.cluster('signed', { KEELSON_APPROVERS: 'ops', KEELSON_APPROVER_KEYS: 'signers' });
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', cluster.path('key')]);
    cluster.put('signers', `ops ${readFileSync(cluster.path('key.pub'), 'utf8')}`);
    expect((await cluster.run('apply -i hosts.ini')).code).toBe(3);
    expect(await cluster.run('approve -i hosts.ini --by ops --sign-with key')).toMatchObject({ code: 0 });
    expect((await cluster.run('watch -i hosts.ini')).code).toBe(0);
  });

  test('Ctrl-C pauses, a busy worker with other settings is not used in silence, and the same command goes on', async () => {
    const cluster = keelson.cluster('interrupted');
    cluster.put('hold');
    const apply = cluster.start('apply -i hosts.ini --yes');
    await until(() => cluster.journal().length === 2);
    apply.child.kill('SIGINT');
    expect(await apply.ended).toMatchObject({
      code: 130,
      stderr: expect.stringContaining('run the same command again'),
    });
    cluster.take('hold');

    const env = { KEELSON_APPROVALS_REQUIRED: '2', TERM_SESSION: 'another' };
    const second = await keelson.cluster('second').run('apply -i hosts.ini --yes', { env });
    expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining('in: KEELSON_APPROVALS_REQUIRED.') });
    const third = keelson.cluster('third');
    third.put('vars.yml', `kube_version: "{{ lookup('env', 'RELEASE') }}"`);
    const looksUp = await third.run('apply -i hosts.ini -e @vars.yml --yes', {
      env: { RELEASE: '1.34.3', OTHER: '1' },
    });
    expect(looksUp).toMatchObject({ code: 2, stderr: expect.stringContaining('in: RELEASE.') });
    expect(cluster.journal()).toEqual(['node1 prepare', 'node2 prepare']);

    cluster.put('hosts.ini', '[kube_control_plane]\nnode1 ansible_host=127.0.0.2\n');
    expect(await cluster.run('apply -i hosts.ini')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('warning: The inventory was edited since'),
      stdout: expect.stringMatching(/^\[\d+:\d\d\] node2: join: done$/m),
    });
    expect(cluster.journal()).toEqual(EVERY_STEP);
  });

  test('after kill -9, reading resumes nothing, and the same command finishes the work', async () => {
    const cluster = keelson.cluster('crashed');
    cluster.put('hold');
    const apply = cluster.start('apply -i hosts.ini --yes');
    await until(() => cluster.journal().length === 2);
    const killed = keelson.daemon()!;
    process.kill(killed.pid, 'SIGKILL');
    expect(await apply.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('run the same command again') });
    cluster.take('hold');

    cluster.put('admin.conf', 'kind: Config\n');
    const env = { COLOUR: 'red' };
    expect(await cluster.run('kubeconfig -i hosts.ini', { env })).toMatchObject({ code: 0, stdout: 'kind: Config\n' });
    expect(identify(killed.serverPid)).toBeUndefined();
    expect(await cluster.run('watch', { env })).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('interrupted'),
    });
    expect(cluster.journal()).toHaveLength(2);

    // The idle worker is replaced, because it has another environment than this command.
    const idle = keelson.daemon()!;
    expect((await cluster.run('apply -i hosts.ini --yes')).code).toBe(0);
    expect(identify(idle.pid)).toBeUndefined();
    expect(cluster.journal()).toEqual(EVERY_STEP);
  });

  test('the daemon ends with its server, and by itself when idle', async () => {
    const before = keelson.daemon()!;
    process.kill(before.serverPid, 'SIGKILL');
    const env = { COLOUR: 'blue', KEELSON_IDLE_SECONDS: '1' };
    await until(() => !identify(before.pid));
    const plan = keelson.cluster('idle').start('plan -i hosts.ini', { env });
    await until(() => keelson.daemon());
    const { pid, serverPid } = keelson.daemon()!;
    expect(await plan.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('the colour blue') });
    await until(() => !identify(pid) && !identify(serverPid));
    expect(keelson.daemon()).toBeUndefined();
  });
});

test('keelson serve takes plain input, is used by commands, and stops when its terminal closes', async () => {
  const cluster = keelson.cluster('served');
  const serve = cluster.start(`serve --port ${await freePort()} --ui-port ${await freePort()}`);
  await until(() => serve.seen.stdout.includes('every local user can drive it'));
  const { client, close } = await connectEmbedded(keelson.home);
  const input = { inventory: 'hosts.ini', vars: [], directory: cluster.path('') };
  const handle = await new Client({ connection: client.connection }).workflow.start('applyCluster', {
    taskQueue: 'keelson',
    workflowId: 'by-hand',
    args: [input],
  });
  await until(async () => (await handle.query<{ state: string }>('status')).state === 'awaiting-approval');
  expect((await cluster.run('approve --workflow-id by-hand')).code).toBe(0);
  await handle.result();
  expect(cluster.journal()).toEqual(EVERY_STEP);
  await client.workflow.execute('planCluster', { taskQueue: 'keelson', workflowId: 'errand', args: [input] });
  expect(await cluster.run('watch -w errand')).toMatchObject({ code: 2, stderr: expect.stringContaining('answers') });
  await close();
  const { serverPid } = keelson.daemon()!;
  serve.child.kill('SIGHUP');
  expect((await serve.ended).code).toBe(0);
  expect(identify(serverPid)).toBeUndefined();
});

test('with TEMPORAL_ADDRESS, a command says that no worker polls, and goes on when one does', async () => {
  const temporal = await startTemporal();
  try {
    const proxy = await startProxy();
    const https_proxy = `http://${proxy.address}`;
    const cluster = keelson.cluster('remote', { TEMPORAL_ADDRESS: temporal.address, https_proxy });
    const misspelt = await cluster.run('worker', { env: { KEELSON_APPROVER: 'ops' } });
    expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining('KEELSON_APPROVERS') });
    const literal = await cluster.run('apply -i hosts.ini -k -e ansible_password=hunter2');
    expect(literal).toMatchObject({ code: 2, stderr: expect.stringMatching(/-k works only.*\n.*ansible_password/) });
    expect(literal.stderr).not.toContain('hunter2');

    const upgrade = cluster.start('upgrade -i hosts.ini --detach');
    await until(() => upgrade.seen.stderr.includes('No worker polls'));
    const worker = cluster.start('worker');
    expect((await upgrade.ended).code).toBe(0);
    expect((await cluster.run('cancel -i hosts.ini')).code).toBe(0);
    const watched = await cluster.run('watch -i hosts.ini --json');
    expect([watched.code, JSON.parse(watched.stdout).state]).toEqual([1, 'cancelled']);

    worker.child.kill('SIGTERM');
    const { code, stderr } = await worker.ended;
    expect(code).toBe(0);
    expect(
      stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).level),
    ).toContain('INFO');
    expect([keelson.daemon(), proxy.requests]).toEqual([undefined, []]);
  } finally {
    await temporal.teardown();
  }
});
