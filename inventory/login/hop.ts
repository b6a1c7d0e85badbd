import { isIPv4 } from 'node:net';
import type { SshHop } from '../../cluster/login.ts';
import type { Origin } from '../ansible/inventory.ts';
import { addressOf, applySshConfig, OptionSet, type Section } from './ssh-config.ts';
import { checkOption, type Report, type SshOption } from './ssh-options.ts';
import type { Workstation } from './workstation.ts';

const USER_KNOWN_HOSTS = ['~/.ssh/known_hosts', '~/.ssh/known_hosts2'];
const GLOBAL_KNOWN_HOSTS = ['/etc/ssh/ssh_known_hosts'];
/** Stands in for /dev/null: the user's own file is left alone, and a changed key is still noticed. */
const SEPARATE_KNOWN_HOSTS = '~/.ssh/keelson_known_hosts';

/** What all the servers on the way to one host have in common. */
export interface Setup {
  workstation: Workstation;
  config: Section[];
  report: Report;
  acceptNewHostKeys: boolean;
  agentSocket: string | undefined;
  passphrase: string | undefined;
}

export interface Server {
  /** What it was called before HostName applied. */
  name: string;
  hop: SshHop;
  /** Its ProxyJump or ProxyCommand, even if that says `none`. */
  proxy: SshOption | undefined;
  namesKnownHosts: boolean;
}

/** What `ssh NAME` would connect to, given these options on its command line. */
export function resolveServer(name: string, origin: () => Origin, given: SshOption[], setup: Setup): Server {
  const { workstation, report } = setup;
  const options = new OptionSet(given);
  applySshConfig(setup.config, name, options, workstation.user, report);
  for (const option of options.first.values()) checkOption(option, report);

  const address = addressOf(name, options).replace(/^\[(.*)\]$/, '$1');
  if (!/^[\w:][\w.:%-]*$/.test(address) || (/^\d+(\.\d+){2,}$/.test(address) && !isIPv4(address))) {
    const message = `${JSON.stringify(address)} is not a host name or an IP address.`;
    report('error', (options.first.get('hostname')?.origin ?? origin)(), message, 'Correct the address.');
  }
  const port = wholeNumber(options.first.get('port'), 65_535, report) ?? 22;
  const user = options.word('user') ?? workstation.user;
  const hostKeyAlias = options.word('hostkeyalias');
  const tokens = { d: workstation.home, u: workstation.user, ...tokensOf(name, { address, port, user, hostKeyAlias }) };
  const path = (word: string, option: SshOption): string => workstation.path(expandPath(word, option, tokens, report));
  const pathsIn = (option: SshOption): string[] =>
    option.words.filter((word) => word !== 'none' && word !== '/dev/null').map((word) => path(word, option));

  const usesKeys = choice(options.first.get('pubkeyauthentication'), ['unbound', 'host-bound'], report) !== 'no';
  const named = [...options.identityFiles];
  const identityFiles = named.length > 0 ? named.flatMap(pathsIn) : workstation.defaultIdentityFiles;
  const strictness = choice(options.first.get('stricthostkeychecking'), ['ask', 'accept-new'], report);
  const hop: SshHop = {
    address,
    port,
    user,
    hostKeyAlias,
    identityFiles: usesKeys ? [...new Set(identityFiles)] : [],
    identitiesOnly: !usesKeys || choice(options.first.get('identitiesonly'), [], report) === 'yes' || undefined,
    passphrase: setup.passphrase,
    agentSocket: agentSocket(options.first.get('identityagent'), path) ?? setup.agentSocket,
    knownHostsFiles: knownHostsFiles(options, pathsIn, setup),
    newHostKeys: setup.acceptNewHostKeys || strictness === 'no' || strictness === 'accept-new' ? 'accept' : 'refuse',
    connectTimeoutSeconds: wholeNumber(options.first.get('connecttimeout'), 86_400, report) ?? 10,
  };
  return { name, hop, proxy: options.first.get('proxy'), namesKnownHosts: options.first.has('userknownhostsfile') };
}

/** What `%h` and its like stand for. */
export function tokensOf(
  name: string,
  { address, port, user, hostKeyAlias }: Pick<SshHop, 'address' | 'port' | 'user' | 'hostKeyAlias'>,
): Record<string, string> {
  return { '%': '%', h: address, p: String(port), r: user, n: name, k: hostKeyAlias ?? name };
}

function expandPath(word: string, option: SshOption, tokens: Record<string, string>, report: Report): string {
  return word.replace(/%(.)|\$\{(\w+)\}|^\$(\w+)/g, (whole, token?: string, braced?: string, bare?: string) => {
    const value = token === undefined ? process.env[braced ?? bare ?? ''] : tokens[token];
    if (value === undefined) {
      report('error', option.origin(), `${whole} in ${option.label} stands for nothing.`, 'Write the path in full.');
    }
    return value ?? whole;
  });
}

function agentSocket(
  option: SshOption | undefined,
  path: (word: string, option: SshOption) => string,
): string | undefined {
  const [word = ''] = option?.words ?? [];
  if (!option || /^\$?\{?SSH_AUTH_SOCK\}?$/.test(word)) return undefined;
  return word === 'none' ? word : path(word, option);
}

function knownHostsFiles(
  options: OptionSet,
  pathsIn: (option: SshOption) => string[],
  { workstation, report }: Setup,
): string[] {
  const user = options.first.get('userknownhostsfile');
  const global = options.first.get('globalknownhostsfile');
  const own = user ? pathsIn(user) : USER_KNOWN_HOSTS.map((file) => workstation.path(file));
  if (user && own.length === 0) {
    const message = `${user.label} keeps no host keys, but Keelson always checks them.`;
    report('warning', user.origin(), message, `It keeps them in ${SEPARATE_KNOWN_HOSTS}.`);
    own.push(workstation.path(SEPARATE_KNOWN_HOSTS));
  }
  return [...own, ...(global ? pathsIn(global) : GLOBAL_KNOWN_HOSTS)];
}

function wholeNumber(option: SshOption | undefined, most: number, report: Report): number | undefined {
  if (!option) return undefined;
  const text = option.words.join(' ');
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  report('error', option.origin(), `${option.label} is "${text}".`, `Give a whole number from 1 to ${most}.`);
  return undefined;
}

/** `yes`, `no` or one of the others. */
function choice(option: SshOption | undefined, others: string[], report: Report): string | undefined {
  if (!option) return undefined;
  const word = option.words.join(' ').toLowerCase();
  if (word === 'yes' || word === 'true') return 'yes';
  if (word === 'no' || word === 'false' || word === 'off') return 'no';
  if (others.includes(word)) return word;
  report(
    'error',
    option.origin(),
    `${option.label} is "${word}".`,
    `Use one of: ${['yes', 'no', ...others].join(', ')}.`,
  );
  return undefined;
}
