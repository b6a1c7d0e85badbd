import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Refused } from '../../../cluster/problem.ts';
import { FactsNeeded } from '../../../inventory/ansible/inventory.ts';
import { listing } from '../../../inventory/ansible/listing.ts';
import { inventoryOf } from './folder.ts';

/** Each value is what ansible-core 2.19.3, with ansible.utils, gave for the template in a playbook. */
const RECORDED = JSON.parse(readFileSync(new URL('templates.json', import.meta.url), 'utf8'));

const withVariables = (variables, hosts = 'h') => inventoryOf({ hosts, 'group_vars/all': JSON.stringify(variables) });
const valueOf = async (v, others = {}) => (await withVariables({ v, ...others })).value('h', 'v');

test.each(RECORDED)('$template', async ({ template, value }) => {
  expect((await valueOf(template, { d: { ok: 1, broken: '{{ nope }}' } })).value).toEqual(value);
});

test.each([
  ['{{ nope == 1 }}', /all:1: h: v cannot be evaluated: nope is undefined/],
  ['{{ 1 +', /never closed/],
  ['{{ v }}', /refers to itself: v > v/],
  [{ a: '{{ v }}', b: '{{ v }}' }, /refers to itself/],
  ["{{ lookup('pipe', 'true') }}", /pipe lookup runs a command/],
  ['{{ 1 | frobnicate }}', /filter is not supported \(frobnicate\)/],
  ["{{ ''.constructor }}", /no such item/],
  ["{{ groups['__proto__'] }}", /no such item/],
  ['{{ groups.all.append(1) }}', /only a list or dictionary that it made/],
  ["{{ 'x' * 10**9 }}", /more than \d+ characters/],
  ['{{ range(10**9) }}', /more than \d+ steps/],
  ['{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}', /more than \d+ steps/],
  ["{{ ('a' * 50 ~ '!') is match('(a+)+$') }}", /takes too long/],
  [`{{ ${'('.repeat(20_000)}1${')'.repeat(20_000)} }}`, /nested too deeply/],
  ["{{ lookup('password', '/dev/null') }}", /cannot keep its file/],
  ["{{ lookup('password', 'hosts/below', errors='ignore') }}", /cannot keep its file/],
])('refuses template %#', async (template, message) => {
  const error = await valueOf(template).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Refused);
  expect(error.message).toMatch(message);
});

test('omit drops a variable, a key or an item', async () => {
  expect(await valueOf('{{ omit }}')).toBeUndefined();
  expect((await valueOf({ a: '{{ omit }}', b: ['{{ omit }}', 1] })).value).toEqual({ b: [1] });
});

test('hosts share a result only if it is the same for each', async () => {
  const variables = {
    n: 0,
    map: { n: '{{ n }}' },
    copy: '{{ [map] }}',
    all: "{{ groups.all | map('extract', hostvars, ['map', 'n']) }}",
    fixed: '{{ [1] }}',
  };
  const inventory = await withVariables(variables, 'a\nb n=1\nc n=2');
  const each = (name) => inventory.hosts.map((host) => inventory.value(host, name));
  expect(each('copy').map(({ value }) => value[0].n)).toEqual([0, 1, 2]);
  expect(each('all')[2].value).toEqual([0, 1, 2]);
  expect(each('all')[1]).toBe(each('all')[2]);
  expect(each('fixed')[1]).toBe(each('fixed')[2]);
});

test('facts are needed even under default(), and are never templates', async () => {
  const v =
    "{{ ansible_eth0.name | default('') }} {{ hostvars.h.ansible_facts.eth0.name }} {{ ansible_user | default('root') }}";
  const inventory = await withVariables({ v, w: '{{ a_role_default }}' });
  expect(() => inventory.value('h', 'v')).toThrow(FactsNeeded);
  expect(listing(inventory, {}).hosts.h).toEqual({ v, w: '{{ a_role_default }}' });
  const asked = inventory.within({ facts: () => ({ ansible_eth0: { name: '{{ 1 }}' } }) });
  expect(asked.value('h', 'v').value).toBe('{{ 1 }} {{ 1 }} root');
});

describe('secrets', () => {
  const secret = "{{ lookup('password', inventory_dir ~ '/credentials/a.creds length=12 chars=digits') }}";

  test('a password file is made when first needed, for its owner alone, and then kept', async () => {
    const inventory = await withVariables({ secret });
    const file = join(inventory.value('h', 'inventory_dir').value, 'credentials/a.creds');
    expect(existsSync(file)).toBe(false);
    const { value } = inventory.value('h', 'secret');
    expect(value).toMatch(/^\d{12}$/);
    expect(readFileSync(file, 'utf8')).toBe(`${value}\n`);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(inventory.within({}).value('h', 'secret').value).toBe(value);
  });

  test.each([
    ['{{ secret | b64encode }}', [[]]],
    ['{{ hostvars.h.secret[:4] }}', [[]]],
    ['{{ [login] }}', [[0, 'word']]],
    ["{{ login | combine({'port': 1}) }}", [['word']]],
    ['{{ login | to_json }}', [[]]],
    ['{{ {secret: 1} }}', [[]]],
    ['{{ login.user }}!', []],
    ["{{ 'set' if secret else 'unset' }}", []],
  ])('%s is secret at %j', async (template, paths) => {
    expect((await valueOf(template, { secret, login: { user: 'ops', word: '{{ secret }}' } })).secretPaths).toEqual(
      paths,
    );
  });

  test.each(['{{ groups[secret] }}', "{{ 'a' | regex_replace(secret ~ '(') }}", '{{ lookup(secret) }}'])(
    'the error of %s does not quote it',
    async (template) => {
      const error = await valueOf(template, { secret }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(Refused);
      expect(error.message).not.toMatch(/\d{12}/);
    },
  );

  test('the listing masks them', async () => {
    const shown = { key_file: '~/.ssh/id', kube_token_auth: true };
    const inventory = await withVariables({
      ...shown,
      made: secret,
      ansible_ssh_pass: 1,
      registries: [{ password: 'p' }],
      proxy: 'http://u:p@a',
    });
    const mask = '********';
    expect(listing(inventory, {}).hosts.h).toEqual({
      ...shown,
      made: mask,
      ansible_ssh_pass: mask,
      registries: [{ password: mask }],
      proxy: `http://u:${mask}@a`,
    });
  });
});
