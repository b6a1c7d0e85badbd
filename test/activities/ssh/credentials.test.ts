import { createServer } from 'node:net';
import { join } from 'node:path';
import ssh2, { type ParsedKey } from 'ssh2';
import { expect, onTestFinished, test } from 'vitest';
import { failure, setUp } from './fixture.ts';
import { newKey, type KeyPair } from './loopback-server.ts';

async function startAgent(directory: string, pair: KeyPair, passphrase?: string) {
  const keys = [newKey(), pair].map((key) => ssh2.utils.parseKey(key.private, passphrase) as ParsedKey);
  const socket = join(directory, 'agent');
  const agent = createServer((stream) => {
    const protocol = new ssh2.AgentProtocol(false);
    protocol.on('identities', (request) => protocol.getIdentitiesReply(request, keys));
    protocol.on('sign', (request, _key, data) => protocol.signReply(request, keys[1]!.sign(data)));
    stream
      .on('error', () => {})
      .pipe(protocol)
      .pipe(stream);
  });
  await new Promise<void>((resolve) => agent.listen(socket, resolve));
  onTestFinished(() => void agent.close());
  return socket;
}

test.each(['password', 'keyboard-interactive'] as const)(
  'logs in by %s, and never repeats a wrong one',
  async (method) => {
    const { hello } = await setUp({ password: 'right', methods: [[method]] });
    expect(await hello({ password: 'right' })).toBe('hello');
    const error = await failure(hello({ password: 'hunter2' }));
    expect(error).toMatch(/^NeedsPerson: Cannot log in to ops@127.0.0.1:\d+ .*refused the password/);
    expect(error).not.toContain('hunter2');
  },
);

test('an encrypted key needs its passphrase or an agent that holds it', async () => {
  const authorizedKey = newKey('ed25519', 'phrase');
  const { hello, write, server } = await setUp({ authorizedKey });
  const identityFiles = [write('locked', authorizedKey.private)];
  expect(await hello({ identityFiles, passphrase: 'phrase' })).toBe('hello');
  for (const passphrase of [undefined, 'wrong']) {
    expect(await failure(hello({ identityFiles, passphrase }))).toMatch(/^NeedsPerson: .*locked is encrypted/);
  }
  const agentSocket = await startAgent(server.directory, authorizedKey, 'phrase');
  expect(await hello({ identityFiles, agentSocket, identitiesOnly: true })).toBe('hello');
});

test("the agent's other keys are offered unless only named ones may be", async () => {
  const authorizedKey = newKey();
  const { hello, server } = await setUp({ authorizedKey });
  const agentSocket = await startAgent(server.directory, authorizedKey);
  expect(await hello({ identityFiles: [], agentSocket })).toBe('hello');
  expect(await failure(hello({ identityFiles: [], agentSocket, identitiesOnly: true }))).toMatch(/^NeedsPerson/);
});

test('a server may want both a key and a password', async () => {
  const authorizedKey = newKey();
  const { hello, server } = await setUp({ authorizedKey, password: 'right', methods: [['publickey', 'password']] });
  expect(await hello({ password: 'right' })).toBe('hello');
  const agentSocket = await startAgent(server.directory, authorizedKey);
  expect(await hello({ password: 'right', identityFiles: [], agentSocket })).toBe('hello');
});

test('useless keys and a dead agent are passed over, and named if nothing else works', async () => {
  const authorizedKey = newKey();
  const { hello, write, server } = await setUp({ authorizedKey });
  const agentSocket = join(server.directory, 'gone');
  const useless = [join(server.directory, 'absent'), write('junk', 'junk'), write('other', newKey().private)];
  const fromWindows = write('windows', `\uFEFF${authorizedKey.private.replaceAll('\n', '\r\n')}`);
  expect(await hello({ agentSocket, identityFiles: [...useless, fromWindows] })).toBe('hello');
  expect(await failure(hello({ agentSocket, identityFiles: useless }))).toMatch(
    /^NeedsPerson: .*refused the key \S+other.*gone does not answer.*absent cannot be read.*junk cannot be used/,
  );
});
