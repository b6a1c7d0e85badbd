import { Option } from 'commander';
import { Refused } from '../cluster/problem.ts';

/** Ansible's flags, as every command that names a cluster takes them. */
export interface ClusterOptions {
  inventory?: string[];
  extraVars?: string[];
  user?: string;
  privateKey?: string;
  askPass?: boolean;
  askBecomePass?: boolean;
  limit?: string;
  vaultPasswordFile?: string[];
  askVaultPass?: boolean;
  acceptNewHostKeys?: boolean;
}

const collect = (value: string, before: string[] = []): string[] => [...before, value];

const COMMAND_FOR_TAG: [tag: RegExp, command: string][] = [
  [/upgrade/, 'upgrade'],
  [/facts/, 'status'],
  [/^(client|kubectl|kubeconfig)$/, 'kubeconfig'],
  [/^(asserts|check)$/, 'validate'],
];

function refuseTags(tags: string): never {
  const commands = tags.split(',').map((tag) => COMMAND_FOR_TAG.find(([known]) => known.test(tag))?.[1] ?? 'apply');
  const advice = [...new Set(commands)].map((command) => `\`keelson ${command}\``).join(' and ');
  throw new Refused(
    `Keelson has no --tags. Use ${advice}: only what differs is changed, and \`keelson plan\` shows it.`,
  );
}

function refuse(message: string): () => never {
  return () => {
    throw new Refused(message);
  };
}

function only(flag: string, accepted: string): Option {
  return new Option(`${flag} <name>`).hideHelp().argParser((value) => {
    if (value !== accepted) throw new Refused(`Keelson becomes root through sudo, so ${flag} can only be ${accepted}.`);
    return value;
  });
}

export const clusterOptions: Option[] = [
  new Option('-i, --inventory <source>', 'an inventory file or folder, or git+URL#REF:PATH; may be repeated').argParser(
    collect,
  ),
  new Option('-e, --extra-vars <vars>', 'key=value, YAML or JSON, or @file; may be repeated').argParser(collect),
  new Option('-l, --limit <pattern>', 'only these hosts'),
  new Option('-u, --user <name>', 'log in as this user, where the inventory names none'),
  new Option('--private-key <file>', 'log in with this key, where the inventory names none'),
  new Option('-k, --ask-pass', 'ask for the SSH password'),
  new Option('-K, --ask-become-pass', 'ask for the sudo password'),
  new Option('-b, --become', 'changes nothing: Keelson uses sudo whenever the user is not root'),
  new Option('--vault-password-file <file>', 'read a vault password; may be repeated').argParser(collect),
  new Option('-J, --ask-vault-pass', 'ask for the vault password'),
  new Option('--accept-new-host-keys', 'trust and record the keys of hosts that have none recorded'),
  only('--become-user', 'root'),
  only('--become-method', 'sudo'),
  new Option('-t, --tags <tags>').hideHelp().argParser(refuseTags),
  new Option('--skip-tags <tags>')
    .hideHelp()
    .argParser(refuse('Keelson has no --skip-tags. Use `keelson apply`, which changes only what differs.')),
  new Option('-C, --check').hideHelp().argParser(refuse('Keelson has no --check. Use `keelson plan`.')),
];
