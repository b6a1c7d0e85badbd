import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loginVariables, reaching } from '../../../cli/discover.ts';
import { hostsFile, variablesFile } from '../../../inventory/discovery/files.ts';
import { hostsOf, type Sighting } from '../../../inventory/discovery/hosts.ts';
import { loadInventory } from '../../../inventory/load.ts';

const ROLE = 'node-role.kubernetes.io/control-plane';

const NODES = [
  { name: 'cp1', addresses: ['10.0.0.1'], labels: { [ROLE]: '' }, taints: [{ key: ROLE, effect: 'NoSchedule' }] },
  { name: 'cp2', addresses: ['10.0.0.2'], labels: { [ROLE]: '' }, taints: [] },
  { name: 'w1', addresses: ['x ansible_user=root', '10.0.0.3'], labels: {}, taints: [] },
].map((node, index) => ({ ...node, externalAddress: `192.0.2.${index + 1}` })) as Sighting['nodes'];

const sighting = (as: string, etcdAddresses: string[] = []): Sighting => ({
  nodes: NODES,
  etcdAddresses,
  asked: { nodeName: 'cp1', as },
});

test.each([
  ['cp1', [undefined, undefined, undefined]],
  ['192.0.2.1', ['192.0.2.1', '192.0.2.2', '192.0.2.3']],
  ['gate.example', ['gate.example', '10.0.0.2', '10.0.0.3']],
])('the others are reached as %s was', (as, logins) => {
  expect(hostsOf(sighting(as)).map(({ login }) => login)).toEqual(logins);
});

test('the files read back as the cluster that was found', async () => {
  const discovery = {
    hosts: hostsOf(sighting('10.0.0.1', ['10.0.0.1', 'cp2', '10.0.0.9'])),
    variables: { kube_version: '1.33.4', kube_network_plugin: 'cni', cluster_name: "{{ lookup('pipe', 'id') }}" },
    problems: [],
  };
  const [hosts, variables] = [hostsFile(discovery), variablesFile(discovery, { ansible_user: 'no' })];
  await expect(`${hosts}\n${variables}`).toMatchFileSnapshot('golden/inventory.txt');

  const folder = mkdtempSync(join(tmpdir(), 'keelson-found-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'group_vars'));
  writeFileSync(join(folder, 'hosts.ini'), hosts);
  writeFileSync(join(folder, 'group_vars/all.yml'), variables);
  const { spec, problems } = (await loadInventory({ inventory: join(folder, 'hosts.ini') })).spec();
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  expect(spec.hosts.map(({ name, roles, addresses, login }) => [name, roles, ...addresses, login.user])).toEqual([
    ['cp1', { controlPlane: true, worker: false, etcd: true }, '10.0.0.1', 'no'],
    ['cp2', { controlPlane: true, worker: true, etcd: true }, '10.0.0.2', 'no'],
    ['w1', { controlPlane: false, worker: true, etcd: false }, '10.0.0.3', 'no'],
    ['etcd-10-0-0-9', { controlPlane: false, worker: false, etcd: true }, '10.0.0.9', 'no'],
  ]);
});

test('the login is written down, and no password', async () => {
  const extraVars = ['ansible_password=hunter2 ansible_become_pass=x ansible_timeout=30 kube_version=1.2.3'];
  const options = reaching('ops@[fd00::1]:2222', { extraVars, privateKey: '/keys/ops', acceptNewHostKeys: true });
  expect(options.inventory).toEqual(['fd00::1,']);
  expect(await loginVariables(options)).toEqual({
    ansible_user: 'ops',
    ansible_port: '2222',
    ansible_private_key_file: '/keys/ops',
    ansible_timeout: '30',
  });
});

test.each(['', 'a,b', 'a b', 'cp1:70000', '../hosts', '-oProxyCommand=id'])('--from %j is refused', (from) => {
  expect(() => reaching(from, {})).toThrow('--from takes one host');
});
