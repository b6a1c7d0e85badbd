import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { operationId } from '../../cli/request.ts';
import { keelson } from './in-process.ts';

let folder: string;
let hosts: string;

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  hosts = join(folder, 'hosts.ini');
  vi.stubEnv('KEELSON_HOME', join(folder, 'home'));
  vi.stubEnv('HOME', folder);
  await keelson('init', folder);
});

afterEach(() => {
  expect(existsSync(join(folder, 'home')), 'no server was started').toBe(false);
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

test('what init writes is valid, with nothing that Keelson lacks', async () => {
  const { code, stdout } = await keelson('validate', '-i', hosts, '-b', '-e', 'ansible_password=hunter2', '--json');
  expect([code, JSON.parse(stdout)]).toEqual([0, { valid: true, dialect: 'kubespray', problems: [] }]);
});

test('init never overwrites, and then writes nothing at all', async () => {
  rmSync(hosts);
  writeFileSync(join(folder, 'group_vars/all.yml'), 'mine');
  expect((await keelson('init', folder)).code).toBe(2);
  expect([existsSync(hosts), readFileSync(join(folder, 'group_vars/all.yml'), 'utf8')]).toEqual([false, 'mine']);
});

test('validate exits 2 with the file and line of an error', async () => {
  writeFileSync(join(folder, 'group_vars/k8s_cluster.yml'), '\nkube_pods_subnet: 10.0.0.0/99\n');
  expect(await keelson('validate', '-i', hosts)).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/error: .*k8s_cluster.yml:2: /),
  });
});

test('inventory masks secrets unless asked, and explains where a value came from', async () => {
  const args = ['inventory', '-i', hosts, '-e', 'ansible_password=hunter2 kube_proxy_mode=ipvs'];
  expect(JSON.parse((await keelson(...args, '--json', '--show-secrets')).stdout).hosts.cp1.ansible_password).toBe(
    'hunter2',
  );
  for (const more of [['--json'], ['--explain', 'ansible_password']]) {
    expect(await keelson(...args, ...more)).toMatchObject({ code: 0, stdout: expect.not.stringContaining('hunter2') });
  }
  const { stdout } = await keelson(...args, '--explain', 'kube_proxy_mode');
  expect(stdout).toMatch(/kube_proxy_mode = "ipvs"\n {2}from .*\(extra vars\)\n {2}over .*all.yml:\d+ \(group all\)/);
});

test.each([
  [['apply', '-i', 'HOSTS', '--tags', 'upgrade'], 'keelson upgrade'],
  [['apply', '-i', 'HOSTS', '--check'], 'keelson plan'],
  [['apply', '-i', 'HOSTS', '--limit', ''], '--limit is empty'],
  [['apply', '-i', 'nowhere.ini'], 'nowhere.ini does not exist'],
  [['apply', '--yse'], 'unknown option'],
  [['plan'], 'with -i'],
  [['skip', '-i', 'HOSTS', '--limit', 'worker1'], 'keelson skip HOST'],
  [['upgrade', '-i', 'HOSTS', '--to', 'latest'], 'such as 1.34.3'],
])('%j is refused before any server starts', async (args, advice) => {
  const { code, stdout, stderr } = await keelson(...args.map((arg) => arg.replace('HOSTS', hosts)), '--json');
  expect([code, JSON.parse(stdout).state, stderr]).toEqual([2, 'refused', expect.stringContaining(advice)]);
});

test('a cluster is the same by any path to its inventory', () => {
  symlinkSync(folder, join(folder, 'link'));
  expect(operationId([join(folder, 'link/hosts.ini')])).toBe(operationId([hosts]));
  expect(operationId([join(folder, 'group_vars/all.yml')])).not.toBe(operationId([hosts]));
});
