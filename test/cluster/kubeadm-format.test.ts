import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { asV1beta4, forKubeadm } from '../../cluster/kubeadm-format.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import { hopsFrom } from '../../cluster/planner/versions.ts';
import { releaseFor } from '../../cluster/releases.ts';
import { clusterConfiguration, initConfiguration, joinConfiguration } from '../../cluster/render/kubeadm.ts';
import { liveParts, wantedParts } from '../../cluster/shared-objects.ts';
import type { Spec } from '../../cluster/spec.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { hostIn, nodeScopeOf } from './facts.ts';
import { aMachine, aSpec } from './specs.ts';

function oldSpec(kubernetes = '1.29.4'): Spec {
  const spec = aSpec({
    cluster: {
      versions: { kubernetes },
      kubeadm: {
        clusterConfig: { certificateValidityPeriod: '720h', scheduler: { extraEnvs: [{ name: 'A', value: 'b' }] } },
        initConfig: { nodeRegistration: { kubeletExtraArgs: [{ name: 'v', value: '2' }] }, timeouts: {} },
      },
    },
  });
  for (const { settings } of spec.hosts.slice(0, 3)) settings.etcd!.flags = { 'snapshot-count': '5000' };
  return spec;
}

function documents(spec: Spec): string[] {
  const first = nodeScopeOf(spec, 'node1');
  return [
    toYaml(initConfiguration(first, aMachine()), clusterConfiguration(first, '10.0.0.11:6443')),
    ...['node2', 'node4'].map((name) => toYaml(joinConfiguration(nodeScopeOf(spec, name), aMachine(), '/dev/null'))),
  ];
}

test('a release before 1.31 gets v1beta3', async () => {
  await expect(documents(oldSpec()).join('---\n')).toMatchFileSnapshot('render/golden/kubeadm-v1beta3.txt');
  expect(documents(oldSpec('1.31.0')).join('')).not.toContain('v1beta3');
});

test.each(['1.30.3', '1.31.4'])("an old ConfigMap is read as what it means, beside %s's", (kubernetes) => {
  const spec = oldSpec(kubernetes);
  const wanted = wantedParts({ ...nodeScopeOf(spec, 'node1'), nodes: spec.hosts }, 'api:6443')['kubeadm-config'];
  const ClusterConfiguration = `apiVersion: kubeadm.k8s.io/v1beta3
apiServer: {timeoutForControlPlane: 4m0s}
etcd: {local: {extraArgs: {snapshot-count: "5000"}}}`;
  const live = liveParts({ objects: { 'ConfigMap/kubeadm-config': { data: { ClusterConfiguration } } } });
  expect(live['kubeadm-config'].apiServer).toEqual({});
  expect(wanted).toMatchObject(live['kubeadm-config']);
});

test('what was written reads back the same', () => {
  const written = clusterConfiguration(nodeScopeOf(oldSpec(), 'node1'), 'api:6443');
  expect(forKubeadm(asV1beta4(written), '1.28.15')).toEqual(written);
});

test('a repeated flag is refused by name, since only its last value would arrive', () => {
  const spec = oldSpec();
  hostIn(spec, 'node1').settings.controlPlane!.apiServer.flags = { 'service-account-issuer': ['a', 'b'] };
  expect(() => documents(spec)).toThrow('apiServer.extraArgs repeats service-account-issuer');
});

test.each([
  ['1.28.9', ['1.28.9']],
  ['1.29.4', ['1.29.4']],
  ['1.32.3', ['1.29.15', '1.30.14', '1.31.14', '1.32.3']],
])('a cluster at 1.28.9 can go to %s, and hears what has to wait', (target, path) => {
  const findings = new Findings();
  const running = { ...releaseFor('1.28.9'), etcd: '3.5.9' };
  const hops = hopsFrom(oldSpec(target).cluster, running, ['1.28.9'], findings);
  expect(hops.map(({ versions }) => versions.kubernetes)).toEqual(path);
  expect(findings.verdict).toBe('ready');
  expect(findings.all.map(({ message }) => message.split(' ')[2])).toEqual([
    'scheduler.extraEnvs',
    'certificateValidityPeriod',
    'timeouts',
  ]);
});

/** Paths of kubeadm 1.28 to 1.31, such as conda-forge's `kubernetes-server` has. */
const KUBEADMS = process.env.OLD_KUBEADM?.split(delimiter) ?? [];

test.skipIf(KUBEADMS.length === 0)(
  'the real kubeadm accepts every field',
  () => {
    const folder = mkdtempSync(join(tmpdir(), 'keelson-kubeadm-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const kubeadm of KUBEADMS) {
      const run = (...args: string[]): string => execFileSync(kubeadm, args, { encoding: 'utf8', stdio: 'pipe' });
      for (const text of documents(oldSpec(run('version', '-o', 'short').trim().slice(1)))) {
        writeFileSync(join(folder, 'config.yaml'), text);
        expect(run('config', 'validate', '--config', join(folder, 'config.yaml'))).toBe('ok\n');
      }
    }
  },
  120_000,
);
