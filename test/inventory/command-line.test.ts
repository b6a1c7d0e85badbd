// The recorded cases, through the commands that people run.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeProblem } from '../../cluster/problem.ts';
import { keelson } from '../cli/in-process.ts';
import { folderWith } from './ansible/folder.ts';

/** Kubespray makes these as it runs, so `ansible-inventory` does not show them. */
const RUN_TIME_GROUPS = ['k8s_cluster', 'kube_control_plane', 'kube_node', 'calico_rr', 'no_floating'];

function casesIn(kind: string) {
  const root = join(import.meta.dirname, 'fixtures', kind);
  return readdirSync(root)
    .filter((name) => name !== 'README.md')
    .map((name) => {
      const { source, ...expected } = JSON.parse(readFileSync(join(root, name, 'expected.json'), 'utf8'));
      const password = join(root, name, 'vault-password');
      const args = [
        '-i',
        join(root, name, source),
        ...(existsSync(password) ? ['--vault-password-file', password] : []),
      ];
      return { name, args, expected };
    });
}

async function answerOf(...args: string[]) {
  const { code, stdout } = await keelson(...args, '--json');
  return { code, ...JSON.parse(stdout) };
}

test.each(casesIn('ansible'))('keelson inventory prints what Ansible gave for $name', async ({ args, expected }) => {
  const { code, hosts, groups } = await answerOf('inventory', '--show-secrets', ...args);
  const added = RUN_TIME_GROUPS.filter((group) => !(group in expected.groups));
  const own = Object.fromEntries(Object.entries(groups).filter(([group]) => !added.includes(group)));
  expect({ code, hosts, groups: own }).toEqual({ code: 0, ...expected });
});

test.each(casesIn('checked'))('keelson validate gives $name its verdict', async ({ args, expected }) => {
  const { code, valid, problems } = await answerOf('validate', ...args);
  expect([code, valid]).toEqual([expected.valid ? 0 : 2, expected.valid]);
  const errors = problems.filter(({ severity }) => severity === 'error');
  for (const word of expected.mentions ?? []) expect(errors.map(describeProblem).join()).toContain(word);
  for (const error of errors)
    expect(error).toMatchObject({ file: expect.any(String), line: expect.any(Number), remedy: expect.any(String) });
});

test('keelson inventory --explain gives the default of a variable that the inventory does not set', async () => {
  const { hosts } = await answerOf('inventory', '-i', 'a,', '--explain', 'kube_apiserver_port');
  expect(hosts).toEqual({ a: { default: 6443, definitions: [] } });
});

test('keelson inventory shows a template as written for the hosts that it is not meant for', async () => {
  const place = '{{ groups.first.index(inventory_hostname) }}';
  const folder = folderWith({ hosts: 'b\n[first]\na', 'group_vars/all': `place: "${place}"` });
  expect(await answerOf('inventory', '-i', folder)).toMatchObject({
    code: 0,
    hosts: { a: { place: 0 }, b: { place } },
  });
});

test('keelson inventory refuses a template that fails everywhere once, and still explains other variables', async () => {
  const folder = folderWith({ hosts: 'h[1:200]', 'group_vars/all': 'bad: "{{ 1 | nope }}"\ngood: 1' });
  const refusal = await answerOf('inventory', '-i', folder);
  expect(refusal).toMatchObject({ code: 2, problems: [{ line: 1, message: expect.stringContaining('nope') }] });
  expect(await answerOf('inventory', '-i', folder, '--explain', 'good')).toMatchObject({ hosts: { h1: { value: 1 } } });
});

test('keelson inventory --limit lists only those hosts, and templates still see them all', async () => {
  const folder = folderWith({ hosts: '[web]\na\nb\n[db]\nc', 'group_vars/all': 'n: "{{ groups.all | length }}"' });
  expect(await answerOf('inventory', '-i', folder, '--limit', 'web:!a')).toEqual({
    code: 0,
    hosts: { b: { n: 3 } },
    groups: { all: ['b'], ungrouped: [], web: ['b'], db: [] },
  });
});
