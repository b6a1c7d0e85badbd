import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable, Writable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sh } from '../../../cluster/shell.ts';
import { eventually, failure, setUp } from './fixture.ts';

describe('a script', () => {
  test('gives its status and both outputs, without the noise of the login', async () => {
    const { shells, login } = await setUp({ profile: 'printf Welcome; printf "no tty" >&2' });
    expect(await shells.exec(login, sh`echo out; echo err >&2; exit 7`)).toEqual({
      code: 7,
      stdout: 'out\n',
      stderr: 'err\n',
    });
  });

  test('starts in a known state, with nothing to read', async () => {
    const { shells, login } = await setUp({ profile: 'umask 077' });
    const { stdout } = await shells.exec(login, sh`cat; umask; pwd; printenv LC_ALL PATH`);
    expect(stdout).toContain('0022\n/\nC\n/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin');
  });

  test.each([sh`false`, sh`false | true`, sh`: "$unset"`].map((script) => [script.source, script] as const))(
    'stops at %s',
    async (_source, script) => {
      const { shells, login } = await setUp();
      const { code, stdout } = await shells.exec(login, sh`${script}; echo went on`);
      expect([code > 0, stdout]).toEqual([true, '']);
    },
  );

  test('that is killed has the status a shell would give', async () => {
    const { shells, login } = await setUp();
    expect((await shells.exec(login, sh`kill -KILL $$`)).code).toBe(137);
  });

  test('carries any text, apart from its input and out of the command line', async () => {
    const { shells, login, server } = await setUp();
    const text = fc.string({ unit: 'binary' }).map((any) => any.replaceAll('\0', ''));
    const ascii = String.fromCharCode(...Array.from({ length: 127 }, (_, code) => code + 1));
    await fc.assert(
      fc.asyncProperty(text, text, async (inScript, stdin) => {
        const { stdout } = await shells.exec(login, sh`printf %s ${inScript}; cat`, { stdin });
        expect(stdout === inScript + stdin).toBe(true);
      }),
      { seed: 1, numRuns: 15, examples: [[`${ascii}é😀\r\n`.repeat(5000), 'keelson-ready\nkeelson-script 1 open\n']] },
    );
    expect(new Set(server.seen.commands).size).toBe(1);
  });

  test('does not start if the connection is cut while it travels', async () => {
    const { shells, login, server, hello } = await setUp();
    const trace = join(server.directory, 'ran');
    await hello();
    server.wire.bytesUntilCut = 300_000;
    const script = sh`${[sh`touch ${trace}`, sh`: ${'x'.repeat(600_000)}`]}`;
    expect(await failure(shells.exec(login, script))).toMatch(/^Error: Lost the SSH connection/);
    await eventually(() => expect(server.runningCommands()).toBe(0));
    expect([server.seen.commands.length, existsSync(trace)]).toEqual([2, false]);
  });

  test('streams bytes both ways to a slow reader, past the limit on captured output', async () => {
    const { shells, login } = await setUp({}, { outputBytes: 1000 });
    const bytes = randomBytes(6_000_000);
    const received: Buffer[] = [];
    const stdout = new Writable({
      write: (chunk, _encoding, done) => setImmediate(() => (received.push(chunk), done())),
    });
    const result = await shells.exec(login, sh`cat`, { stdin: Readable.from([bytes]), stdout });
    expect([result.code, Buffer.concat(received).equals(bytes), stdout.writableEnded]).toEqual([0, true, false]);
    expect(await failure(shells.exec(login, sh`head -c 1001 /dev/zero`))).toMatch(/more than 1000 bytes/);
  });

  test('may leave its input unread', async () => {
    const { shells, login } = await setUp();
    expect((await shells.exec(login, sh`exit 3`, { stdin: Buffer.alloc(5_000_000) })).code).toBe(3);
  });

  test('fails with the error of either stream', async () => {
    const { shells, login, hello } = await setUp();
    const stdin = new Readable({ read: () => stdin.destroy(new Error('unreadable')) });
    expect(await failure(shells.exec(login, sh`cat`, { stdin }))).toBe('Error: unreadable');
    const stdout = new Writable({ write: (_chunk, _encoding, done) => done(new Error('disk full')) });
    expect(await failure(shells.exec(login, sh`echo x`, { stdout }))).toBe('Error: disk full');
    expect(await hello()).toBe('hello');
  });

  test('is ended by an abort, and the connection lives on', async () => {
    const { shells, login, server, hello } = await setUp();
    const abort = new AbortController();
    const stdout = new PassThrough().on('data', () => abort.abort(new Error('cancelled')));
    expect(await failure(shells.exec(login, sh`echo; sleep 600`, { stdout, signal: abort.signal }))).toBe(
      'Error: cancelled',
    );
    await eventually(() => expect(server.runningCommands()).toBe(0));
    expect([await hello(), server.seen.connections]).toEqual(['hello', 1]);
  });
});

describe('sudo', () => {
  const sudoPassword = ` it's "$ecret" \\é `;

  test.each(['password', 'nopasswd', 'unread'] as const)('keeps password and input apart: %s', async (sudo) => {
    const { shells, login, server } = await setUp({ sudo, sudoPassword });
    const result = await shells.exec({ ...login, sudoPassword }, sh`cat`, { stdin: 'input\n' });
    expect(result).toEqual({ code: 0, stdout: 'input\n', stderr: '' });
    expect(server.seen.commands.join()).not.toContain('ecret');
  });

  test('is not used by root', async () => {
    const { hello } = await setUp({ without: 'sudo' });
    expect(await hello({ user: 'root' })).toBe('hello');
  });

  test.each([
    [{ sudo: 'password', sudoPassword }, { sudoPassword: 'hunter2' }, 'refused the password'],
    [{ sudo: 'password', sudoPassword }, {}, 'needs a password'],
    [{ sudo: 'unlisted' }, {}, 'Grant that in sudoers'],
    [{ sudo: 'restricted' }, { sudoPassword: 'hunter2' }, 'Grant that in sudoers'],
    [{ sudo: 'requiretty' }, {}, 'requiretty'],
    [{ without: 'sudo' }, {}, 'sudo is not installed'],
    [{ without: 'bash' }, {}, 'bash is not installed'],
    [{ without: 'bash' }, { user: 'root' }, 'bash is not installed'],
    [{ profile: 'echo Please login as ubuntu; exit 0' }, {}, 'Please login as ubuntu'],
    [{}, { sudoPassword: 'hunter2\nmore' }, 'line break'],
  ] as const)('explains %j with %j', async (options, changes, cause) => {
    const { hello } = await setUp(options);
    const error = await failure(hello(changes));
    expect(error).toMatch(/^NeedsPerson: .*(ops|root)@127\.0\.0\.1/);
    expect(error).toContain(cause);
    expect(error).not.toContain('hunter2');
  });
});
