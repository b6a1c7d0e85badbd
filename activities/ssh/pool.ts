import pLimit, { type LimitFunction } from 'p-limit';
import type { Client } from 'ssh2';
import { canonical } from '../../cluster/json.ts';
import type { Login } from '../../cluster/login.ts';
import type { Script } from '../../cluster/shell.ts';
import { Connection } from './connection.ts';
import type { KeyCache } from './credentials.ts';
import { handshake } from './handshake.ts';
import { rootCommand } from './root-shell.ts';
import { routeOf, type Route } from './route.ts';
import { runScript } from './session.ts';
import type { ExecOptions, ExecResult, Shells } from './shell.ts';

export interface PoolLimits {
  /** How long a host may answer nothing before its connection counts as lost. */
  silenceMs: number;
  /** How long an unused connection stays open. */
  idleMs: number;
  /** How much a script may print, apart from what it streams. */
  outputBytes: number;
}

const LIMITS: PoolLimits = { silenceMs: 15_000, idleMs: 60_000, outputBytes: 64 * 1024 * 1024 };
const HANDSHAKES = 64;
/** By default sshd starts dropping connections when ten have yet to log in (MaxStartups). */
const HANDSHAKES_PER_SERVER = 8;

export function createShells(limits: Partial<PoolLimits> = {}): Shells {
  return new Pool({ ...LIMITS, ...limits });
}

class Pool implements Shells {
  readonly #limits: PoolLimits;
  readonly #connections = new Map<string, Connection>();
  readonly #keys: KeyCache = new Map();
  readonly #handshakes = pLimit(HANDSHAKES);
  readonly #handshakesByServer = new Map<string, LimitFunction>();

  constructor(limits: PoolLimits) {
    this.#limits = limits;
  }

  async exec(login: Login, script: Script, options: ExecOptions = {}): Promise<ExecResult> {
    options.signal?.throwIfAborted();
    const command = rootCommand(login);
    const connection = this.#connectionTo(routeOf(login));
    const release = connection.hold();

    const stop = new AbortController();
    const stopped = new Promise<never>((_resolve, reject) => {
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
    });
    const cancel = (): void => stop.abort(options.signal?.reason);
    const fail = (error: Error): void => stop.abort(error);
    const forget = connection.onEnd(fail);
    options.signal?.addEventListener('abort', cancel);
    // From now, not from when the session starts: a stream that fails unheard takes the process down.
    const streams = [options.stdin, options.stdout].filter((end) => typeof end === 'object' && 'on' in end);
    for (const stream of streams) stream.on('error', fail);

    try {
      const job = { ...options, login, script, signal: stop.signal, outputBytes: this.#limits.outputBytes };
      return await Promise.race([
        stopped,
        connection.session(command, stop.signal, (channel) => runScript(channel, job)),
      ]);
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : error;
    } finally {
      options.signal?.removeEventListener('abort', cancel);
      for (const stream of streams) stream.off('error', fail);
      forget();
      release();
    }
  }

  async close(): Promise<void> {
    const connections = [...this.#connections.values()].reverse();
    for (const connection of connections) connection.close();
    await Promise.allSettled(connections.map(({ client }) => client));
    this.#keys.clear();
  }

  #connectionTo(route: Route): Connection {
    const id = canonical(route);
    const pooled = this.#connections.get(id);
    if (pooled) return pooled;
    const connection = new Connection(route, this.#limits.idleMs, (lifetime) => this.#open(route, lifetime));
    this.#connections.set(id, connection);
    connection.onEnd(() => this.#connections.delete(id));
    return connection;
  }

  async #open(route: Route, lifetime: AbortController): Promise<Client> {
    const jump = route.via && (await this.#jumpHost(route.via, lifetime));
    // Where a ProxyCommand leads is unknown, and is most often one bastion.
    const server = route.proxy ? 'proxy' : `${route.hop.address} ${route.hop.port}`;
    const atServer = this.#handshakesByServer.get(server) ?? pLimit(HANDSHAKES_PER_SERVER);
    this.#handshakesByServer.set(server, atServer);
    const { silenceMs } = this.#limits;
    return atServer(() => this.#handshakes(() => handshake({ route, jump, keys: this.#keys, silenceMs, lifetime })));
  }

  /** Every host behind a jump host shares one connection to it, and ends with it. */
  #jumpHost(route: Route, lifetime: AbortController): Promise<Client> {
    const jump = this.#connectionTo(route);
    lifetime.signal.addEventListener('abort', jump.hold());
    lifetime.signal.addEventListener(
      'abort',
      jump.onEnd((error) => lifetime.abort(error)),
    );
    return jump.client;
  }
}
