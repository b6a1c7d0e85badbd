import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Fingerprint } from './environment.ts';
import type { Form } from './home.ts';

// Commands talk to the daemon in JSON lines over a socket in KEELSON_HOME, and stay connected while they run. So the
// daemon knows that it is in use, and a command knows at once that the daemon has died.

/** Errands only read, or do their one thing and end. Operations change hosts, and are taken up again after a crash. */
export type Work = 'errands' | 'operations';

export type Question =
  /** With `replace`, an idle daemon that has another environment stops instead of answering. */
  | { ask: 'hello'; environment: Fingerprint; replace: boolean }
  | { ask: 'describe' }
  /** Keep this workflow's secrets, although it may not have started, until `release` or until the command ends. */
  | { ask: 'claim'; workflowId: string }
  | { ask: 'release' }
  | { ask: 'poll'; work: Work }
  /** Stop if idle. The connection then closes with no answer. */
  | { ask: 'retire' };

export interface Answer {
  form: Form;
  address: string;
  errandQueue: string;
  /** False until a changing or steering command has asked. */
  runsOperations: boolean;
  /** Variables in which the worker's environment differs from the command's. */
  differing: string[];
}

export interface Line {
  /** Undefined if the daemon went away first. */
  ask(question: Question): Promise<Answer | undefined>;
  closed: Promise<void>;
  close(): void;
}

const SOCKET = 'keelson-control.sock';
const LONGEST_SOCKET_PATH = 103;

export const fitsSocketPath = (path: string): boolean => Buffer.byteLength(path) <= LONGEST_SOCKET_PATH;

/** A socket in a deep folder can be reached only by a relative path. Binding and connecting read it at once. */
function atSocket<T>(home: string, use: (path: string) => T): T {
  if (fitsSocketPath(join(home, SOCKET))) return use(join(home, SOCKET));
  const before = process.cwd();
  process.chdir(home);
  try {
    return use(SOCKET);
  } finally {
    process.chdir(before);
  }
}

/** Ends when the connection does, however that came about. */
async function* messages<T>(socket: Socket): AsyncGenerator<T, undefined> {
  try {
    for await (const line of createInterface({ input: socket })) yield JSON.parse(line) as T;
  } catch {
    socket.destroy();
  }
}

/** Undefined if no daemon listens. */
export async function dial(home: string): Promise<Line | undefined> {
  const socket = atSocket(home, (path) => connect(path));
  try {
    await once(socket, 'connect');
  } catch {
    return undefined;
  }
  socket.on('error', () => socket.destroy());
  const closed = new Promise<undefined>((resolve) => socket.once('close', () => resolve(undefined)));
  const answers = messages<Answer>(socket);
  return {
    closed,
    close: () => socket.destroy(),
    ask(question) {
      socket.write(`${JSON.stringify(question)}\n`);
      return Promise.race([answers.next().then(({ value }) => value), closed]);
    },
  };
}

/** `receive` is called for each command that connects. The caller holds the lock. */
export async function listen(
  home: string,
  receive: (questions: AsyncIterable<Question>, reply: (answer: Answer) => void) => void,
): Promise<Server> {
  rmSync(join(home, SOCKET), { force: true });
  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    receive(messages<Question>(socket), (answer) => socket.write(`${JSON.stringify(answer)}\n`));
  });
  await once(
    atSocket(home, (path) => server.listen(path)),
    'listening',
  );
  return server;
}
