import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import ssh2, { type AuthContext, type ParsedKey, type ServerChannel } from 'ssh2';
import type { Login } from '../../../cluster/login.ts';

export interface KeyPair {
  private: string;
  public: string;
}

export interface LoopbackOptions {
  hostKeys?: KeyPair[];
  /** Taken besides the key in the server's own `login`. */
  authorizedKey?: KeyPair;
  password?: string;
  /** Each list is one way in, and all its methods must pass in order. */
  methods?: AuthContext['method'][][];
  sudo?: 'nopasswd' | 'password' | 'unread' | 'unlisted' | 'restricted' | 'requiretty';
  sudoPassword?: string;
  without?: 'sudo' | 'bash';
  /** What the login shell runs before the command. */
  profile?: string;
  maxSessions?: number;
  forwarding?: boolean;
}

export function newKey(type: 'ed25519' | 'ecdsa' = 'ed25519', passphrase?: string): KeyPair {
  const encryption = passphrase === undefined ? {} : { passphrase, cipher: 'aes256-ctr', rounds: 1 };
  for (;;) {
    const pair = ssh2.utils.generateKeyPairSync(type as 'ecdsa', { bits: 256, ...encryption });
    // Now and then ssh2 drops a leading zero byte and cannot read its own key.
    if (!(ssh2.utils.parseKey(pair.private, passphrase) instanceof Error)) return pair;
  }
}

/** An SSH server on 127.0.0.1 whose commands really run, as the user who runs the tests. */
export async function startLoopbackServer(options: LoopbackOptions = {}) {
  const { hostKeys = [newKey()], methods = [['publickey']], maxSessions = 10 } = options;
  const directory = mkdtempSync(join(tmpdir(), 'keelson-ssh-'));
  const userKey = newKey();
  const authorized = [userKey, options.authorizedKey ?? userKey].map(
    (key) => ssh2.utils.parseKey(key.public) as ParsedKey,
  );
  const seen = { connections: 0, mostSessions: 0, commands: [] as string[] };
  const sockets = new Set<Socket>();
  const children = new Set<ChildProcess>();
  const wire = { silent: false, bytesUntilCut: Infinity };

  const bin = join(directory, 'bin');
  mkdirSync(bin);
  const [env, bash] = execFileSync('/bin/sh', ['-c', 'command -v env; command -v bash']).toString().split('\n');
  const sudo = fileURLToPath(new URL('sudo-stand-in.sh', import.meta.url));
  for (const [name, path] of Object.entries({ env, bash, sudo })) {
    if (name !== options.without) symlinkSync(path!, join(bin, name));
  }

  function check(context: AuthContext, done: (passed: boolean) => void) {
    if (context.method === 'password') return done(context.password === options.password);
    if (context.method === 'keyboard-interactive') {
      return context.prompt([{ prompt: 'Password: ', echo: false }], ([given]) => done(given === options.password));
    }
    if (context.method !== 'publickey') return done(false);
    const key = authorized.find((candidate) => candidate.getPublicSSH().equals(context.key.data));
    if (key && !context.signature) return context.accept();
    done(key?.verify(context.blob!, context.signature!, context.hashAlgo) === true);
  }

  function run(command: string, channel: ServerChannel, ended: () => void) {
    seen.commands.push(command);
    const child = spawn('/bin/sh', ['-c', `${options.profile ?? ''}\n${command}`], {
      cwd: directory,
      env: { PATH: bin, HOME: directory, SUDO_POLICY: options.sudo ?? 'nopasswd', SUDO_PASSWORD: options.sudoPassword },
      detached: true,
    });
    children.add(child);
    child.stdin.on('error', () => channel.resume());
    channel.on('error', () => {}).pipe(child.stdin);
    channel.on('close', () => child.stdin.end());
    child.stdout.pipe(channel, { end: false });
    child.stderr.pipe(channel.stderr, { end: false });
    child.on('close', (code, signal) => {
      children.delete(child);
      ended();
      channel.write('', () => {
        if (signal) channel.exit(signal.slice(3));
        else channel.exit(code!);
        channel.end();
      });
    });
    return child;
  }

  const ssh = new ssh2.Server({ hostKeys: hostKeys.map((key) => key.private) }, (client) => {
    let ways = methods;
    let sessions = 0;
    client.on('error', () => {});
    client.on('authentication', (context) => {
      const next = () => ways.map(([first]) => first!);
      if (!next().includes(context.method)) return context.reject(next());
      check(context, (passed) => {
        if (passed) ways = ways.filter(([first]) => first === context.method).map((way) => way.slice(1));
        if (ways.some((way) => way.length === 0)) context.accept();
        else context.reject(next(), passed);
      });
    });
    client.on('session', (accept, reject) => {
      if (sessions >= maxSessions) return reject();
      seen.mostSessions = Math.max(seen.mostSessions, ++sessions);
      let child: ChildProcess | undefined;
      accept()
        .on('exec', (start, _refuse, { command }) => (child = run(command, start(), () => sessions--)))
        .on('signal', () => child && end(child, 'SIGTERM'));
    });
    if (options.forwarding === false) return;
    client.on('tcpip', (accept, reject, { destPort }) => {
      const onward = connect({ host: '127.0.0.1', port: destPort, noDelay: true }).on('error', reject);
      onward.on('connect', () => {
        const channel = accept();
        onward.off('error', reject).on('error', () => channel.close());
        channel.pipe(onward).pipe(channel);
        client.on('close', () => onward.destroy());
      });
    });
  });

  const listener = createServer({ noDelay: true }, (socket) => {
    seen.connections++;
    sockets.add(socket);
    const inner = new Duplex({ read() {}, write: (chunk, _encoding, done) => socket.write(chunk, () => done()) });
    socket.on('data', (chunk) => {
      wire.bytesUntilCut -= chunk.length;
      if (wire.bytesUntilCut < 0) socket.destroy();
      else if (!wire.silent) inner.push(chunk);
    });
    socket.on('error', () => {});
    socket.on('close', () => {
      sockets.delete(socket);
      inner.destroy();
    });
    inner.on('finish', () => socket.end());
    ssh.injectSocket(Object.assign(inner, { setNoDelay() {} }) as unknown as Socket);
  });
  await new Promise<void>((resolve) => listener.listen(0, '127.0.0.1', resolve));
  const { port } = listener.address() as AddressInfo;

  const keyFile = join(directory, 'key');
  const knownHosts = join(directory, 'known_hosts');
  writeFileSync(keyFile, userKey.private, { mode: 0o600 });
  writeFileSync(knownHosts, `[127.0.0.1]:${port} ${hostKeys[0]!.public}\n`);
  const login: Login = {
    address: '127.0.0.1',
    port,
    user: 'ops',
    identityFiles: [keyFile],
    agentSocket: 'none',
    knownHostsFiles: [knownHosts],
    newHostKeys: 'refuse',
    connectTimeoutSeconds: 30,
    jumps: [],
  };
  const dropConnections = () => sockets.forEach((socket) => socket.destroy());

  return {
    login,
    directory,
    knownHosts,
    hostKeys,
    seen,
    /** Set these to make the network misbehave. */
    wire,
    openConnections: () => sockets.size,
    runningCommands: () => children.size,
    dropConnections,
    async close() {
      dropConnections();
      for (const child of children) end(child, 'SIGKILL');
      await new Promise((resolve) => listener.close(resolve));
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

function end(child: ChildProcess, signal: NodeJS.Signals) {
  try {
    process.kill(-child.pid!, signal);
  } catch {
    // It has ended already.
  }
}
