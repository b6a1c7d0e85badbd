// The only worker is the Lambda handler: one fresh process after another, each with an empty disk and 60 seconds.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { decodedPayloads } from '../../workers/embedded/client.ts';
import { startAws } from '../aws-stand-in.ts';
import { vaulted, VAULT_PASSWORD } from '../inventory/site.ts';
import { Repository } from '../repository.ts';
import { startTemporal } from '../temporal.ts';
import { expectNoSecrets, expectNothingLeft, keyMaterial, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const INVOKE = fileURLToPath(new URL('invoke.js', import.meta.url));
const SECONDS = 60;
const [TOKEN, REGISTRY_PASSWORD, ENCRYPTION_KEY] = ['token-for-git', 'password-in-the-vault', 'k3'.repeat(16)];

const repository = new Repository();
const scratch = mkdtempSync(join(tmpdir(), 'keelson-lambda-'));
const invocations: { build: string; seconds: number; ending: unknown }[] = [];
let server: Awaited<ReturnType<typeof startTemporal>>;
let aws: Awaited<ReturnType<typeof startAws>>;
let keelson: Keelson;
let [url, build, logs, over] = ['', '1', '', false];
let series: Promise<void>;
let current: ReturnType<typeof spawn>;

async function invoke(): Promise<void> {
  const disk = join(scratch, 'disk');
  rmSync(disk, { recursive: true, force: true });
  mkdirSync(disk);
  const env = {
    ...aws.env,
    TMPDIR: disk,
    // No checkout is where an earlier one was.
    XDG_CACHE_HOME: join(disk, `cache ${invocations.length}`),
    TEMPORAL_ADDRESS: server.address,
    KEELSON_BUILD_ID: build,
    KEELSON_SETTINGS_SECRET: 'worker',
    KEELSON_ALLOWED_REMOTES: `${url}#main`,
    KEELSON_ALLOWED_VARS: 'kube_version',
  };
  writeFileSync(join(scratch, 'function.json'), JSON.stringify({ seconds: SECONDS, env }));
  const began = Date.now();
  const options = { cwd: disk, timeout: SECONDS * 1000, killSignal: 'SIGKILL' } as const;
  current = spawn(process.execPath, [INVOKE, join(scratch, 'function.json')], options);
  for (const stream of [current.stdout!, current.stderr!]) {
    stream.on('data', (data) => {
      logs += data;
      if (process.env.KEELSON_SHOW) process.stderr.write(data);
    });
  }
  const [code, signal] = await once(current, 'close');
  invocations.push({ build: env.KEELSON_BUILD_ID, seconds: (Date.now() - began) / 1000, ending: signal ?? code });
}

async function deploy(buildId: string): Promise<void> {
  build = buildId;
  const version = { namespace: 'default', deploymentName: 'keelson', buildId };
  const makeCurrent = () => server.client.workflowService.setWorkerDeploymentCurrentVersion(version);
  await until(`build ${buildId} to poll`, makeCurrent, 4 * SECONDS);
}

const hook = (word: string) => ({
  'prod/kubeadm.pre_workers_upgrade.d/slow': `#!/bin/sh\necho ${word} >>/root/hook\nsleep ${SECONDS}\n`,
});

async function begin(...args: string[]) {
  const { stdout } = await keelson.succeed(...args, '--yes', '--detach', '--json', '-i', `git+${url}#main:prod`);
  const { workflowId, runId } = JSON.parse(stdout);
  return server.client.workflow.getHandle(workflowId, runId);
}

/** Fails as soon as the operation waits for a person. */
async function finish(handle: Awaited<ReturnType<typeof begin>>) {
  const state = await until(
    'the operation to stop',
    async () => {
      await new Promise((resolve) => setTimeout(resolve, 3000));
      const status = await server.client.withDeadline(Date.now() + 5000, () => handle.query('status'));
      return !['planning', 'running'].includes(status.state) && status;
    },
    900,
  );
  expect(state, JSON.stringify([state.waits, state.error, invocations])).toMatchObject({ state: 'done' });
  await handle.result();
  return handle.fetchHistory();
}

beforeAll(async () => {
  [server] = await Promise.all([startTemporal(), lab.reset(2)]);
  const inventory = lab.inventory({
    controlPlanes: [1],
    workers: [2],
    vars: { kube_encrypt_secret_data: true, kube_encrypt_token: { aws: 'prod#encryption' } },
  });
  const login = parse(readFileSync(join(inventory, 'group_vars/all/login.yml'), 'utf8'));
  cpSync(inventory, join(repository.folder, 'prod'), { recursive: true });
  repository.commit({
    'prod/group_vars/all/login.yml': 'ansible_user: ops\nansible_ssh_common_args: -o UserKnownHostsFile=known_hosts\n',
    'prod/group_vars/all/vault.yml': vaulted(
      `containerd_registry_auth: [{registry: r.example, username: robot, password: ${REGISTRY_PASSWORD}}]`,
    ),
    known_hosts: readFileSync(login.ansible_ssh_common_args.split('=')[1], 'utf8'),
    ...hook('approved'),
  });
  url = await repository.serve(`robot:${TOKEN}`);
  aws = await startAws({
    prod: JSON.stringify({ encryption: ENCRYPTION_KEY }),
    worker: JSON.stringify({
      KEELSON_GIT_CREDENTIALS: url.replace('//', `//robot:${TOKEN}@`),
      ANSIBLE_VAULT_PASSWORD_FILE: '~/vault-password',
      '~/vault-password': VAULT_PASSWORD,
      '~/.ssh/id_ed25519': readFileSync(login.ansible_ssh_private_key_file, 'utf8'),
    }),
  });
  keelson = new Keelson({ TEMPORAL_ADDRESS: server.address });
  series = (async () => {
    while (!over) await invoke();
  })();
  await deploy('1');
});

afterAll(async () => {
  over = true;
  console.log(JSON.stringify(invocations));
  current?.kill('SIGKILL');
  await series;
  await Promise.all([server?.teardown(), aws?.stop(), keelson?.stop()]);
  repository.remove();
  rmSync(scratch, { recursive: true, force: true });
});

test('an install completes, from a repository, a vault and Secrets Manager', async () => {
  await finish(await begin('install'));
  expect(await nodes()).toMatchObject({ node1: { ready: true }, node2: { ready: true, kubelet: 'v1.33.4' } });
  expect(await lab.on(2, 'cat /etc/containerd/config.toml')).toContain(REGISTRY_PASSWORD);
  expect(await lab.on(1, 'cat /etc/kubernetes/pki/secrets_encryption.yaml')).toContain(btoa(ENCRYPTION_KEY));
  expect(invocations.length).toBeGreaterThan(1);
});

test('an upgrade keeps to its commit, moves to a new deployment, and outlasts a hook that no invocation can', async () => {
  const handle = await begin('upgrade', '--to', '1.34.3');
  await until('the plan', async () =>
    (await handle.fetchHistory()).events!.some((event) => event.activityTaskCompletedEventAttributes),
  );
  repository.commit(hook('pushed-later'));
  await deploy('2');
  const history = await finish(handle);

  const upgraded = { ready: true, cordoned: false, kubelet: 'v1.34.3' };
  expect(await nodes()).toMatchObject({ node1: upgraded, node2: upgraded });
  expect(await lab.on(2, 'cat /root/hook')).toBe('approved\n');
  await expectNothingLeft([1, 2]);

  const events = history.events!;
  const builds = events.flatMap(
    (event) => event.workflowTaskCompletedEventAttributes?.deploymentVersion?.buildId ?? [],
  );
  expect([builds[0], builds.at(-1)]).toEqual(['1', '2']);
  const failures = events.flatMap((event) => event.activityTaskFailedEventAttributes?.failure ?? []);
  expect(new Set(failures.map((failure) => failure.applicationFailureInfo?.type))).toEqual(new Set(['HandedOver']));
  const scheduled = events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
  const hooks = scheduled.filter(({ activityType }) => activityType!.name === 'runHook');
  expect(hooks.length).toBeGreaterThan(1);
  expect(hooks.at(-1)!.retryPolicy!.maximumAttempts).toBe(hooks[0]!.retryPolicy!.maximumAttempts);
  expect(invocations.filter(({ ending }) => ending !== 0)).toEqual([]);

  const texts = [logs, keelson.printed];
  for await (const run of server.client.workflow.list().intoHistories()) {
    texts.push(JSON.stringify(run.history), ...(await decodedPayloads(server.client, run.history)));
  }
  const secrets = [TOKEN, btoa(`robot:${TOKEN}`), VAULT_PASSWORD, REGISTRY_PASSWORD, ENCRYPTION_KEY];
  expectNoSecrets(texts.join('\n'), [...secrets, ...(await keyMaterial(1))]);

  if (process.env.KEELSON_RECORD) {
    // A stack names paths of the machine that ran it.
    const json = JSON.stringify(JSON.parse(historyToJSON(history)), (key, value) =>
      key === 'stackTrace' ? '' : value,
    );
    writeFileSync(new URL('../histories/upgrade-on-lambda.json.gz', import.meta.url), gzipSync(json));
  }
});
