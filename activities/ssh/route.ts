import { stripVTControlCharacters } from 'node:util';
import type { Login, SshHop } from '../../cluster/login.ts';

/** The way to one SSH server. Logins with equal routes share a connection. */
export interface Route {
  hop: SshHop;
  /** The jump host just before it. */
  via?: Route;
  proxy?: { command: string; directory: string | undefined };
}

export function routeOf({ jumps, proxyCommand, proxyDirectory, sudoPassword, ...target }: Login): Route {
  const [first = target, ...rest] = [...jumps, target];
  const proxy = proxyCommand === undefined ? undefined : { command: proxyCommand, directory: proxyDirectory };
  return rest.reduce<Route>((via, hop) => ({ hop, via }), { hop: first, proxy });
}

export function describeHop({ user, address, port }: SshHop): string {
  if (port === 22) return `${user}@${address}`;
  return `${user}@${address.includes(':') ? `[${address}]` : address}:${port}`;
}

/** The end of what the other side printed, as one line that is safe on a terminal. */
export function lastWords(output: string): string {
  return stripVTControlCharacters(output.slice(-2000))
    .replace(/[\p{Cc}\s]+/gu, ' ')
    .trim()
    .slice(-500);
}
