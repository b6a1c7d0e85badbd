import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { Refused } from '../../../cluster/problem.ts';
import { parseExtraVars } from '../../../inventory/ansible/extra-vars.ts';
import { listing } from '../../../inventory/ansible/listing.ts';
import { readInventory } from '../../../inventory/ansible/read.ts';
import { folderWith, inventoryOf } from './folder.ts';

const bomb = Array.from({ length: 30 }, (_item, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`);

test.each([
  [{}, /hosts: There is no such file/],
  [{ hosts: 'h[0:1000000000]' }, /hosts:1: This host range makes more than/],
  [{ hosts: 'h[0:999][0:999]' }, /hosts:1: This host range makes more than/],
  [{ hosts: '[a:children]\nb\n[b:children]\na' }, /hosts:4: .*cycle: a > b > a/],
  [{ hosts: '[a:children]\nb' }, /hosts:2: The group b is not defined/],
  [{ hosts: 'all:\n\thosts:' }, /hosts:2: .*tabs/],
  [{ hosts: 'all:\n  hosts:\u00a0a\n  vars:' }, /hosts:2: .*no-break space/],
  [{ hosts: 'all:\n  hosts:\n    - h' }, /hosts:2: hosts of the group all must be a map/],
  [{ hosts: 'plugin: aws_ec2' }, /plugins are not supported/],
  [{ hosts: Buffer.from('\ufeffh', 'utf16le') }, /UTF-16/],
  [{ hosts: Buffer.from('h a=Zürich', 'latin1') }, /hosts:1: .*not UTF-8/],
  [{ hosts: '#!/bin/sh\nexit 3' }, /program failed \(3\)/],
  [{ hosts: 'h', 'host_vars/h': ['a0: &a0 x', ...bomb].join('\n') }, /h:\d+: Aliases expand/],
  [{ hosts: 'h', 'host_vars/h': 'a: 1\nb: {{ a }}' }, /h:2: .*Quote a value that starts with \{\{/],
  [{ hosts: 'h', 'host_vars/h': `a: ${'['.repeat(200)}${']'.repeat(200)}` }, /nested more than/],
])('refuses inventory %#', async (files, message) => {
  await expect(inventoryOf(files)).rejects.toThrow(message);
});

test.each([
  ['v: [\n1,\n"]"]', [1, ']']],
  ['v:\n  a: {\n  k: 1\n}\n  b: "one\ntwo"', { a: { k: 1 }, b: 'one two' }],
  ["v: 'it''s\nfine'", "it's fine"],
  ['v: "x"# comment', 'x'],
])('takes what PyYAML takes beyond the standard: %j', async (text, value) => {
  expect((await inventoryOf({ hosts: 'h', 'host_vars/h': text })).value('h', 'v').value).toEqual(value);
});

test('warns of what Ansible reads otherwise than it looks', async () => {
  const files = {
    hosts: 'h\n[all:vars]\na=x # note\nb=1 # note',
    'host_vars/h.yml': 'c: 1\nc: 2',
    'host_vars/h.yaml': '',
  };
  expect((await inventoryOf(files)).warnings.map(({ message }) => message)).toEqual([
    expect.stringContaining('part of the value of a'),
    expect.stringContaining('does not read this'),
    expect.stringContaining('c is set twice'),
  ]);
});

test('reports every faulty file at once, and quotes no value', async () => {
  const error = await inventoryOf({ hosts: 'h\ni pass=hunter two\nj a="b', 'group_vars/all': 'pass=hunter' }).catch(
    (thrown) => thrown,
  );
  expect(error.problems.map(({ file, line }) => `${file.split('/').at(-1)}:${line}`)).toEqual([
    'hosts:2',
    'hosts:3',
    'all:1',
  ]);
  expect(error.message).not.toContain('hunter');
});

test.each([null, {}, { inventory: [] }, { inventory: 'a,', vars: 3 }, { inventory: 'a,', vaultPasswords: ['word'] }])(
  'refuses the request %j',
  async (request) => {
    await expect(readInventory(request)).rejects.toThrow(/input.* must be/);
  },
);

test('variables follow the order of precedence', async () => {
  const files = {
    hosts: '[g]\nh v=5\n[g:vars]\nv=2\n[all:vars]\nv=1',
    'group_vars/all': 'v: 3',
    'group_vars/g': 'v: 4',
    'host_vars/h': '\nv: 6',
    more: 'v: 8',
  };
  const inventory = await inventoryOf(files, { defaults: { v: 0 }, vars: [{ v: 7 }, '@more'] });
  expect(inventory.explain('h', 'v').map(({ raw }) => raw)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect(inventory.explain('h', 'v')[6]).toMatchObject({ scope: 'host h', origin: { line: 2 } });
  expect(inventory.within({ defaults: { v: -1 } }).value('h', 'v').value).toBe(8);
  expect(inventory.within({ overrides: { v: 9 } }).value('h', 'v').value).toBe(9);
});

test('a group added at run time brings its group_vars', async () => {
  const inventory = await inventoryOf({ hosts: '[old]\na\n[other]\nb', 'group_vars/top': 'v: 1' });
  const wider = inventory.within({ groups: { top: ['new'], new: ['old'] } });
  expect([wider.groups.get('top'), wider.value('a', 'v').value, wider.value('b', 'v')]).toEqual([['a'], 1, undefined]);
  expect(inventory.value('a', 'v')).toBeUndefined();
});

test('reads programs, folders and lists of hosts together', async () => {
  const files = {
    program: `#!/bin/sh\n[ "$1" = --list ] && echo '{"g": ["a"]}' || echo '{"v": "{{ 1 + 1 }}"}'`,
    'more/hosts.ini': '[g]\nb',
    'more/notes.md': 'c',
    'more/credentials/token.creds': 'd',
  };
  const { hosts, groups } = listing(
    await inventoryOf(files, { inventory: ['program', 'more', '[2001:db8::1]:22,'] }),
    {},
  );
  expect(hosts).toEqual({ a: { v: 2 }, b: {}, '2001:db8::1': { ansible_port: 22 } });
  expect(groups.g).toEqual(['a', 'b']);
});

describe('host patterns', () => {
  const select = async (pattern) =>
    (await inventoryOf({ hosts: '[w]\nw[1:4]\n[d]\nd1\nw4', retry: 'w2\r\nd1\r\n' })).select(pattern).join(' ');

  test.each(
    Object.entries({
      'd1,w1': 'w1 d1',
      'w:&d': 'w4',
      '!d': 'w1 w2 w3',
      'w[1:2]': 'w2 w3',
      'w[-1]': 'w4',
      'w[2:]': 'w3 w4',
      '*1': 'w1 d1',
      '~w[12]': 'w1 w2',
      '@retry': 'w2 d1',
    }),
  )('%s selects %s', async (pattern, hosts) => expect(await select(pattern)).toBe(hosts));

  test.each(['w,!w9', '', 'w[9]', '~('])('refuses "%s"', async (pattern) => {
    await expect(select(pattern)).rejects.toThrow(/host pattern/);
  });
});

describe('-e', () => {
  test.each([
    [`a=1 b='x y' c={{ a | d("p q") }} d=e=f`, { a: '1', b: 'x y', c: '{{ a | d("p q") }}', d: 'e=f' }],
    ['{"a": 1e3}', { a: 1000 }],
    ['{a: yes, b: !unsafe "{{ x }}"}', { a: true, b: { __ansible_unsafe: '{{ x }}' } }],
    ['@vars.yml', '@vars.yml'],
  ])('reads %s', (argument, expected) => expect(parseExtraVars(argument)).toEqual(expected));

  test.each(['a=b c', 'a="b', './vars.yml', '[1]'])('refuses %s', (argument) => {
    expect(() => parseExtraVars(argument)).toThrow(Refused);
  });
});

describe('vaults', () => {
  const inventory = fileURLToPath(
    new URL('../fixtures/ansible/vault-inline-and-whole-file/inventory/hosts.ini', import.meta.url),
  );
  const directory = () => folderWith({ wrong: 'wrong', program: '#!/bin/sh\necho dummy-vault-password' });

  test('any of the passwords opens them, and what they hold stays marked', async () => {
    const read = await readInventory({
      inventory,
      directory: directory(),
      vaultPasswords: [{ file: 'wrong' }, { file: 'program' }],
    });
    expect(read.value('w2', 'containerd_registry_auth').secretPaths).toEqual([[0, 'password']]);
    expect(read.value('w2', 'https_proxy').secretPaths).toEqual([[]]);
    expect(JSON.stringify([listing(read, {}), [...read.definitions('w2')]])).not.toMatch(/dummy|123456/);
  });

  test('a wrong password is named as the cause', async () => {
    await expect(
      readInventory({ inventory, directory: directory(), vaultPasswords: [{ file: 'wrong' }] }),
    ).rejects.toThrow(/vault.yml:1: .*does not open it/);
  });
});
