// Three control planes and two workers go from 1.32 to 1.34, approved from Slack, through three crashes.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { SlackStandIn } from '../slack-stand-in.ts';
import {
  etcdctl,
  expectNoSecrets,
  expectNothingLeft,
  get,
  jobStarts,
  keyMaterial,
  nodes,
  processIds,
  runs,
} from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { probeApi, probeService } from './probes.ts';

const HOSTS = [1, 2, 3, 4, 5];
const installer = new Keelson();
let slack: SlackStandIn;
let inventory: string;

const upgrade = () => ['upgrade', '-i', inventory, '--to', '1.34.3', '-e', `@${lab.newerVars}`];
const withPath = () => [...upgrade(), '-e', '{"keelson_upgrade_path": ["1.33.4"]}'];
const withSlack = (env = {}) => new Keelson({ ...slack.env, KEELSON_APPROVERS: 'ops=U0OPS', ...env });

beforeAll(async () => {
  await lab.reset(5);
  slack = await SlackStandIn.start('http');
  inventory = lab.inventory({ controlPlanes: [1, 2, 3], workers: [4, 5], vars: { kube_version: '1.32.3' } });
  await installer.succeed('apply', '--yes', '-i', inventory);
});
afterAll(() => Promise.all([installer.stop(), slack.stop()]));

test('a release on the path that cannot be had is refused by name, before anything changes', async () => {
  const before = await Promise.all(HOSTS.map(processIds));
  const { code, output } = await installer.run(...upgrade(), '--yes', '-e', 'download_retries=1');
  expect([code, output]).toEqual([
    2,
    expect.stringMatching(/1\.32\.3 -> (1\.33\.\d+) -> 1\.34\.3[^]*kube\w+ \1 cannot be had/),
  ]);
  expect(await Promise.all(HOSTS.map(processIds))).toEqual(before);
  await installer.crash();
});

test('a request that has expired cannot be approved', async () => {
  const keelson = withSlack({ KEELSON_APPROVAL_TTL: '3s' });
  await keelson.succeed(...withPath(), '--detach');
  const request = await slack.message(({ buttons }) => buttons.approve);
  await slack.message(({ text, body }) => /expired/i.test(text + body));
  expect((await slack.press(request, 'approve', 'U0OPS')).reply).toMatch(/expired|end(ed|ing)/i);
  await keelson.stop();
  expect((await nodes()).node1.kubelet).toBe('v1.32.3');
});

test('the upgrade drops no request, and does nothing twice', async () => {
  const hook = join(inventory, 'kubeadm.pre_workers_upgrade.d');
  mkdirSync(hook);
  writeFileSync(join(hook, 'count'), '#!/bin/sh\necho "$KEELSON_KUBERNETES_VERSION" >>/root/hook-runs; sleep 3\n', {
    mode: 0o755,
  });
  const [apiTally, serviceTally] = [await probeApi([4, 5], [1, 2, 3]), await probeService([4, 5], 1)];
  slack.messages.length = 0;
  const keelson = withSlack();
  try {
    expect((await keelson.run(...withPath())).code).toBe(3);
    const first = await slack.message(({ buttons }) => buttons.approve);
    expect(first.body).toContain('1.33.4');
    await keelson.crash();
    expect((await keelson.run(...withPath())).code).toBe(3);

    expect((await slack.press(first, 'approve', 'U0OPS', { signingSecret: 'guessed' })).status).toBe(401);
    expect((await slack.press(first, 'approve', 'U0OPS', { ageSeconds: 600 })).status).toBe(401);
    expect((await slack.press(first, 'approve', 'U0OTHER')).reply).toMatch(/not/);
    // A hand edit in the meantime makes another plan, which the first approval does not cover.
    await lab.on(5, "sed -i 's/^rotateCertificates: true/rotateCertificates: false/' /var/lib/kubelet/config.yaml");
    await slack.press(first, 'approve', 'U0OPS');
    const second = await slack.message(({ buttons }) => buttons.approve && buttons.approve !== first.buttons.approve);
    expect((await slack.press(first, 'approve', 'U0OPS')).reply).toMatch(/plan/i);
    expect((await keelson.run('watch')).code).toBe(3);
    await slack.press(second, 'approve', 'U0OPS');

    const { code, stdout, output } = await keelson.throughCrashes(
      [...withPath(), '--json'],
      [
        () => until('kubeadm upgrade', () => runs(1, 'upgrade apply'), 600),
        (command) => command.prints(/node4: drain: started/),
        () => until('a hook', () => lab.on(5, 'cat /root/hook-runs'), 600),
      ],
    );
    const [api, service] = [await apiTally(), await serviceTally()];
    console.info(`API probe: ${api.passed} passed. Service probe: ${service.passed} passed.`);
    expect(code, output).toBe(0);
    expect({ api: api.failed, service: service.failed }).toEqual({ api: [], service: [] });
    expect(Math.min(api.passed, service.passed)).toBeGreaterThan(200);
    expect(JSON.parse(stdout)).toMatchObject({ approvedBy: ['ops'], plan: { path: ['1.32.3', '1.33.4', '1.34.3'] } });
    expectNoSecrets(await keelson.everythingKept(), [...(await keyMaterial(1)), ...Object.values(slack.secrets)]);
    await keelson.record('upgradeCluster', 'upgrade-two-minors-from-slack');
  } finally {
    await keelson.stop();
  }

  const newer = parse(readFileSync(lab.newerVars, 'utf8'));
  const node = {
    ready: true,
    cordoned: false,
    kubelet: 'v1.34.3',
    runtime: expect.stringContaining(`containerd://${newer.containerd_version}`),
  };
  expect(Object.values(await nodes())).toEqual(HOSTS.map(() => node));
  expect(await Promise.all(HOSTS.map((host) => jobStarts(host, 'kubeadm-upgrade')))).toEqual([2, 2, 2, 2, 2]);
  expect(await Promise.all([4, 5].map((host) => lab.on(host, 'cat /root/hook-runs')))).toEqual([
    '1.33.4\n1.34.3\n',
    '1.33.4\n1.34.3\n',
  ]);
  for (const host of HOSTS) expect(await lab.on(host, 'runc --version')).toContain(newer.runc_version);
  const members = JSON.parse(await etcdctl(1, 'endpoint status --cluster -w json'));
  expect(members.map(({ Status }) => Status.version)).toEqual([1, 2, 3].map(() => newer.etcd_version));
  expect((await get(1, '-n kube-system daemonset kube-proxy')).spec.template.spec.containers[0].image).toMatch(
    /v1\.34\.3$/,
  );
  expect(await lab.on(1, 'ls /var/lib/keelson/snapshots')).toMatch(/^before-upgrade-.*\.db$/m);
  await expectNothingLeft(HOSTS);
  expect(
    (await installer.plan('-i', inventory, '-e', 'kube_version=1.34.3', '-e', `@${lab.newerVars}`)).changes,
  ).toEqual([]);
});
