/** The programs that wait, tell the time, or run others. */
import { NotSimulated, type Program } from '../program.ts';
import { asLines, complain, tool } from './options.ts';

function milliseconds(seconds = ''): number {
  if (!/^[\d.]+s?$/.test(seconds)) throw new NotSimulated(`the duration ${seconds}`);
  return parseFloat(seconds) * 1000;
}

const sleep = tool('sleep', ({ signal }, { operands: [seconds] }) => {
  signal.throwIfAborted();
  return new Promise<void>((resolve, reject) => {
    const timer = setTimeout(() => {
      signal.removeEventListener('abort', stop);
      resolve();
    }, milliseconds(seconds));
    const stop = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    signal.addEventListener('abort', stop, { once: true });
  });
});

const timeout = tool('timeout k= +', async (call, { operands: [seconds, ...argv] }) => {
  call.signal.throwIfAborted();
  const child = new AbortController();
  const expiry = new Error('timed out');
  const timer = setTimeout(() => child.abort(expiry), milliseconds(seconds));
  const pass = (): void => child.abort(call.signal.reason);
  call.signal.addEventListener('abort', pass);
  try {
    const code = await call.run(argv, { signal: child.signal });
    return child.signal.reason === expiry ? 124 : code;
  } catch (error) {
    if (error === expiry) return 124;
    throw error;
  } finally {
    clearTimeout(timer);
    call.signal.removeEventListener('abort', pass);
  }
});

const date = tool('date u d,date=', (call, options) => {
  const [format = ''] = options.operands;
  if (!/^\+([^%]|%[sN])*$/.test(format)) throw new NotSimulated(`date ${format}`);
  const given = options.get('d');
  const midnight = new Date().setUTCHours(0, 0, 0, 0);
  // systemd's form is the only one that a script passes on.
  const [, day, time] = /^(?:\w{3} )?(\d{4}-\d\d-\d\d) ([\d:]{8}) UTC$/.exec(given ?? '') ?? [];
  const at = given === undefined ? Date.now() : given === '' ? midnight : Date.parse(`${day}T${time}Z`);
  if (Number.isNaN(at)) return complain(call, `date: invalid date '${given}'`);
  const nanoseconds = String(Math.floor(at % 1000) * 1e6).padStart(9, '0');
  call.out(
    `${format
      .slice(1)
      .replaceAll('%s', String(Math.floor(at / 1000)))
      .replaceAll('%N', nanoseconds)}\n`,
  );
});

const env = tool('env +', (call, { operands }) => {
  const variables = { ...call.env };
  while (operands[0]?.includes('=')) {
    const [name, ...value] = operands.shift()!.split('=');
    variables[name!] = value.join('=');
  }
  if (operands.length > 0) return call.run(operands, { env: variables });
  call.out(asLines(Object.entries(variables).map(([name, value]) => `${name}=${value}`)));
});

export const RUNNING: Record<string, Program> = {
  sleep,
  timeout,
  date,
  env,
  true: () => 0,
  false: () => 1,
  xargs: (call) => {
    const input = call.read('-');
    if (call.args.length > 0 || /['"\\]/.test(input)) throw new NotSimulated('xargs with a command or with quotes');
    call.out(`${(input.match(/[^ \t\n]+/g) ?? []).join(' ')}\n`);
  },
  id: (call) => {
    if (call.args.join() !== '-u') throw new NotSimulated(`id ${call.args.join(' ')}`);
    call.out('0\n');
  },
};
