import type { Login, SshHop } from '../../cluster/login.ts';
import { Refused } from '../../cluster/problem.ts';
import { resolveServer, tokensOf, type Server, type Setup } from './hop.ts';
import type { SshOption } from './ssh-options.ts';

const MOST_JUMPS = 8;
const JUMP = /^(?:ssh:\/\/)?(?:(?<user>.+)@)?(?<name>\[[^\]]+\]|[^:@]+)(?::(?<port>[^:]+))?$/;
/** Means the same to a shell bare or in either kind of quotes, and is not taken for an option. */
const PLAIN_WORD = /^[\w:][\w.:@%+-]*$/;

export type Way = Pick<Login, 'jumps' | 'proxyCommand' | 'proxyDirectory'>;

/** What lies between the worker and a server. Throws `Refused` if that cannot be followed. */
export function wayTo(server: Server, setup: Setup, jumpsAfter = 0): Way {
  const { proxy } = server;
  if (!proxy || proxy.words[0]?.toLowerCase() === 'none') return { jumps: [] };
  if (proxy.name === 'proxycommand') {
    return { jumps: [], proxyCommand: proxyCommand(proxy, server), proxyDirectory: setup.workstation.directory };
  }

  const specs = fillTokens(proxy, server).split(',');
  if (jumpsAfter + specs.length > MOST_JUMPS) {
    throw refusal(
      proxy,
      `${proxy.label} goes round in a circle, or through more than ${MOST_JUMPS} hosts.`,
      'Set ProxyJump none for the jump host itself.',
    );
  }
  const jumps = specs.map((spec) => jumpHost(spec.trim(), proxy, server.hop, setup));
  // As in OpenSSH, only the first of a list may have a way of its own.
  const before = jumps[0] && wayTo(jumps[0], setup, jumpsAfter + jumps.length);
  return { ...before, jumps: [...(before?.jumps ?? []), ...jumps.map(({ hop }) => hop)] };
}

/** A jump host is also offered the keys of the host behind it, and looked up in its known_hosts files. */
export function borrowing(jump: Server, target: SshHop): Server {
  const own = jump.hop;
  const files = jump.namesKnownHosts ? own.knownHostsFiles : [...target.knownHostsFiles, ...own.knownHostsFiles];
  const identityFiles = own.identitiesOnly ? own.identityFiles : [...own.identityFiles, ...target.identityFiles];
  return { ...jump, hop: { ...own, identityFiles: [...new Set(identityFiles)], knownHostsFiles: [...new Set(files)] } };
}

function jumpHost(spec: string, proxy: SshOption, target: SshHop, setup: Setup): Server {
  const { name, ...parts } = JUMP.exec(spec)?.groups ?? {};
  if (name === undefined) {
    throw refusal(proxy, `${proxy.label} names "${spec}".`, 'Write each jump host as [user@]host[:port].');
  }
  const given = Object.entries<string | undefined>(parts).flatMap(([option, word]) =>
    word === undefined ? [] : [{ ...proxy, name: option, label: `The ${option} in ${proxy.label}`, words: [word] }],
  );
  return borrowing(resolveServer(name, proxy.origin, given, setup), target);
}

function proxyCommand(proxy: SshOption, server: Server): string {
  if (proxy.secret || /\bsshpass\s+-p/.test(proxy.words.join(' '))) {
    throw refusal(
      proxy,
      'This ProxyCommand holds a password or text from a vault, which would be kept in the history.',
      'Use ProxyJump, or move the secret into a file or script that the command reads.',
    );
  }
  return fillTokens(proxy, server);
}

function fillTokens(proxy: SshOption, { name, hop }: Server): string {
  const tokens = tokensOf(name, hop);
  return proxy.words.join(' ').replace(/%(.?)/gs, (whole, token: string) => {
    const value = tokens[token];
    if (value === undefined) {
      throw refusal(proxy, `${whole} in ${proxy.label} stands for nothing.`, 'Use %h, %p, %r, %n, %k or %%.');
    }
    if (token === '%' || PLAIN_WORD.test(value)) return value;
    throw refusal(
      proxy,
      `${whole} in ${proxy.label} would be ${JSON.stringify(value)}, which a shell could take for more than a name.`,
      'Use only letters, digits and . _ - : @ in it.',
    );
  });
}

function refusal(proxy: SshOption, message: string, remedy: string): Refused {
  return new Refused([{ severity: 'error', message, remedy, ...proxy.origin() }]);
}
