import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Found } from '../../../../cluster/adoption/found.ts';
import { ansibleKubeadm } from '../../../../cluster/adoption/packages/ansible-kubeadm.ts';
import { servesOnly, withDockerServers, withServers } from '../../../../cluster/adoption/packages/haproxy-config.ts';
import { haproxy, HAPROXY_CONFIG } from '../../../../cluster/adoption/packages/haproxy.ts';
import { packages, packagesOn, UPSTREAM_PACKAGES } from '../../../../cluster/adoption/packages/origin.ts';
import { askVersion, movePin, packagedFacts } from '../../../../cluster/adoption/packages/scripts.ts';
import { balancerConfig, balancerPod } from '../../../../cluster/components.ts';
import { imagesOf } from '../../../../cluster/images.ts';
import { Findings } from '../../../../cluster/planner/findings.ts';
import { sh } from '../../../../cluster/shell.ts';
import type { Program } from '../../../../cluster/spec.ts';
import { nodeScopeOf } from '../../facts.ts';
import { aMachine, aSpec } from '../../specs.ts';

const CONFIG = `defaults
    mode tcp

frontend api
    bind 127.0.0.1:7443
    default_backend api

backend api
  # The first is in the old rack.
  server node3 "10.0.0.99:6443" id 4 check inter 10s # going
  server node2 "10.0.0.12:6443" check inter 10s
  server node1 node1:6443 check backup
`;
const STATS = '\nlisten stats\n  bind :8404\n  stats auth admin:secret\n  server other 10.0.0.99:80\n';
const STACK = 'stack=/srv/proxy\nK8S_LOADBALANCER_PORT=7443\nK8S_MASTERS_IPS=10.0.0.13 10.0.0.11 10.0.0.12\n';

function found(parts: Partial<Found>, kubeletEndpoint = '127.0.0.1:7443'): Found {
  const seen = { machine: aMachine(), kubeletEndpoint } as Found['seen'];
  return { seen, programs: {}, commands: {}, units: {}, files: {}, probes: {}, ...parts };
}

function scopeWith(origins: object, port = 7443) {
  const spec = aSpec({ cluster: { api: { localBalancer: { kind: 'haproxy', port } } } });
  const scope = nodeScopeOf(spec, 'node4');
  scope.host.settings.adopted = { origins, execStart: {} };
  return scope;
}

describe('HAProxy', () => {
  const service = found({ files: { [HAPROXY_CONFIG]: CONFIG }, probes: { haproxy: 'service\n' } });

  test('is recognised as a service and under Docker, when the kubelet goes through it', () => {
    expect(haproxy.recognise(service)).toEqual({ port: 7443 });
    expect(haproxy.recognise(found({ probes: { haproxy: STACK } }))).toEqual({ port: 7443, stack: '/srv/proxy' });
    expect(haproxy.recognise(found({ files: service.files })), 'a pod reads that file').toBeUndefined();
    expect(haproxy.recognise({ ...service, seen: found({}, '10.0.0.5:7443').seen })).toBeUndefined();
    expect([service, found({})].map((one) => ansibleKubeadm.recognise(one))).toEqual([{}, undefined]);
  });

  test('follows the control planes, and nothing else in its file changes', async () => {
    const scope = scopeWith({});
    const followed = withServers(CONFIG + STATS, 7443, scope);
    await expect(followed).toMatchFileSnapshot('golden/haproxy.cfg.txt');
    expect(withServers(followed, 7443, scope)).toBe(followed);
    expect(haproxy.untrue!(scope, service)).toEqual(['balancer-config']);
    expect(haproxy.untrue!(scope, { ...service, files: { [HAPROXY_CONFIG]: followed } })).toEqual([]);
  });

  test('under Docker, only another set of control planes is a change', () => {
    const scope = scopeWith({});
    expect(withDockerServers(STACK, scope)).toBe(STACK);
    const fewer = withDockerServers(STACK, { ...scope, controlPlanes: scope.controlPlanes.slice(1) });
    expect(fewer).toBe(STACK.replace('10.0.0.13 10.0.0.11 10.0.0.12', '10.0.0.12 10.0.0.13'));
  });

  test('takes the place of the pod and its image, and its file is never copied', () => {
    const scope = scopeWith({ haproxy: { port: 7443 } });
    expect(balancerPod(scope).files).toEqual([]);
    expect(imagesOf(scope).join()).not.toContain('haproxy');
    expect(balancerConfig(scope).files).toMatchObject([
      { path: '/var/lib/keelson/api-servers', content: '10.0.0.11:6443\n10.0.0.12:6443\n10.0.0.13:6443\n' },
    ]);
  });

  test.each([
    [7443, 'ready'],
    [6443, 'refused'],
  ])('with a balancer on %i in the inventory, adoption is %s', (port, verdict) => {
    const findings = new Findings();
    haproxy.check!(scopeWith({}, port), service, findings);
    expect(findings.verdict).toBe(verdict);
  });

  test('is left running by a reset if it serves anything else', () => {
    expect([CONFIG, CONFIG + STATS].map((config) => servesOnly(config, 7443))).toEqual([true, false]);
  });
});

describe('packages', () => {
  test('hold only the programs that the host really runs', () => {
    const paths = { kubelet: '/usr/bin/kubelet', kubeadm: '/usr/local/bin/kubeadm', runc: '/usr/bin/runc' };
    const programs = Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, { path }]));
    const probes = { packages: '/usr/bin/kubelet kubelet\n/usr/bin/kubeadm kubeadm\n/usr/bin/runc containerd.io\n' };
    expect(packages.recognise(found({ programs, probes }))).toEqual({
      format: 'deb',
      names: { kubelet: 'kubelet', runc: 'containerd.io' },
    });
    expect(packages.recognise(found({ programs }))).toBeUndefined();
  });

  test("a host that joins takes the control planes' packages, if its system can", () => {
    const withFormat = (format: string, origins = {}) => {
      const scope = scopeWith(origins);
      const names = { kubelet: 'kubelet', containerd: 'containerd.io' };
      scope.cluster.adopted = { builder: 'kubeadm', variables: {}, origins: { packages: { format, names } } };
      return packagesOn(scope, aMachine());
    };
    expect([withFormat('deb'), withFormat('rpm'), withFormat('deb', { kubeadm: {} })]).toEqual([
      UPSTREAM_PACKAGES,
      {},
      {},
    ]);
  });

  test.each<[Program, string, string]>([
    ['kubectl', 'Client Version: v1.33.4\nKustomize Version: v5.6.0', '1.33.4\n'],
    ['containerd', 'containerd github.com/containerd/containerd 1.7.24~ds1 1.7.24~ds1-6+b4', '1.7.24\n'],
    ['runc', 'runc version 1.1.15+ds1\nspec: 1.2.0', '1.1.15\n'],
    ['cniPlugins', 'CNI ptp plugin version unknown\nCNI protocol versions supported: 0.1.0, 1.0.0', ''],
  ])('%s is asked for its version', (program, says, version) => {
    const folder = mkdtempSync(join(tmpdir(), 'keelson-version-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'program'), sh`echo ${says}`.source, { mode: 0o755 });
    const script = askVersion(program, join(folder, 'program')).source;
    expect(execFileSync('bash', ['-euo', 'pipefail', '-c', script], { encoding: 'utf8' })).toBe(version);
  });

  test('the scripts that reach a host', async () => {
    const scripts = [
      packages.probe!,
      haproxy.probe!,
      packagedFacts((program) => `/usr/local/bin/${program}`),
      movePin('kubelet'),
    ];
    await expect(`${scripts.map(({ source }) => source).join('\n\n')}\n`).toMatchFileSnapshot('golden/scripts.txt');
  });
});
