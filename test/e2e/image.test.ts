// The image and the compose file with no Docker engine: their steps, as written, in a scratch folder. It needs no lab.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { newKey } from '../activities/ssh/loopback-server.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { startTemporal, temporalBinary } from '../temporal.ts';
import { until } from './lab.ts';

const CONTEXT = fileURLToPath(new URL('../..', import.meta.url));
/** These would change the machine that runs the test, whose own git and ssh stand in for what they install. */
const INSTALLS_PACKAGES = /^(apt-get|dnf) /;
/** The image's paths that steps and settings name. Each is moved into the scratch folder. */
const OWN_PATH = /(?<=^|[\s=])\/(opt\/keelson|usr\/local\/bin|home\/node|workspace|var\/task|run\/secrets)/g;

const read = (path: string) => readFileSync(join(CONTEXT, path), 'utf8');
const scratch = mkdtempSync(join(tmpdir(), 'keelson-image-'));
const { services } = parse(read('docker-compose.yml'), { merge: true });
const stages = new Map<string, Stage>();
const deadHost = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
let server: Awaited<ReturnType<typeof startTemporal>>;

class Stage {
  readonly root = mkdtempSync(join(scratch, 'stage-'));
  workdir = this.root;
  env: Record<string, string> = {};
  settings: Record<string, string> = {};

  constructor() {
    mkdirSync(this.at('/usr/local/bin'), { recursive: true });
  }

  at(text: string): string {
    return text.replace(OWN_PATH, (path) => this.root + path);
  }

  async take(instruction: string, rest: string): Promise<void> {
    if (instruction === 'WORKDIR') mkdirSync((this.workdir = this.at(rest)), { recursive: true });
    else if (instruction === 'COPY') this.copy(rest.split(/\s+/));
    else if (instruction === 'ENV')
      Object.assign(
        this.env,
        Object.fromEntries(
          this.at(rest)
            .split(' ')
            .map((pair) => pair.split('=')),
        ),
      );
    else if (['USER', 'ENTRYPOINT', 'CMD'].includes(instruction)) this.settings[instruction] = rest;
    else if (instruction !== 'RUN') throw new Error(`The test does not know ${instruction}.`);
    else if (!INSTALLS_PACKAGES.test(rest)) {
      const script = this.at(rest);
      expect(script.replaceAll(this.root, 'ROOT'), 'a path outside the scratch folder').not.toMatch(/[\s>]\//);
      await promisify(execFile)('sh', ['-c', script], { cwd: this.workdir });
    }
  }

  /** What a container of it would start with. */
  environment(more: Record<string, string>): NodeJS.ProcessEnv {
    return { PATH: `${this.at('/usr/local/bin')}:${process.env.PATH}`, TMPDIR: scratch, ...this.env, ...more };
  }

  run(args: string[], more: Record<string, string>) {
    const [program, ...first] = JSON.parse(this.settings.ENTRYPOINT!);
    const child = spawn(program, [...first, ...args], { cwd: this.workdir, env: this.environment(more) });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
    onTestFinished(() => void child.kill('SIGKILL'));
    return { child, output: () => output, ended: once(child, 'close').then(([code]) => ({ code, output })) };
  }

  private copy(words: string[]): void {
    const from = words[0]!.startsWith('--from=') ? stages.get(words.shift()!.slice('--from='.length))! : undefined;
    const target = words.pop()!;
    const ignored = read('.dockerignore')
      .trim()
      .split('\n')
      .map((pattern) => new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '[^/]*')}$`));
    const filter = (path: string) => !!from || !ignored.some((pattern) => pattern.test(relative(CONTEXT, path)));
    for (const word of words) {
      const source = from ? from.at(word) : resolve(CONTEXT, word);
      const place = resolve(this.workdir, this.at(target), target.endsWith('/') ? basename(source) : '');
      expect(place.startsWith(this.root), place).toBe(true);
      cpSync(source, place, { recursive: true, verbatimSymlinks: true, filter });
    }
  }
}

async function freePort(): Promise<string> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return String(port);
}

/** A service of the compose file, with `given` as the user's environment. Resolves once its own health check passes. */
async function up(name: string, given: Record<string, string> = {}) {
  const [image, { command, environment, healthcheck }, port] = [stages.get('')!, services[name], await freePort()];
  const local = (text: string) =>
    image.at(text).replace('temporal:7233', server.address).replace('0.0.0.0', '127.0.0.1').replace('9464', port);
  const env = Object.entries<string | null>(environment).flatMap(([variable, value]) => {
    const text =
      value?.replace(/\$\{(\w+):\+(.*)\}/, (_whole, set, then) => (given[set] ? then : '')) ?? given[variable];
    if (text?.startsWith('/run/secrets/')) {
      expect(services[name].secrets).toContain(basename(text));
      cpSync(given[variable]!, image.at(text));
    }
    return text === undefined ? [] : [[variable, value === null ? text : local(text)]];
  });
  const container = image.run(command, Object.fromEntries(env));
  const [, program, ...args] = healthcheck.test.map(local);
  await until(`${name} to be healthy`, () =>
    promisify(execFile)(program, args).catch(() => Promise.reject(new Error(container.output()))),
  );
  return container;
}

beforeAll(async () => {
  let stage!: Stage;
  for (const line of read('infra/Dockerfile').replaceAll('\\\n', '').split('\n')) {
    const [, instruction, rest] = /^([A-Z]+) (.*)/.exec(line) ?? [];
    if (instruction === 'FROM') stages.set(/ AS (\w+)$/.exec(rest!)?.[1] ?? '', (stage = new Stage()));
    else if (instruction) await stage.take(instruction, rest!);
  }
  const host = `node1 ansible_host=127.0.0.1 ansible_port=${(deadHost.address() as AddressInfo).port}`;
  mkdirSync(stage.at('/workspace/prod'));
  writeFileSync(
    stage.at('/workspace/prod/hosts.ini'),
    `[kube_control_plane]\n${host}\n[etcd]\nnode1\n[kube_node]\nnode1\n`,
  );
  writeFileSync(stage.at('/workspace/key'), newKey().private, { mode: 0o600 });
  server = await startTemporal();
}, 1_800_000);

afterAll(async () => {
  deadHost.close();
  await server?.teardown();
  rmSync(scratch, { recursive: true, force: true });
});

test('the image is not root, and holds no sources, build tools or libraries for other machines', async () => {
  const image = stages.get('')!;
  expect(image.settings.USER).toMatch(/^[1-9]\d*:/);
  expect(readdirSync(image.at('/opt/keelson'))).toEqual(['LICENSE', 'dist', 'node_modules', 'package.json']);
  expect(existsSync(image.at('/opt/keelson/node_modules/vitest'))).toBe(false);
  expect(readdirSync(image.at('/opt/keelson/node_modules/@temporalio/core-bridge/releases'))).toHaveLength(1);
  const megabytes = parseInt((await promisify(execFile)('du', ['-sm', image.root])).stdout);
  console.log(`Keelson's files in the image: ${megabytes} MB`);
  expect(megabytes).toBeLessThan(250);
});

test("the namespace is made, the worker's command gets healthy and does a command's work, and SIGTERM ends it", async () => {
  const { entrypoint, command } = services.namespace;
  const script = command[0].replaceAll('$$', '$').replaceAll('--namespace default', '--namespace fresh');
  const PATH = `${dirname(await temporalBinary())}:${process.env.PATH}`;
  // Docker gives every container a HOME, and Temporal's CLI does nothing without one.
  const env = { PATH, HOME: scratch, TEMPORAL_ADDRESS: server.address };
  await promisify(execFile)(entrypoint[0], [...entrypoint.slice(1), script], { env });
  const { config } = await server.client.workflowService.describeNamespace({ namespace: 'fresh' });
  expect(Number(config!.workflowExecutionRetentionTtl!.seconds)).toBe(90 * 86_400);

  const image = stages.get('')!;
  const keys = { KEELSON_PAYLOAD_KEYS_FILE: join(scratch, 'keys') };
  writeFileSync(keys.KEELSON_PAYLOAD_KEYS_FILE, `${'ab'.repeat(32)}\n`);
  const worker = await up('worker', { ...keys, KEELSON_ALLOWED_ROOTS: image.at('/workspace') });
  const plan = await image.run(['plan', '-i', 'prod/hosts.ini'], { ...keys, TEMPORAL_ADDRESS: server.address }).ended;
  expect(plan.output).toMatch(/node1.*127\.0\.0\.1/);
  expect(worker.output()).toContain('"activityType":"survey"');
  worker.child.kill('SIGTERM');
  expect(await worker.ended).toMatchObject({ code: 0 });
});

test("the Slack listener's command gets healthy with its tokens in files", async () => {
  const slack = await SlackStandIn.start('socket');
  onTestFinished(() => slack.stop());
  const files = ['KEELSON_SLACK_BOT_TOKEN', 'KEELSON_SLACK_APP_TOKEN'].map((name) => {
    writeFileSync(join(scratch, name), `${slack.env[name]}\n`);
    return [`${name}_FILE`, join(scratch, name)];
  });
  const listener = await up('slack', { ...slack.env, ...Object.fromEntries(files) });
  expect(listener.output()).toContain('Socket Mode');
  expect(slack.calls).toContain('apps.connections.open');
});

test('it is the CLI, with an inventory and a key and no server', async () => {
  const env = { KEELSON_TEMPORAL_BIN: await temporalBinary(), KEELSON_IDLE_SECONDS: '1' };
  const image = stages.get('')!;
  const { output } = await image.run(['plan', '-i', 'prod/hosts.ini', '--private-key', 'key'], env).ended;
  expect(output).toMatch(/node1.*127\.0\.0\.1/);
  await until('its own server to end', () => !existsSync(image.at('/home/node/.keelson/embedded.json')));
});

test('the Lambda image has the handlers that its template names', async () => {
  const image = stages.get('lambda')!;
  const named = new Set(read('infra/lambda.yml').match(/dist\/[\w/]+\.handler/g));
  expect([...named]).toEqual([...JSON.parse(image.settings.CMD!), expect.stringContaining('slack')]);
  for (const [path, name] of [...named].map((one) => one.split('.'))) {
    const script = `import('./${path}.js').then((module) => console.log(typeof module.${name}))`;
    const { stdout } = await promisify(execFile)('node', ['-e', script], { cwd: image.at('/var/task') });
    expect(stdout).toBe('function\n');
  }
});
