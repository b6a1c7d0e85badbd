/** Ansible's own settings, from `ansible.cfg` and the environment, as far as they bear on hosts and variables. */
import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { SecretRef } from '../../cluster/request.ts';
import { expandHome, readText } from './files.ts';
import type { Origin } from './inventory.ts';
import { refusal } from './refusal.ts';
import type { Findings } from './refusal.ts';

export interface Configured {
  name: string;
  value: string;
  origin: Origin;
}

export interface Configuration {
  /** By the connection variable that each is the default of. */
  login: ReadonlyMap<string, Configured>;
  vaultPasswords: SecretRef[];
  /** The setting that keeps this entry of an inventory folder from being read. */
  ignoring(entry: string): Configured | undefined;
}

/** A setting's keys in the file and its names in the environment. The last that is set wins. */
const LOGIN = {
  ansible_user: 'defaults.remote_user ANSIBLE_REMOTE_USER',
  ansible_port: 'defaults.remote_port ANSIBLE_REMOTE_PORT',
  ansible_private_key_file: 'defaults.private_key_file ANSIBLE_PRIVATE_KEY_FILE',
  ansible_connection: 'defaults.transport ANSIBLE_TRANSPORT',
  ansible_host_key_checking:
    'defaults.host_key_checking ssh_connection.host_key_checking ANSIBLE_HOST_KEY_CHECKING ANSIBLE_SSH_HOST_KEY_CHECKING',
  ansible_ssh_args: 'ssh_connection.ssh_args ANSIBLE_SSH_ARGS',
  ansible_ssh_common_args: 'ssh_connection.ssh_common_args ANSIBLE_SSH_COMMON_ARGS',
  ansible_ssh_extra_args: 'ssh_connection.ssh_extra_args ANSIBLE_SSH_EXTRA_ARGS',
  ansible_ssh_executable: 'ssh_connection.ssh_executable ANSIBLE_SSH_EXECUTABLE',
  ansible_ssh_pkcs11_provider: 'ssh_connection.pkcs11_provider ANSIBLE_PKCS11_PROVIDER',
  ansible_become_method: 'privilege_escalation.become_method ANSIBLE_BECOME_METHOD',
  ansible_become_user: 'privilege_escalation.become_user ANSIBLE_BECOME_USER',
  ansible_become_exe: 'privilege_escalation.become_exe ANSIBLE_BECOME_EXE',
  ansible_become_flags: 'privilege_escalation.become_flags ANSIBLE_BECOME_FLAGS',
};

const READING = {
  vaultFile: 'defaults.vault_password_file ANSIBLE_VAULT_PASSWORD_FILE',
  vaultIdentities: 'defaults.vault_identity_list ANSIBLE_VAULT_IDENTITY_LIST',
  extensions: 'defaults.inventory_ignore_extensions inventory.ignore_extensions ANSIBLE_INVENTORY_IGNORE',
  patterns: 'defaults.inventory_ignore_patterns inventory.ignore_patterns ANSIBLE_INVENTORY_IGNORE_REGEX',
};

/** Any value but Ansible's default would give variables other values than Keelson finds. */
const REFUSED: [places: string, usual: RegExp, remedy: string][] = [
  [
    'defaults.hash_behaviour ANSIBLE_HASH_BEHAVIOUR',
    /^replace$/,
    'Merge maps with the combine filter where you need it, and remove the setting.',
  ],
  [
    'defaults.precedence ANSIBLE_PRECEDENCE',
    /^all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play$/,
    "Order your variables by Ansible's usual precedence, and remove the setting.",
  ],
  [
    'defaults.vars_plugins_enabled ANSIBLE_VARS_ENABLED',
    /^(ansible\.builtin\.)?host_group_vars$/,
    "Keep the plugin's variables in a vault or pass them with -e @FILE, and remove the setting.",
  ],
  [
    'defaults.yaml_valid_extensions ANSIBLE_YAML_FILENAME_EXT',
    /^\.yml,\.yaml,\.json$/,
    'End the names of YAML files in .yml, and remove the setting.',
  ],
];

const PASSWORDS: [places: string, flag: string][] = [
  ['defaults.ask_pass defaults.connection_password_file ANSIBLE_ASK_PASS', '-k'],
  ['privilege_escalation.become_ask_pass defaults.become_password_file ANSIBLE_BECOME_ASK_PASS', '-K'],
  ['defaults.ask_vault_pass ANSIBLE_ASK_VAULT_PASS', '--ask-vault-pass'],
];

const THAT_MATTER = new Set(
  [...Object.values(LOGIN), ...Object.values(READING), ...REFUSED.map(([places]) => places)].join(' ').split(' '),
);

/** As Python's configparser reads it for Ansible. Gives the settings by `section.key`. */
function parse(file: string): Map<string, Configured> {
  const settings = new Map<string, Configured>();
  let section: string | undefined;
  let open: { setting: Configured; indent: number } | undefined;
  for (const [index, whole] of readText(file)
    .split(/\r\n?|\n/)
    .entries()) {
    const line = whole.replace(/\s;.*/s, '').trim();
    if (line === '' || /^[#;]/.test(line)) continue;
    const [origin, indent, separator] = [{ file, line: index + 1 }, whole.search(/\S/), line.search(/[=:]/)];
    if (open && indent > open.indent) {
      open.setting.value = `${open.setting.value} ${line}`.trim();
    } else if (line.startsWith('[') && line.includes(']')) {
      [section, open] = [line.slice(1, line.indexOf(']')), undefined];
    } else if (section !== undefined && separator > 0) {
      const name = line.slice(0, separator).trim().toLowerCase();
      open = { setting: { name, value: line.slice(separator + 1).trim(), origin }, indent };
      settings.set(`${section}.${name}`, open.setting);
    } else {
      throw refusal(origin, 'Expected a [section], or key = value below one.');
    }
  }
  return settings;
}

/** Like Ansible, it passes over a place that it may not look into. */
const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();

function fileInForce(directory: string): string | undefined {
  const named = process.env.ANSIBLE_CONFIG ? resolve(directory, expandHome(process.env.ANSIBLE_CONFIG)) : undefined;
  // Anyone could have left a file in such a folder, and a setting can name a program.
  const openToAll = existsSync(directory) && (statSync(directory).mode & 0o002) !== 0;
  return [
    ...(named === undefined ? [] : [named, join(named, 'ansible.cfg')]),
    ...(openToAll ? [] : [join(directory, 'ansible.cfg')]),
    expandHome('~/.ansible.cfg'),
    '/etc/ansible/ansible.cfg',
  ].find(isFile);
}

/** People expect a file beside the inventory to count, and it does only when they work in that folder. */
export function warnOfUnread(folders: string[], directory: string, findings: Findings): void {
  const inForce = fileInForce(directory);
  for (const file of new Set([directory, ...folders].map((folder) => join(folder, 'ansible.cfg')))) {
    if (file === inForce || !isFile(file)) continue;
    const keys =
      readText(file)
        .toLowerCase()
        .match(/^\w+(?=\s*[=:])/gm) ?? [];
    const names = keys.filter((key) => [...THAT_MATTER].some((place) => place.endsWith(`.${key}`)));
    if (names.length === 0) continue;
    const message = `Ansible would not read this file from ${directory}, so Keelson does not apply ${names.join(', ')}.`;
    findings.warn({ file }, message, 'To apply it, name it in ANSIBLE_CONFIG.');
  }
}

const unquoted = (text: string): string => text.trim().replace(/^(["'])(.*)\1$/s, '$2');
const items = (setting?: Configured): string[] => (setting?.value ?? '').split(',').map(unquoted).filter(Boolean);

function patternsIn(setting?: Configured): RegExp[] {
  return items(setting).map((pattern) => {
    try {
      return new RegExp(pattern);
    } catch {
      throw refusal(setting?.origin ?? { file: '' }, `${JSON.stringify(pattern)} is not a regular expression.`);
    }
  });
}

export function readConfiguration(directory: string, findings: Findings): Configuration {
  const file = fileInForce(directory);
  const written = file === undefined ? new Map<string, Configured>() : parse(file);
  const at = (name: string): Configured | undefined => {
    if (name.includes('.')) return written.get(name);
    const value = process.env[name];
    return value ? { name, value, origin: { file: 'the environment' } } : undefined;
  };
  const find = (places: string): Configured | undefined => {
    const found = places.split(' ').map(at).findLast(Boolean);
    return found?.value ? { ...found, value: unquoted(found.value) } : undefined;
  };
  const pathIn = ({ value, origin }: Configured): string =>
    resolve(origin.file === file ? dirname(file) : directory, expandHome(value));

  for (const [places, usual, remedy] of REFUSED) {
    const found = find(places);
    if (!found || usual.test(items(found).join())) continue;
    const message = `${found.name} is ${JSON.stringify(found.value)}, which Keelson cannot honour.`;
    findings.record(refusal(found.origin, message, remedy));
  }
  for (const [places, flag] of PASSWORDS) {
    const found = find(places);
    if (!found || /^(false|no|off|n|f|0)$/i.test(found.value)) continue;
    findings.warn(found.origin, `Keelson does not act on ${found.name}.`, `To give the password, use ${flag}.`);
  }

  const login = Object.entries(LOGIN).flatMap(([variable, places]): [string, Configured][] => {
    const found = find(places);
    if (!found) return [];
    return [[variable, variable.endsWith('_file') ? { ...found, value: pathIn(found) } : found]];
  });
  const [vaultFile, extensions, patterns] = [READING.vaultFile, READING.extensions, READING.patterns].map(find);
  const identities = items(find(READING.vaultIdentities)).map((identity) => identity.replace(/^[^@]*@/, ''));
  const vaultFiles = [...identities.filter((one) => one !== 'prompt'), ...(vaultFile ? [pathIn(vaultFile)] : [])];
  const expressions = patternsIn(patterns);
  return {
    login: new Map(login),
    vaultPasswords: vaultFiles.map((path) => ({ file: path })),
    ignoring(entry) {
      if (items(extensions).some((ending) => entry.endsWith(ending))) return extensions;
      return expressions.some((expression) => expression.test(entry)) ? patterns : undefined;
    },
  };
}
