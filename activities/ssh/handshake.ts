import ssh2 from 'ssh2';
import type { Client } from 'ssh2';
import { NeedsPerson } from '../../cluster/problem.ts';
import { credentialsOf, type KeyCache } from './credentials.ts';
import { hostKeyAlgorithms, verifyHostKey } from './known-hosts.ts';
import { describeHop, lastWords, type Route } from './route.ts';
import { openTransport } from './transport.ts';

/** Room for sshd's reverse look-ups and PAM's delays, which `ansible_timeout` does not cover in Ansible either. */
const AUTHENTICATION_SECONDS = 60;
const UNANSWERED_KEEPALIVES = 4;

export interface Handshake {
  route: Route;
  jump: Client | undefined;
  keys: KeyCache;
  silenceMs: number;
  /** Aborted, with the cause, when the connection fails or ends. Aborting it ends the connection. */
  lifetime: AbortController;
}

/** Connects, verifies the host and logs in. */
export async function handshake({ route, jump, keys, silenceMs, lifetime }: Handshake): Promise<Client> {
  const { hop } = route;
  const serverHostKey = hostKeyAlgorithms(hop);
  const credentials = await credentialsOf(hop, keys);
  const client = new ssh2.Client();
  const refuse = (cause: string): void =>
    lifetime.abort(new NeedsPerson(`Cannot log in to ${describeHop(hop)} over SSH. ${cause}`));

  let deadline: NodeJS.Timeout | undefined;
  const allow = (seconds: number): void => {
    clearTimeout(deadline);
    deadline = setTimeout(() => lifetime.abort(new Error(`no answer in ${seconds} s`)), seconds * 1000).unref();
  };

  let verified: Buffer | undefined;
  const hostVerifier = (key: Buffer): boolean => {
    // A long connection exchanges keys again.
    if (verified) return verified.equals(key);
    try {
      verifyHostKey(hop, key);
    } catch (error) {
      lifetime.abort(error);
      return false;
    }
    verified = Buffer.from(key);
    allow(AUTHENTICATION_SECONDS);
    return true;
  };

  client.on('error', ({ level, message }) => {
    // ssh2 goes on to the next key.
    if (level === 'agent') return;
    if (level === 'client-authentication') {
      refuse(`${credentials.account()} Check \`ansible_user\` and the key or password.`);
    } else if (/too many authentication failures/i.test(message)) {
      refuse(`${credentials.account()} Then it hung up: name the right key in \`ansible_ssh_private_key_file\`.`);
    } else if (/no matching/.test(message)) {
      refuse(`${message}. Allow one of OpenSSH's default algorithms in its sshd_config.`);
    } else {
      lifetime.abort(new Error(level === 'client-timeout' ? 'it stopped answering' : lastWords(message)));
    }
  });
  client.on('change password', () => refuse('The password has expired: log in by hand and change it.'));
  for (const event of ['end', 'close']) {
    client.on(event as 'end', () => lifetime.abort(new Error('the other side closed the connection')));
  }

  try {
    lifetime.signal.throwIfAborted();
    allow(hop.connectTimeoutSeconds);
    const sock = await openTransport(route, jump, lifetime);
    lifetime.signal.throwIfAborted();
    return await new Promise<Client>((resolve, reject) => {
      lifetime.signal.addEventListener('abort', () => reject(lifetime.signal.reason));
      client.once('ready', () => resolve(client));
      client.connect({
        sock,
        username: hop.user,
        authHandler: credentials.next,
        hostVerifier,
        algorithms: { serverHostKey },
        readyTimeout: 0,
        keepaliveInterval: silenceMs / (UNANSWERED_KEEPALIVES + 1),
        keepaliveCountMax: UNANSWERED_KEEPALIVES,
      });
    });
  } finally {
    clearTimeout(deadline);
  }
}
