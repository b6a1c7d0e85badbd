import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { kernelModules, sysctlPath, sysctlWanted, systemFiles } from '../../../cluster/render/system.ts';
import type { SystemSettings } from '../../../cluster/spec.ts';
import { aCluster, aHost } from '../specs.ts';
import { contentOf, DUAL_STACK, expectGolden } from './golden.ts';

const hostWith = (system: Partial<SystemSettings>) => aHost('node1', { settings: { system } });

it('renders a plain host', async () => {
  await expectGolden('system', systemFiles(aCluster(), aHost()));
});

it('renders a dual-stack host with IPVS and protected kernel defaults', async () => {
  const cluster = aCluster({ network: { ...DUAL_STACK, nodePortRange: '20000-22767' }, kubeProxy: { mode: 'ipvs' } });
  const host = aHost('node1', {
    settings: { kubelet: { config: { protectKernelDefaults: true } }, system: { sysctls: { 'vm.swappiness': '0' } } },
  });
  await expectGolden('system-hardened', systemFiles(cluster, host).slice(0, 2));
});

it('forwards only the families that pods have', () => {
  const { exact } = sysctlWanted(aCluster({ network: { podSubnets: ['fd00::/56'] } }), aHost());
  expect(exact['net.ipv6.conf.all.forwarding']).toBe('1');
  expect(exact['net.ipv4.ip_forward']).toBeUndefined();
});

it('loads the IPVS scheduler that kube-proxy uses', () => {
  expect(kernelModules(aCluster({ kubeProxy: { mode: 'ipvs', ipvs: { scheduler: 'sed' } } }))).toContain('ip_vs_sed');
  expect(kernelModules(aCluster({ kubeProxy: undefined }))).not.toContain('ip_vs');
});

it("lets the inventory's value win over a floor", () => {
  const host = hostWith({ sysctls: { 'net/core/somaxconn': '1024' }, sysctlFloors: { 'kernel.pid_max': 65536 } });
  const { floors } = sysctlWanted(aCluster(), host);
  expect(floors['net.core.somaxconn']).toBeUndefined();
  expect(floors['kernel.pid_max']).toBe(65536);
});

it('finds the setting of a device with a dot in its name', () => {
  expect(sysctlPath('net.ipv4.conf.eth0/100.rp_filter')).toBe('net/ipv4/conf/eth0.100/rp_filter');
  expect(sysctlPath('net/ipv4/conf/eth0.100/rp_filter')).toBe('net/ipv4/conf/eth0.100/rp_filter');
});

it.each<[Partial<SystemSettings>, string]>([
  [{ sysctls: { 'vm.swappiness': '0\nkernel.panic = 1' } }, 'line break'],
  [{ sysctls: { 'a b': '1' } }, 'is not a sysctl'],
  [{ sysctlFloors: { 'fs/../../etc/passwd': 1 } }, 'is not a sysctl'],
  [{ sysctlFloors: { 'fs.nr_open': 1.5 } }, 'whole number'],
])('refuses %j', (system, message) => {
  expect(() => systemFiles(aCluster(), hostWith(system))).toThrow(message);
});

it('raises what is low, leaves what is high, and goes on past what is missing', () => {
  const root = mkdtempSync(join(tmpdir(), 'keelson-floors-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const before = { 'fs/file-max': '18446744073709551615', 'fs/aio-max-nr': '9999999', 'vm/max_map_count': '65530' };
  for (const folder of ['fs', 'vm']) mkdirSync(join(root, folder));
  for (const [path, value] of Object.entries(before)) writeFileSync(join(root, path), `${value}\n`);

  const script = contentOf(systemFiles(aCluster(), aHost()), 'keelson-sysctl-floors').replaceAll('/proc/sys', root);
  const { status, stderr } = spawnSync('bash', ['-c', script], { encoding: 'utf8' });

  expect(status).toBe(0);
  expect(stderr).toContain('nf_conntrack_max is missing');
  expect(Object.keys(before).map((path) => readFileSync(join(root, path), 'utf8').trim())).toEqual([
    '18446744073709551615',
    '9999999',
    '262144',
  ]);
});
