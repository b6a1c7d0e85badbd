import type { Inventory, Origin, Value } from '../ansible/inventory.ts';
import { sealedVariable } from '../secret-variable.ts';
import type { Report, SshOption } from './ssh-options.ts';
import { SETTINGS, type SettingName } from './variables.ts';
import type { Workstation } from './workstation.ts';

const SUPPORTED: [setting: SettingName, accepted: RegExp, remedy: string][] = [
  ['connection', /^(ansible\.(builtin|legacy)\.)?(ssh|paramiko|paramiko_ssh|smart)$/, 'Reach the host over SSH.'],
  ['executable', /^(\S*\/)?ssh$/, 'Keelson speaks SSH itself: express the wrapper as a ProxyCommand.'],
  ['becomeMethod', /^(ansible\.(builtin|legacy)\.)?sudo$/, 'Use sudo, or log in as root.'],
  ['becomeUser', /^root$/, 'Keelson works as root: remove the variable.'],
  ['becomeProgram', /^(\/usr)?(\/bin\/)?sudo$/, 'Use sudo, or log in as root.'],
  ['becomeFlags', /^-[HSn]+(\s+-[HSn]+)*$/, 'Keelson chooses the flags of sudo: remove the variable.'],
];

const STRONGEST_FIRST = new Map(Object.entries(SETTINGS).map(([setting, { names }]) => [setting, names.toReversed()]));

/** One host's connection variables, whichever of their names they go by. */
export class HostVariables {
  readonly host: string;
  readonly #inventory: Inventory;
  readonly #report: Report;

  constructor(inventory: Inventory, host: string, report: Report) {
    this.#inventory = inventory;
    this.host = host;
    this.#report = report;
  }

  /** The variable as the option of `ssh` that Ansible makes of it. */
  option(setting: SettingName, name: string = setting): SshOption | undefined {
    const found = this.#find(setting);
    if (!found) return this.#configured(setting, name);
    const { variable, value, secretPaths } = found;
    const origin = (): Origin => this.#origin(variable);
    if (typeof value === 'object') {
      this.#report('error', origin(), `${variable} is a list or a map.`, 'Give it a single value.');
      return undefined;
    }
    return { name, label: variable, words: [String(value).trim()], origin, secret: secretPaths.length > 0 };
  }

  flag(setting: SettingName): boolean | undefined {
    const option = this.option(setting);
    const [word = ''] = option?.words ?? [];
    if (/^(true|yes|on|y|t|1)$/i.test(word)) return true;
    if (/^(false|no|off|n|f|0)$/i.test(word)) return false;
    if (option) this.#report('error', option.origin(), `${option.label} is "${word}".`, 'Set it to true or false.');
    return undefined;
  }

  sealed(setting: SettingName): string | undefined {
    const found = this.#find(setting);
    return found && sealedVariable(this.#inventory, this.host, found.variable);
  }

  /** In the order of Ansible's command line for `ssh`, where the first value of an option wins. */
  sshOptions(workstation: Workstation): SshOption[] {
    const unchecked = this.flag('hostKeyChecking') === false && this.option('hostKeyChecking', 'stricthostkeychecking');
    return [
      ...this.#arguments('sshArgs', workstation),
      unchecked ? { ...unchecked, words: ['no'] } : undefined,
      this.option('port', 'port'),
      this.option('keyFile', 'identityfile'),
      this.option('user', 'user'),
      this.option('timeout', 'connecttimeout'),
      this.option('pkcs11', 'pkcs11provider'),
      ...this.#arguments('commonArgs', workstation),
      ...this.#arguments('extraArgs', workstation),
    ].filter((option) => option !== undefined);
  }

  /** Reports each way of logging in or becoming root that Keelson lacks. */
  checkSupport(): void {
    for (const [setting, accepted, remedy] of SUPPORTED) {
      const option = this.option(setting);
      const [word = ''] = option?.words ?? [];
      if (option && !accepted.test(word)) {
        this.#report('error', option.origin(), `Keelson cannot log in with ${option.label}: ${word}.`, remedy);
      }
    }
    const key = this.#find('keyText');
    if (key) {
      const remedy = 'Name a file in ansible_ssh_private_key_file, or load the key into an agent.';
      this.#report('error', this.#origin(key.variable), `Keelson cannot take a key from ${key.variable}.`, remedy);
    }
  }

  #arguments(setting: SettingName, workstation: Workstation): SshOption[] {
    const option = this.option(setting);
    if (!option) return [];
    const { label, words, origin, secret } = option;
    try {
      return workstation.arguments(words.join(' ')).map((argument) => ({ ...argument, origin, secret }));
    } catch (error) {
      const message = `Cannot read ${label}: ${(error as Error).message}.`;
      this.#report('error', origin(), message, 'Write it as options of ssh, such as -o ProxyJump=user@host.');
      return [];
    }
  }

  #find(setting: SettingName): (Value & { variable: string }) | undefined {
    for (const variable of STRONGEST_FIRST.get(setting) ?? []) {
      const found = this.#inventory.value(this.host, variable);
      if (found && found.value !== null && found.value !== '') return { variable, ...found };
    }
    return undefined;
  }

  #configured(setting: SettingName, name: string): SshOption | undefined {
    const found = this.#inventory.loginDefaults.get(SETTINGS[setting].names[0] ?? '');
    return found && { name, label: found.name, words: [found.value], origin: () => found.origin };
  }

  #origin(variable: string): Origin {
    return this.#inventory.definitions(this.host).get(variable)?.origin ?? this.#inventory.hostOrigin(this.host);
  }
}
