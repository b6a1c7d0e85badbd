import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Bytes } from '../disk.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { asLines, Complaint, complain, forEach, linesOf, tool, unescaped, type Options } from './options.ts';

function filter(call: Call, { inputs }: Options, change: (text: Bytes, name: Bytes) => Bytes): number {
  return forEach(call, inputs, (name) => call.out(change(call.read(name), name)));
}

/** `head` and `tail`, in lines or in bytes. */
function part(call: Call, options: Options, range: (count: string, length: number) => [number, number]): number {
  const count = options.get('c') ?? options.get('n') ?? '10';
  if (options.inputs.length > 1 || !/^\+?\d+$/.test(count)) throw new NotSimulated(call.args.join(' '));
  return filter(call, options, (text) => {
    if (options.has('c')) return text.slice(...range(count, text.length));
    const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
    return lines.slice(...range(count, lines.length)).join('');
  });
}

const tail = tool('tail n,lines= c,bytes= f pid= sleep-interval=', (call, options) => {
  if (options.has('f')) {
    if (!options.has('pid') || options.inputs[0] !== '/dev/null') throw new NotSimulated('tail -f of a file');
    return call.host.waitForExit(Number(options.get('pid')), call.signal);
  }
  return part(call, options, (count, length) => [
    Math.max(0, count.startsWith('+') ? Number(count) - 1 : length - Number(count)),
    length,
  ]);
});

const cut = tool('cut d= f= s', (call, options) => {
  const delimiter = options.get('d') ?? '\t';
  const ranges = (options.get('f') ?? '').split(',').map((range) => range.split('-'));
  const wanted = (_: Bytes, index: number): boolean =>
    ranges.some(([from, to = from]) => index + 1 >= Number(from) && index + 1 <= Number(to || Infinity));
  return filter(call, options, (text) =>
    asLines(
      linesOf(text).flatMap((line) => {
        if (line.includes(delimiter)) return line.split(delimiter).filter(wanted).join(delimiter);
        return options.has('s') ? [] : line;
      }),
    ),
  );
});

const tr = tool('tr d +', (call, options) => {
  if (options.operands.some((set) => /.-.|\[:/s.test(set))) throw new NotSimulated('tr with a range or a class');
  const [from = '', to = ''] = options.operands.map(unescaped);
  const swap = (byte: Bytes): Bytes => (from.includes(byte) ? (to[from.indexOf(byte)] ?? to.slice(-1)) : byte);
  call.out(call.read('-').replace(/./gs, swap));
});

const sort = tool('sort u r o=', (call, options) => {
  let lines: Bytes[] = [];
  if (forEach(call, options.inputs, (name) => (lines = lines.concat(linesOf(call.read(name)))))) return 2;
  lines = (options.has('u') ? [...new Set(lines)] : lines).sort();
  const text = asLines(options.has('r') ? lines.reverse() : lines);
  if (options.has('o')) call.host.disk.write(call.path(options.get('o')!), text, 0o666 & ~call.umask);
  else call.out(text);
});

const base64 = tool('base64 d,decode w,wrap=', (call, options) =>
  filter(call, options, (text) => {
    if (options.has('d')) {
      const code = text.replaceAll('\n', '');
      if (/[^A-Za-z0-9+/=]/.test(code) || code.length % 4 === 1) throw new Complaint('base64: invalid input');
      return Buffer.from(code, 'base64').toString('latin1');
    }
    const code = Buffer.from(text, 'latin1').toString('base64');
    const width = Number(options.get('w') ?? 76);
    return width === 0 ? code : asLines(code.match(new RegExp(`.{1,${width}}`, 'g')) ?? []);
  }),
);

export const TEXT: Record<string, Program> = {
  cat: tool('cat', (call, options) => filter(call, options, (text) => text)),
  head: tool('head n,lines= c,bytes=', (call, options) => part(call, options, (count) => [0, Number(count)])),
  tail,
  cut,
  tr,
  sort,
  base64,
  od: tool('od A= t= j=', (call, options) => {
    if (options.get('A') !== 'n' || options.get('t') !== 'u1') throw new NotSimulated(`od ${call.args.join(' ')}`);
    const [text, skipped] = [call.read('-'), Number(options.get('j') ?? 0)];
    if (text.length < skipped) return complain(call, 'od: cannot skip past end of combined input');
    const numbers = (row: Bytes): Bytes => row.replace(/./gs, (byte) => String(byte.charCodeAt(0)).padStart(4));
    call.out(asLines((text.slice(skipped).match(/.{1,16}/gs) ?? []).map(numbers)));
    return 0;
  }),
  sha256sum: tool('sha256sum', (call, options) =>
    filter(call, options, (text, name) => `${createHash('sha256').update(text, 'latin1').digest('hex')}  ${name}\n`),
  ),
  cmp: tool('cmp s', (call, options) => {
    const texts: Bytes[] = [];
    if (forEach(call, options.operands, (name) => texts.push(call.read(name)))) return 2;
    if (texts[0] === texts[1]) return 0;
    return options.has('s') ? 1 : complain(call, `${options.operands.join(' ')} differ`);
  }),
  basename: tool('basename', (call, { operands: [name = '', suffix = ''] }) => {
    const last = posix.basename(name) || name.slice(0, 1);
    call.out(`${last !== suffix && last.endsWith(suffix) ? last.slice(0, last.length - suffix.length) : last}\n`);
  }),
  dirname: tool('dirname', (call, { operands }) => call.out(asLines(operands.map((name) => posix.dirname(name))))),
};
