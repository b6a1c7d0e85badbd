/** A real SSH server on loopback for each host of a world. It plays the part of Keelson's loader, for root. */
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import ssh2, { type Connection, type ParsedKey, type ServerChannel } from 'ssh2';
import { READY, rootCommand } from '../../activities/ssh/root-shell.ts';
import type { Login } from '../../cluster/login.ts';
import { newKey } from '../activities/ssh/loopback-server.ts';
import type { Host } from './host.ts';
import { loginAddress, runCommand } from './shells.ts';
import type { World } from './world.ts';

/** sshd's default. */
const MAX_SESSIONS = 10;
const LOADER = rootCommand({ user: 'root' } as Login);

/** Never resolves if the script, or the input that it announces, does not arrive whole. */
function receive(channel: ServerChannel): Promise<{ source: string; stdin?: Buffer }> {
  const chunks: Buffer[] = [];
  return new Promise((resolve) => {
    function look(ended: boolean): void {
      const all = Buffer.concat(chunks);
      const [header, size, input] = /^\nkeelson-script (\d+) (\w+)\n/.exec(all.toString('latin1', 0, 64)) ?? [];
      if (header === undefined) return;
      const end = header.length + Number(size);
      if (all.length < end || (input === 'open' && !ended)) return;
      resolve({ source: all.toString('utf8', header.length, end - 1), stdin: all.subarray(end) });
    }
    channel.on('data', (chunk: Buffer) => (chunks.push(chunk), look(false))).on('end', () => look(true));
  });
}

function serveSessions(client: Connection, host: Host): void {
  let sessions = 0;

  async function run(channel: ServerChannel, signal: AbortSignal): Promise<void> {
    channel.on('error', () => {}).write(READY);
    channel.stderr.write(READY);
    const { source, stdin } = await receive(channel);
    try {
      const { code, stderr } = await runCommand(host, source, { stdin, stdout: channel, signal });
      if (stderr !== '') await new Promise((written) => channel.stderr.write(stderr, written));
      channel.exit(code);
      channel.end();
    } catch {
      if (signal.aborted) channel.close();
      else client.end();
    }
  }

  client.on('session', (accept, reject) => {
    if (sessions >= MAX_SESSIONS) return reject();
    sessions++;
    const terminate = new AbortController();
    accept()
      .on('exec', (start, refuse, { command }) => (command === LOADER ? void run(start(), terminate.signal) : refuse()))
      .on('signal', () => terminate.abort())
      .once('close', () => sessions--);
  });
}

/** Serves the hosts that the world has now. `vars` are for `writeInventory`, and name keys in `folder`. */
export async function serveSsh(world: World, folder: string) {
  const [userKey, hostKey] = [newKey(), newKey()];
  const authorized = ssh2.utils.parseKey(userKey.public) as ParsedKey;
  const sockets = new Map<Host, Set<Socket>>();
  const listeners: Server[] = [];
  let port = 0;

  for (const host of world.hosts.values()) {
    const ssh = new ssh2.Server({ hostKeys: [hostKey.private] }, (client) => {
      client.on('error', () => {});
      client.on('authentication', (context) => {
        const known = context.method === 'publickey' && authorized.getPublicSSH().equals(context.key.data);
        if (known && (!context.signature || authorized.verify(context.blob!, context.signature) === true))
          context.accept();
        else context.reject(['publickey']);
      });
      serveSessions(client, host);
    });
    const open = new Set<Socket>();
    sockets.set(host, open);
    const listener = createServer({ noDelay: true }, (socket) => {
      if (!host.on) return void socket.destroy();
      open.add(socket.once('close', () => open.delete(socket)));
      ssh.injectSocket(socket);
    });
    await once(listener.listen(port, loginAddress(host)), 'listening');
    ({ port } = listener.address() as AddressInfo);
    listeners.push(listener);
  }

  const drop = (host: Host): void => sockets.get(host)?.forEach((socket) => socket.destroy());
  const forget = world.observe(({ kind, host }) => kind === 'off' && drop(host));
  const [keyFile, knownHosts] = [join(folder, 'key'), join(folder, 'known_hosts')];
  mkdirSync(folder, { recursive: true });
  writeFileSync(keyFile, userKey.private, { mode: 0o600 });
  writeFileSync(
    knownHosts,
    [...sockets.keys()].map((host) => `[${loginAddress(host)}]:${port} ${hostKey.public}\n`).join(''),
  );

  return {
    vars: {
      ansible_port: port,
      ansible_ssh_private_key_file: keyFile,
      ansible_ssh_common_args: `-o UserKnownHostsFile=${knownHosts} -o IdentityAgent=none`,
    },
    async close(): Promise<void> {
      forget();
      for (const host of sockets.keys()) drop(host);
      await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
    },
  };
}
