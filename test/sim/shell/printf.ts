/** The builtins that print. */
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { unescaped } from './escapes.ts';
import { flagsOf } from './options.ts';
import { Failure, type Shell } from './shell.ts';

const BASES: Record<string, number> = { d: 10, i: 10, u: 10, o: 8, x: 16 };

function converted(directive: string, argument: Bytes): Bytes {
  const [, flag, width, precision, letter = ''] = /^%([-0]?)(\d*)(?:\.(\d+))?([sbdiuox])$/.exec(directive) ?? [];
  if (letter === '') throw new NotSimulated(`bash: printf ${directive}`);
  const base = BASES[letter];
  if (base && !/^(-?\d+)?$/.test(argument)) throw new Failure(`printf: ${argument}: invalid number`);
  const whole = base ? BigInt(argument).toString(base) : letter === 'b' ? unescaped(argument, 'echo') : argument;
  const text = precision && !base ? whole.slice(0, Number(precision)) : whole;
  return flag === '-' ? text.padEnd(Number(width)) : text.padStart(Number(width), flag || ' ');
}

export function printf(shell: Shell, args: Bytes[]): void {
  const [flags, [format = '', ...values]] = flagsOf('printf', args, 'v:');
  const parts = format.split(/(%[-\d.]*.?)/s);
  let text = '';
  let used = 0;
  do {
    for (const [position, part] of parts.entries()) {
      if (position % 2 === 0) text += unescaped(part, 'c');
      else if (part === '%%') text += '%';
      else text += part === '%s' ? (values[used++] ?? '') : converted(part, values[used++] ?? '');
    }
  } while (used > 0 && used < values.length);
  if (flags.v === undefined) shell.out(text);
  else shell.set(flags.v, text);
}

export function echo(shell: Shell, args: Bytes[]): void {
  let flags = '';
  while (/^-[neE]+$/.test(args[0] ?? '')) flags += args.shift() ?? '';
  const text = args.join(' ');
  shell.out((flags.includes('e') ? unescaped(text, 'echo') : text) + (flags.includes('n') ? '' : '\n'));
}
