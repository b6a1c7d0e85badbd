import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { fieldsOf, textOf } from './expand.ts';
import { mounted } from './programs.ts';
import { Failure, type Shell } from './shell.ts';
import { descriptorAt, nowhere, Stream, writerOf } from './streams.ts';
import type { Redirection } from './syntax.ts';

/** What descriptors were open on before a command's redirections. */
export type Displaced = [fd: number, stream: Stream | undefined][];

function copyOf(shell: Shell, fd: number): Stream {
  const stream = shell.fds.get(fd);
  if (stream === undefined) throw new Failure(`${fd}: Bad file descriptor`);
  return stream;
}

function dial({ host }: Shell, path: string): Stream {
  const [address = '', port] = path.split('/').slice(3);
  const answer = host.world.layers.map((layer) => layer.dial?.(host, { address, port: Number(port) })).find(Boolean);
  if (answer === undefined) throw new Failure(`${path}: Connection refused`);
  const socket: Stream = new Stream('socket', '', (sent) => (socket.unread += answer(sent)));
  return socket;
}

function open(shell: Shell, operator: string, name: Bytes): Stream | undefined {
  if (operator.endsWith('&')) return name === '-' ? undefined : copyOf(shell, Number(name));
  const { disk } = shell.host;
  const path = mounted(shell, shell.path(name));
  if (path === '/dev/null') return nowhere();
  const fd = descriptorAt(path);
  if (fd !== undefined) return copyOf(shell, fd);
  if (path.startsWith('/dev/tcp/')) return dial(shell, path);
  if (operator === '<>' || path.startsWith('/dev/')) throw new NotSimulated(`bash: ${operator}${path}`);
  if (operator === '<') return new Stream(path, disk.read(path));
  const found = operator.endsWith('>>') ? disk.stat(path) : undefined;
  return writerOf(disk, path, found?.kind === 'file' ? found : disk.write(path, '', 0o666 & ~shell.umask));
}

export async function redirect(shell: Shell, redirections: Redirection[], displaced: Displaced): Promise<void> {
  for (const { fd, operator, target } of redirections) {
    let stream;
    if (operator.startsWith('<<'))
      stream = new Stream('pipe', (await textOf(shell, target)) + (operator === '<<<' ? '\n' : ''));
    else {
      const [name, ...others] = await fieldsOf(shell, [target]);
      if (name === undefined || others.length > 0) throw new Failure('ambiguous redirect');
      stream = open(shell, operator, name);
    }
    if (typeof fd === 'string') {
      const chosen = stream ? shell.fds.vacant(10, 1) : Number(shell.text(fd));
      shell.fds.set(chosen, stream);
      shell.set(fd, String(chosen));
      continue;
    }
    for (const one of operator.startsWith('&') ? [1, 2] : [fd]) {
      displaced.push([one, shell.fds.get(one)?.hold()]);
      shell.fds.set(one, stream);
    }
  }
}

/** `kept` is for `exec`, whose redirections outlast it. */
export function putBack(shell: Shell, displaced: Displaced, kept = false): void {
  for (const [fd, stream] of displaced.reverse()) {
    if (!kept) shell.fds.set(fd, stream);
    stream?.release();
  }
}
