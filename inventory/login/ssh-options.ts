import { split } from 'shlex';
import type { Problem } from '../../cluster/problem.ts';
import type { Origin } from '../ansible/inventory.ts';

/** One option of OpenSSH's, from a command line, a configuration file or the variable that stands for it. */
export interface SshOption {
  /** In lower case. */
  name: string;
  /** As the user spelled it, for messages. */
  label: string;
  words: string[];
  /** Lazy: finding a variable's definition costs more than reading it, and only problems need it. */
  origin: () => Origin;
  /** Some of its text came from a vault. */
  secret?: boolean;
}

export type Report = (severity: Problem['severity'], origin: Origin, message: string, remedy: string) => void;

/** Options whose value is a command line, which is the shell's to split. */
const COMMANDS = new Set(['proxycommand', 'localcommand', 'remotecommand', 'knownhostscommand']);

/** Reads `Name value` or `Name=value`. Throws if it has no value or an open quote. */
export function parseOption(text: string): Pick<SshOption, 'name' | 'label' | 'words'> {
  const [, label = '', value = ''] = /^([^\s=]*)\s*=?\s*(.*)$/s.exec(text.trim()) ?? [];
  const name = label.toLowerCase();
  const words = COMMANDS.has(name) ? [value] : split(withoutComment(value));
  if (!words[0]) throw new Error(`${label} has no value`);
  return { name, label, words };
}

function withoutComment(value: string): string {
  for (const { 0: token, index } of value.matchAll(/"[^"]*"|'[^']*'|(?<=^|\s)#/g)) {
    if (token === '#') return value.slice(0, index);
  }
  return value;
}

const HONOURED = new Set(
  `hostname port user identityfile identitiesonly identityagent userknownhostsfile globalknownhostsfile hostkeyalias
  stricthostkeychecking connecttimeout proxyjump proxycommand pubkeyauthentication configfile`.split(/\s+/),
);

/** They tune the `ssh` program or an interactive session, and change neither who logs in nor where. */
const HARMLESS =
  /^(control|serveralive|forward|gssapi|kbdinteractive|canonical|tunnel|x11|xauth)|forward$|^(addkeystoagent|addressfamily|batchmode|challengeresponseauthentication|channeltimeout|checkhostip|clearallforwardings|compression|compressionlevel|connectionattempts|enableescapecommandline|escapechar|exitonforwardfailure|fingerprinthash|gatewayports|hashknownhosts|ignoreunknown|ipqos|loglevel|numberofpasswordprompts|obscurekeystroketiming|passwordauthentication|permitlocalcommand|protocol|rekeylimit|requesttty|sendenv|setenv|streamlocalbindunlink|syslogfacility|tcpkeepalive|updatehostkeys|usekeychain|useroaming|visualhostkey|warnweakcrypto)$/;

const isSet = (value: string): boolean => !/^(no|none|false)$/i.test(value);
const USE_A_KEY = 'Log in with a plain key, an agent or a password.';

const LACKING = new Map<string, [applies: (value: string) => boolean, what: string, remedy: string]>([
  ['certificatefile', [isSet, 'user certificates', USE_A_KEY]],
  ['pkcs11provider', [isSet, 'PKCS#11 tokens', "Load the token's key into an agent with ssh-add -s."]],
  ['securitykeyprovider', [isSet, 'security keys', USE_A_KEY]],
  ['hostbasedauthentication', [isSet, 'host-based authentication', USE_A_KEY]],
  [
    'preferredauthentications',
    [(value) => !/publickey|password|keyboard-interactive/.test(value), 'GSSAPI or host-based logins', USE_A_KEY],
  ],
  ['knownhostscommand', [isSet, 'host keys from a command', 'Write the keys to a file for UserKnownHostsFile.']],
  ['revokedhostkeys', [isSet, 'key revocation lists', 'Mark the keys @revoked in known_hosts.']],
  ['proxyusefdpass', [isSet, 'descriptor passing', 'Use a ProxyCommand that relays its input and output.']],
  ['canonicalizehostname', [isSet, 'canonical host names', 'Give full names, and set it to no for these hosts.']],
  ['bindaddress', [isSet, 'a chosen source address', 'Use a ProxyCommand such as nc -s.']],
  ['bindinterface', [isSet, 'a chosen source interface', 'Use a ProxyCommand such as nc -s.']],
]);

/** Says so if an option in force is one that Keelson does not act on. */
export function checkOption({ name, label, words, origin }: SshOption, report: Report): void {
  if (HONOURED.has(name)) return;
  const lacking = LACKING.get(name);
  if (lacking) {
    const [applies, what, remedy] = lacking;
    if (applies(words.join(' '))) report('error', origin(), `${label} asks for ${what}, which Keelson lacks.`, remedy);
  } else if (!HARMLESS.test(name)) {
    report('warning', origin(), `Keelson does not apply the SSH option ${label}.`, 'It connects without it.');
  }
}
