import { createServer, type AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sh } from '../../../cluster/shell.ts';
import { eventually, failure, setUp } from './fixture.ts';

describe('a connection', () => {
  test.each([10, 2, 1])('is shared within MaxSessions %i', async (maxSessions) => {
    const { shells, login, server } = await setUp({ maxSessions });
    const numbers = Array.from({ length: 14 }, (_, number) => String(number));
    const results = await Promise.all(numbers.map((number) => shells.exec(login, sh`printf %s ${number}`)));
    expect(results.map(({ stdout }) => stdout)).toEqual(numbers);
    expect([server.seen.connections, server.seen.mostSessions]).toEqual([1, Math.min(maxSessions, 8)]);
  });

  test('with no room for any session is an error', async () => {
    const { hello } = await setUp({ maxSessions: 0 });
    expect(await failure(hello())).toMatch(/^Error: .*MaxSessions/);
  });

  test.each(['dropped', 'silent'])(
    'that is %s fails running and queued scripts, and is opened again',
    async (fault) => {
      const { shells, login, server, hello } = await setUp({}, fault === 'silent' ? { silenceMs: 1500 } : {});
      const pending = Array.from({ length: 10 }, () => failure(shells.exec(login, sh`sleep 600`)));
      await eventually(() => expect(server.runningCommands()).toBe(8));
      if (fault === 'silent') server.wire.silent = true;
      else server.dropConnections();
      for (const error of await Promise.all(pending))
        expect(error).toMatch(/^Error: Lost the SSH connection to ops@127/);
      server.wire.silent = false;
      expect([await hello(), server.seen.connections]).toEqual(['hello', 2]);
    },
  );

  test('closes when idle, but not under a script', async () => {
    const { shells, login, server, hello } = await setUp({}, { idleMs: 10 });
    const [slow] = await Promise.all([shells.exec(login, sh`sleep 0.2`), hello()]);
    expect(slow.code).toBe(0);
    await eventually(() => expect(server.openConnections()).toBe(0));
  });

  test('to a closed or mute port is an error worth retrying', async () => {
    const { hello } = await setUp();
    const mute = createServer((socket) => socket.on('error', () => {}).resume());
    await new Promise<void>((resolve) => mute.listen(0, '127.0.0.1', resolve));
    const { port } = mute.address() as AddressInfo;
    expect(await failure(hello({ port, connectTimeoutSeconds: 0.1 }))).toMatch(/^Error: Cannot reach ops@.*no answer/);
    await new Promise((resolve) => mute.close(resolve));
    expect(await failure(hello({ port }))).toMatch(/^Error: Cannot reach ops@.*ECONNREFUSED/);
  });

  test('waits its turn when eight handshakes with a server are under way', async () => {
    const { hello } = await setUp();
    let waiting = 0;
    let most = 0;
    const slow = createServer((socket) => {
      most = Math.max(most, ++waiting);
      socket.on('error', () => {});
      setTimeout(() => (waiting--, socket.destroy()), 50);
    });
    await new Promise<void>((resolve) => slow.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void slow.close());
    const { port } = slow.address() as AddressInfo;
    await Promise.allSettled(Array.from({ length: 20 }, (_, number) => hello({ port, user: `user${number}` })));
    expect(most).toBeGreaterThan(0);
    expect(most).toBeLessThanOrEqual(8);
  });
});

describe('jump hosts', () => {
  test('are chained, shared by the hosts behind them, and reconnected', async () => {
    const [outer, inner, one, two] = await Promise.all([setUp(), setUp(), setUp(), setUp()]);
    const jumps = [outer.login, inner.login];
    expect(await Promise.all([one.hello({ jumps }), one.hello({ ...two.login, jumps })])).toEqual(['hello', 'hello']);
    expect([outer.server.seen.connections, inner.server.seen.connections]).toEqual([1, 1]);

    const pending = failure(one.shells.exec({ ...one.login, jumps }, sh`sleep 600`));
    outer.server.dropConnections();
    expect(await pending).toMatch(/^Error: Lost the SSH connection to .* through /);
    expect(await one.hello({ jumps })).toBe('hello');
  });

  test('close once the hosts behind them are idle', async () => {
    const [jump, target] = await Promise.all([setUp(), setUp({}, { idleMs: 10 })]);
    await target.hello({ jumps: [jump.login] });
    await eventually(() => expect(jump.server.openConnections() + target.server.openConnections()).toBe(0));
  });

  test('are named in their own failures', async () => {
    const [jump, target] = await Promise.all([setUp({ forwarding: false }), setUp()]);
    const through = (changes: object) =>
      failure(target.hello({ jumps: [{ ...jump.login, user: 'gate', ...changes }] }));
    expect(await through({ identityFiles: [] })).toMatch(/^NeedsPerson: Cannot log in to gate@/);
    expect(await through({ knownHostsFiles: [target.server.knownHosts] })).toMatch(
      /^NeedsPerson: The host key of gate@/,
    );
    expect(await through({})).toMatch(/^NeedsPerson: The jump host gate@.*AllowTcpForwarding/);
  });
});

describe('a ProxyCommand', () => {
  test('carries the connection, and ends with it', async () => {
    const { hello, write, login, server, shells } = await setUp();
    write('relay.cjs', `process.stdin.pipe(require('net').connect(${login.port}, '127.0.0.1')).pipe(process.stdout)`);
    const proxy = { proxyCommand: sh`${process.execPath} relay.cjs`.source, proxyDirectory: server.directory };
    expect(await hello(proxy)).toBe('hello');
    await shells.close();
    await eventually(() => expect(server.openConnections()).toBe(0));
  });

  test("starts on a worker that lacks the command's folder", async () => {
    const { hello, server } = await setUp();
    const proxy = { proxyCommand: 'echo It ran >&2', proxyDirectory: `${server.directory}/elsewhere` };
    expect(await failure(hello(proxy))).toContain('It ran');
  });

  test.each([
    ['echo No route to host >&2; exit 255', /^Error: Cannot reach ops@.*No route to host/],
    ['echo Permission denied >&2; exit 255', /^NeedsPerson: .*Permission denied/],
    ['./no-such-program', /^NeedsPerson: .*status 127/],
  ])('that fails is quoted: %s', async (proxyCommand, error) => {
    const { hello } = await setUp();
    expect(await failure(hello({ proxyCommand }))).toMatch(error);
  });
});
