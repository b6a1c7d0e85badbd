import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { describeProblem } from '../../../cluster/problem.ts';
import { readInventory } from '../../../inventory/ansible/read.ts';
import { BUILT, KUBESPRAY_HOSTS, site, vaulted } from '../site.ts';
import { folderWith, inventoryOf } from './folder.ts';

afterEach(() => vi.unstubAllEnvs());

const CONFIGURATION = `# ours
[defaults]
Remote_User = deploy ; not root
remote_port: 2222
private_key_file = keys/id
host_key_checking = False
forks = 50

[ssh_connection]
ssh_args = -o ControlMaster=auto
  -o ProxyJump=gate.example
`;

test.each([CONFIGURATION, `\ufeff${CONFIGURATION.replaceAll('\n', ' \r\n')}`])('gives logins %#', async (text) => {
  const { host, folder, errors, loaded } = await site(BUILT, { files: { 'ansible.cfg': text } });
  expect(errors).toEqual([]);
  expect(host('w1').login).toMatchObject({
    user: 'deploy',
    port: 2222,
    identityFiles: [join(folder, 'keys/id')],
    newHostKeys: 'accept',
    jumps: [{ address: 'gate.example' }],
  });
  expect(loaded.inventory.value('w1', 'ansible_user')).toBeUndefined();
});

test('is below the environment, the command line and the inventory', async () => {
  const options = { hosts: `${KUBESPRAY_HOSTS}w3 ansible_ssh_user=own`, files: { 'ansible.cfg': CONFIGURATION } };
  const users = async (defaults?) => {
    const { host } = await site(BUILT, { ...options, defaults });
    return [host('w1').login.user, host('w3').login.user];
  };
  vi.stubEnv('ANSIBLE_REMOTE_USER', 'exported');
  expect(await users()).toEqual(['exported', 'own']);
  expect(await users({ ansible_user: 'typed' })).toEqual(['typed', 'own']);
});

test('opens vaults with a password file that is named from its own folder', async () => {
  vi.stubEnv('ANSIBLE_CONFIG', 'settings');
  const inventory = await inventoryOf({
    hosts: 'a',
    'group_vars/all': vaulted('word: hidden'),
    'settings/ansible.cfg': '[defaults]\nvault_password_file = password',
    'settings/password': 'open sesame\n',
  });
  expect(inventory.value('a', 'word')?.value).toBe('hidden');
});

test('passes over the files that it tells Ansible to ignore, and says so', async () => {
  const files = {
    'ansible.cfg': '[defaults]\ninventory_ignore_extensions = ~, .ini\n[inventory]\nignore_patterns = ^old',
    'prod/hosts': 'a',
    'prod/sample.ini': 'b',
    'prod/older/hosts': 'c',
  };
  const { hosts, warnings } = await inventoryOf(files, { inventory: 'prod' });
  expect(hosts).toEqual(['a']);
  expect(warnings.map(describeProblem)).toEqual([expect.stringMatching(/sample.ini: .*inventory_ignore_extensions/)]);
});

test.each([
  ['[defaults]\n\nhash_behaviour = merge', /ansible.cfg:3: hash_behaviour is "merge"/],
  ['[defaults]\nvars_plugins_enabled = host_group_vars, community.sops.sops', /ansible.cfg:2: vars_plugins_enabled/],
  ['remote_user = a', /ansible.cfg:1: Expected a \[section\]/],
])('refuses %j', async (text, words) => {
  await expect(inventoryOf({ hosts: 'a', 'ansible.cfg': text })).rejects.toThrow(words);
});

test('names its line for a way of logging in that Keelson lacks', async () => {
  const text =
    '[defaults]\nhash_behaviour = replace\n[privilege_escalation]\nbecome_method = su\nbecome_ask_pass = True';
  expect(await site(BUILT, { files: { 'ansible.cfg': text } })).toMatchObject({
    errors: [expect.stringMatching(/^ansible.cfg:4: Keelson cannot log in with become_method: su/)],
    warnings: [expect.stringMatching(/^ansible.cfg:5: .*use -K/)],
  });
});

test('is not applied from beside the inventory or from a folder open to all, and a warning says so', async () => {
  const directory = folderWith({ 'prod/hosts': 'a', 'prod/ansible.cfg': CONFIGURATION, 'ansible.cfg': CONFIGURATION });
  chmodSync(directory, 0o777);
  const { loginDefaults, warnings } = await readInventory({ inventory: 'prod/hosts', directory });
  expect(loginDefaults.get('ansible_port')).toBeUndefined();
  expect(warnings).toMatchObject(
    ['ansible.cfg', 'prod/ansible.cfg'].map((name) => ({
      file: join(directory, name),
      message: expect.stringContaining('remote_user, remote_port, private_key_file, host_key_checking, ssh_args'),
    })),
  );
});

test("an inventory program runs on a worker that cannot enter the command's folder", async () => {
  const folder = folderWith({ hosts: `#!/bin/sh\necho '{"all": ["a"], "_meta": {"hostvars": {}}}'` });
  // A loop stands in for a lack of permission, which would not stop root.
  const directory = join(folder, 'loop');
  symlinkSync(directory, directory);
  expect((await readInventory({ inventory: join(folder, 'hosts'), directory })).hosts).toEqual(['a']);
});
