import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listing } from '../../../inventory/ansible/listing.ts';
import { readInventory } from '../../../inventory/ansible/read.ts';
import { folderWith } from './folder.ts';

const SEED = Number(process.env.SEED ?? 1);
const CASES = 40;

const spelt = (characters) => fc.string({ unit: fc.constantFrom(...characters), minLength: 1, maxLength: 5 });
const iniValue = fc
  .oneof(
    spelt('0017._ex-+'),
    fc.constantFrom(
      'True',
      'true',
      'None',
      '"07"',
      `'"07"'`,
      '"a b"',
      'a#b',
      '3 # n',
      '1,2',
      '"[1, (2,)]"',
      `"{'a': 1.0}"`,
      '',
    ),
  )
  .filter((text) => !text.includes('...') && !/e\+?\d{3}/.test(text));
const yamlValue = fc.oneof(
  spelt('0018._:ex+').filter((text) => !/:$|^\.\.\.|^\+?0x_+$/.test(text)),
  fc.constantFrom(
    'yes',
    'Off',
    'y',
    'oN',
    '~',
    '',
    '"1"',
    '-0x1F',
    '1.0e+3',
    '[a, 010]',
    '{a: 1, a: 2}',
    '{<<: {a: 1, b: 1}, b: 2}',
  ),
);
const variables = (value) => fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), value), { maxLength: 2 });
const group = fc.record({
  hosts: fc.array(
    fc.tuple(fc.constantFrom('h1', 'h2', 'h3:2222', 'h[1:3]', 'h[08:12:2]', 'h[a:b]:22'), variables(iniValue)),
    { maxLength: 2 },
  ),
  children: fc.uniqueArray(fc.nat(4), { maxLength: 2 }),
  vars: variables(iniValue),
  priority: fc.option(fc.nat(2)),
  file: fc.constantFrom('', '.yml', '.json', '/x.yaml', '/sub/x', '/x.bak'),
  fileVars: variables(yamlValue),
});
const inventories = fc.record({
  yaml: fc.boolean(),
  groups: fc.array(group, { minLength: 5, maxLength: 5 }),
  names: fc.shuffledSubarray(['a', 'B', 'c', 'd', 'e'], { minLength: 5 }),
  hostFile: variables(yamlValue),
});

const yamlLines = (pairs, margin = '') => pairs.map(([key, value]) => `${margin}${key}: ${value}`);

/** The names of each case have a prefix of their own, so that one run of Ansible reads them all. */
function filesOf({ yaml, groups, names, hostFile }, number) {
  const prefix = `c${number}_`;
  const files = { [`host_vars/${prefix}h1.yml`]: yamlLines(hostFile).join('\n') };
  const lines = groups.flatMap(({ hosts, children, vars, priority, file, fileVars }, at) => {
    const name = prefix + names[at];
    const below = children.filter((child) => child > at).map((child) => prefix + names[child]);
    const ranked = priority === null ? [] : [['ansible_group_priority', priority]];
    files[`group_vars/${name}${file}`] = yamlLines(fileVars).join('\n');
    if (!yaml) {
      const pair = ([key, value]) => `${key}=${value}`;
      const entries = hosts.map(([host, own]) => [prefix + host, ...own.map(pair)].join(' '));
      return [
        `[${name}]`,
        ...entries,
        `[${name}:children]`,
        ...below,
        `[${name}:vars]`,
        ...[...vars, ...ranked].map(pair),
      ];
    }
    const quoted = (pairs) => pairs.map(([key, value]) => [key, JSON.stringify(value)]);
    const entries = hosts.flatMap(([host, own]) => [`    ${prefix}${host}:`, ...yamlLines(quoted(own), '      ')]);
    const body = ['  children:', ...below.map((child) => `    ${child}:`), '  hosts:', ...entries];
    return [`${name}:`, ...body, '  vars:', ...yamlLines([...quoted(vars), ...ranked], '    ')];
  });
  // Older releases pass over *.ini in a folder.
  return { ...files, [yaml ? `${prefix}.yml` : prefix]: lines.join('\n') };
}

test(`generated inventories read as ansible-inventory reads them (seed ${SEED})`, async ({ skip }) => {
  const files = Object.assign({}, ...fc.sample(inventories, { seed: SEED, numRuns: CASES }).map(filesOf));
  const inventory = folderWith({ ...files, 'group_vars/all': 'b: from all' });
  const home = folderWith({ 'ansible.cfg': '' });
  const run = spawnSync('ansible-inventory', ['-i', inventory, '--list', '--output', 'list.json'], {
    cwd: home,
    env: {
      PATH: process.env.PATH,
      HOME: home,
      ANSIBLE_HOME: home,
      LC_ALL: 'C.UTF-8',
      ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: '1',
    },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  skip(run.error?.code === 'ENOENT', 'ansible-inventory is not on the PATH: install ansible-core');
  expect(run.status, String(run.stderr)).toBe(0);
  const { _meta, ...groups } = JSON.parse(readFileSync(join(home, 'list.json'), 'utf8'));
  const members = (name) => [...(groups[name]?.hosts ?? []), ...(groups[name]?.children ?? []).flatMap(members)];

  const ours = listing(await readInventory({ inventory }), { showSecrets: true });

  expect(Object.keys(ours.hosts).length).toBeGreaterThan(CASES);
  expect(ours.hosts).toEqual(_meta.hostvars);
  for (const [name, hosts] of Object.entries(ours.groups)) expect(new Set(hosts), name).toEqual(new Set(members(name)));
});
