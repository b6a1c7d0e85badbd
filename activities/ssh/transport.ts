import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import type { Client } from 'ssh2';
import { NeedsPerson } from '../../cluster/problem.ts';
import { ifPresent } from '../../inventory/ansible/files.ts';
import { agentSocketOf } from './credentials.ts';
import { describeHop, lastWords, type Route } from './route.ts';

const ADMINISTRATIVELY_PROHIBITED = 1;

/** A stream of bytes to an SSH server. It lasts until `lifetime` is aborted, and aborts it if it breaks. */
export async function openTransport(
  route: Route,
  jump: Client | undefined,
  lifetime: AbortController,
): Promise<Duplex> {
  const stream = jump
    ? await forward(route, jump, lifetime)
    : route.proxy
      ? runProxy(route, route.proxy, lifetime)
      : connect({ host: route.hop.address, port: route.hop.port, noDelay: true });
  stream.on('error', (error: NodeJS.ErrnoException) => lifetime.abort(new Error(error.message || error.code)));
  if (lifetime.signal.aborted) stream.destroy();
  lifetime.signal.addEventListener('abort', () => stream.destroy());
  return stream;
}

function forward({ hop, via }: Route, jump: Client, lifetime: AbortController): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    lifetime.signal.addEventListener('abort', () => reject(lifetime.signal.reason));
    jump.forwardOut(
      '127.0.0.1',
      0,
      hop.address,
      hop.port,
      (error: (Error & { reason?: number }) | undefined, channel) => {
        if (!error) return lifetime.signal.aborted ? channel.resume().close() : resolve(channel);
        if (error.reason !== ADMINISTRATIVELY_PROHIBITED || !via) return reject(error);
        reject(
          new NeedsPerson(
            `The jump host ${describeHop(via.hop)} does not allow connections to ${describeHop(hop)}. ` +
              'Check AllowTcpForwarding and PermitOpen in its sshd_config.',
          ),
        );
      },
    );
  });
}

function runProxy({ hop }: Route, proxy: NonNullable<Route['proxy']>, lifetime: AbortController): Duplex {
  const child = spawn('/bin/sh', ['-c', proxy.command], {
    cwd: ifPresent(proxy.directory),
    env: { ...process.env, SSH_AUTH_SOCK: agentSocketOf(hop) },
    // A session of its own: it cannot prompt on the worker's terminal, and its children end with it.
    detached: true,
  });
  let said = '';
  let ended = false;
  child.stderr.on('data', (chunk: Buffer) => (said = (said + chunk.toString()).slice(-2000)));
  child.on('error', (error) => lifetime.abort(new Error(`its ProxyCommand did not start: ${error.message}`)));
  child.on('close', (code, signal) => {
    ended = true;
    const cause = `its ProxyCommand ended with ${signal ?? `status ${code}`}: ${lastWords(said) || 'no message'}`;
    const lasting = code === 126 || code === 127 || /Permission denied|Host key verification failed/.test(said);
    lifetime.abort(
      lasting
        ? new NeedsPerson(`Cannot reach ${describeHop(hop)}: ${cause}. Make that command work without prompts.`)
        : new Error(cause),
    );
  });
  lifetime.signal.addEventListener('abort', () => {
    child.stdin.destroy();
    child.stdout.destroy();
    try {
      if (!ended && child.pid !== undefined) process.kill(-child.pid);
    } catch {
      // It has just ended by itself.
    }
  });

  // The pipes' own ends and errors are not passed on: 'close' follows them, and knows why.
  child.stdin.on('error', () => {});
  const stream = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk: Buffer, _encoding, done) => child.stdin.write(chunk, () => done()),
  });
  child.stdout.on('data', (chunk: Buffer) => stream.push(chunk) || child.stdout.pause());
  return stream;
}
