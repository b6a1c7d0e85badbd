// Two workers of a shared service, over mTLS and with encrypted payloads. Each test goes on from the one before.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connectClient } from '../../workers/connect.ts';
import { decodedPayloads } from '../../workers/embedded/client.ts';
import { temporalSetup } from '../../workers/setup.ts';
import { newKey, startService, type Service } from '../service.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { expectNoSecrets, jobStarts, keyMaterial, nodes, runs } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const [payloadKey, sudoPassword] = [newKey(), randomBytes(12).toString('hex')];
const workers: Awaited<ReturnType<typeof startWorker>>[] = [];
let service: Service;
let slack: SlackStandIn;
let keelson: Keelson;
let inventory: string;

async function startWorker() {
  const { KEELSON_SLACK_LISTEN, KEELSON_SLACK_SIGNING_SECRET, ...posting } = slack.env;
  const env = { ...process.env, ...keelson.env, ...posting, SUDO_WORD: sudoPassword, KEELSON_MONITOR_LISTEN: '0' };
  const child = spawn(process.execPath, [MAIN, 'worker'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const lines: string[] = [];
  createInterface(child.stderr).on('line', (line) => lines.push(line));
  const log = () => lines.map((line) => JSON.parse(line));
  const { address } = await until('a worker to listen', () => log().find((entry) => entry.address));
  await until('a worker to be ready', async () => (await fetch(`${address}/readyz`)).ok);
  const metrics = async () => (await fetch(`${address}/metrics`)).text();
  return { child, log, metrics, ended: once(child, 'exit') };
}

const alive = () => workers.filter(({ child }) => child.exitCode === null && child.signalCode === null);

function workerOn(step: RegExp) {
  const began = (entry) => entry.message === 'Activity started' && entry.host === 'node1' && step.test(entry.step);
  return until(`a worker to begin ${step}`, () => alive().find(({ log }) => log().some(began)), 300);
}

beforeAll(async () => {
  [service, slack] = await Promise.all([startService(), SlackStandIn.start(), lab.reset(2)]);
  const keys = service.write('payload-keys', payloadKey);
  keelson = new Keelson({ ...service.mtls, KEELSON_PAYLOAD_KEYS_FILE: keys, KEELSON_TASK_QUEUE: 'site-a' });
  const vars = { ansible_become_password: "{{ lookup('env', 'SUDO_WORD') }}" };
  inventory = lab.inventory({ controlPlanes: [1], workers: [2], vars });
  workers.push(...(await Promise.all([startWorker(), startWorker()])));
});

afterAll(async () => {
  for (const { child } of alive()) child.kill('SIGKILL');
  await Promise.all([keelson.stop(), slack.stop(), service.stop()]);
});

test('doctor finds all in order, then a host without sudo, and the server refuses a client without a certificate', async () => {
  const { stdout } = await keelson.succeed('doctor', '-i', inventory);
  expect
    .soft(stdout)
    .toMatch(/ok +server .*mTLS, payloads encrypted[^]*ok +slack[^]*ok +ssh +node1, node2[^]*ok +sudo +node1, node2/);

  await lab.on(2, 'chmod u-s /usr/bin/sudo');
  const broken = await keelson.run('doctor', '-i', inventory);
  await lab.on(2, 'chmod u+s /usr/bin/sudo');
  expect
    .soft([broken.code, broken.stdout])
    .toEqual([1, expect.stringMatching(/ok +ssh +node1, node2[^]*failed +sudo +node2/)]);

  const stranger = new Keelson(service.tls);
  expect(await stranger.run('doctor')).toMatchObject({ code: 1, stdout: expect.stringMatching(/^failed +server/) });
  await stranger.stop();
});

test('an upgrade goes on when one worker is restarted, and when one is killed for good', async () => {
  await keelson.succeed('apply', '--yes', '-i', inventory);
  const hooks = join(inventory, 'kubeadm.pre_cp_upgrade.d');
  mkdirSync(hooks);
  const hook = `#!/bin/sh\necho once >>/root/hook-runs; echo "sudo wants ${sudoPassword}"; until [ -e /root/go ]; do sleep 0.2; done\n`;
  writeFileSync(join(hooks, 'wait'), hook, { mode: 0o755 });
  const upgrade = keelson.start('upgrade', '--yes', '--json', '--to', '1.34.3', '-i', inventory);

  const restarted = await workerOn(/hook wait/);
  await until('the hook to run', () => lab.on(1, 'cat /root/hook-runs'));
  expect
    .soft((await keelson.succeed('logs', 'node1', '-i', inventory)).stdout)
    .toMatch(/Still running:\n.*\n +sudo wants \(hidden\)/);
  restarted.child.kill('SIGTERM');
  expect(await restarted.ended).toEqual([0, null]);
  expect.soft(await (await workerOn(/hook wait/)).metrics()).toMatch(/^keelson_hand_overs_total 1$/m);
  workers.push(await startWorker());
  await lab.on(1, 'touch /root/go');

  const victim = await workerOn(/run kubeadm upgrade/);
  await until('kubeadm to run', () => runs(1, 'upgrade apply'));
  victim.child.kill('SIGKILL');
  const { code, output } = await upgrade.ended;
  expect(code, output).toBe(0);
  expect(alive()).toHaveLength(1);
  const sound = { ready: true, cordoned: false, kubelet: 'v1.34.3' };
  expect(await nodes()).toMatchObject({ node1: sound, node2: sound });
  expect([await lab.on(1, 'cat /root/hook-runs'), await jobStarts(1, 'kubeadm-upgrade')]).toEqual(['once\n', 1]);
});

test("logs gives each step's output, and a drain's although it ran elsewhere", async () => {
  const { stdout } = await keelson.succeed('logs', 'node1', '-i', inventory);
  expect
    .soft(stdout)
    .toMatch(/hook wait: done[^]*sudo wants \(hidden\)[^]*run kubeadm upgrade: done \(attempt 2[^]*SUCCESS/);
  const drain = await keelson.succeed('logs', 'node2', '--step', 'drain', '-i', inventory);
  expect.soft(drain.stdout).toMatch(/drain: done \(through node1[^]*node\/node2 drained/);
  expect.soft((await keelson.run('logs', 'node9', '-i', inventory)).code).toBe(2);
});

test('a schedule reports drift to Slack, and the metrics tell of it all', async () => {
  const recipient = await identityToRecipient(await generateIdentity());
  await keelson.succeed('backup', '-i', inventory, '--store', join(keelson.home, 'backups'), '--recipient', recipient);
  const current = ['-i', inventory, '-e', 'kube_version=1.34.3'];
  expect.soft((await keelson.succeed('drift', ...current)).stdout).toContain('matches its inventory');
  await lab.on(2, "echo '# by hand' >>/etc/containerd/config.toml");
  await keelson.succeed('drift', ...current, '--schedule', '*:*:0/10');
  await until('a report', () => slack.messages.find(({ text, body }) => /drifted/.test(text) && /node2/.test(body)));
  await keelson.succeed('drift', ...current, '--unschedule');

  const [{ metrics }] = alive();
  await until('the drift in the metrics', async () => /^keelson_drift_changes{.*} [1-9]/m.test(await metrics()));
  const text = await metrics();
  expect.soft(text).toMatch(/^keelson_operations_total{operation="upgradeCluster",outcome="done"} 1$/m);
  expect.soft(text).toMatch(/^keelson_retries_total{step="run kubeadm upgrade"} 1$/m);
  expect.soft(text).toMatch(/^keelson_step_duration_seconds_count{step="drain",outcome="done"} [1-9]/m);
  expect.soft(text).toMatch(/^keelson_certificate_days_left{cluster=".*"} 36\d/m);
  expect.soft(text).toMatch(/^keelson_backup_age_seconds{cluster=".*"} \d{1,3}\b/m);
});

test("the server's database holds no host's name or address in the clear, and no secret at all", async () => {
  const client = await connectClient(temporalSetup(keelson.env));
  const opened: string[] = [];
  const identities = new Set<string>();
  for await (const { history } of client.workflow.list().intoHistories()) {
    opened.push(...(await decodedPayloads(client, history)));
    const { events } = history as { events };
    if (events[0].workflowExecutionStartedEventAttributes.workflowType.name !== 'upgradeCluster') continue;
    for (const { activityTaskStartedEventAttributes: started } of events) if (started) identities.add(started.identity);
  }
  await client.connection.close();
  expect(identities.size).toBeGreaterThan(1);
  expect.soft(opened).toContain('"drain node2"');

  const database = service.database();
  expect.soft(database).toContain('upgradeNodeConfig');
  const inTheClear = [...database.matchAll(/node[12]|10\.77\.0\./g)];
  expect.soft(inTheClear.map(({ index }) => database.slice(index - 60, index + 60))).toEqual([]);

  const secrets = [payloadKey, sudoPassword, ...Object.values(slack.secrets), ...(await keyMaterial(1))];
  const logs = workers.flatMap(({ log }) => log());
  expect.soft(logs).toContainEqual(expect.objectContaining({ cluster: inventory, host: 'node2', step: 'drain' }));
  const onHost = await lab.on(1, 'cat /var/lib/keelson/output.log');
  for (const text of [database, opened.join('\n'), JSON.stringify(logs), keelson.printed, onHost]) {
    expectNoSecrets(text, secrets);
  }
});

test('a reset leaves no output on the hosts', async () => {
  await keelson.succeed('reset', '--yes', '-i', inventory);
  for (const node of [1, 2]) expect(await lab.on(node, 'ls /var/lib/keelson')).not.toContain('output.log');
});
