import { DiskError, type Bytes } from '../disk.ts';
import { Mishap } from '../mishap.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';

/** What a program says before it gives up on an operand. */
export class Complaint extends Mishap {}

/** A command line as GNU's programs read it. An option goes by the first of its names. */
export class Options {
  readonly operands: Bytes[] = [];
  readonly given: [name: string, value: Bytes][] = [];

  has(name: string): boolean {
    return this.given.some(([one]) => one === name);
  }

  get(name: string): Bytes | undefined {
    return this.all(name).at(-1);
  }

  all(name: string): Bytes[] {
    return this.given.filter(([one]) => one === name).map(([, value]) => value);
  }

  /** The operands, or standard input. */
  get inputs(): Bytes[] {
    return this.operands.length > 0 ? this.operands : ['-'];
  }
}

/**
 * A program with the options of `usage`, such as `cut d,delimiter= s`: its name, then each option's names, with `=` if
 * it takes a value. A lone `+` says that options end at the first operand.
 */
export function tool(usage: string, body: (call: Call, options: Options) => ReturnType<Program>): Program {
  const [program, ...words] = usage.split(' ');
  const known = new Map<string, { name: string; valued: boolean }>();
  for (const word of words) {
    const names = word.replace(/=$/, '').split(',');
    for (const name of names) known.set(name, { name: names[0]!, valued: word.endsWith('=') });
  }
  return (call) => {
    const options = new Options();
    const rest = [...call.args];
    const take = (written: string, attached: Bytes | undefined): boolean => {
      const option = known.get(written);
      const value = option?.valued ? (attached ?? rest.shift()) : '';
      if (!option || value === undefined) throw new NotSimulated(`${program} ${call.args.join(' ')}: ${written}`);
      options.given.push([option.name, value]);
      return option.valued;
    };
    for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
      const long = /^--([^=]+)(?:=(.*))?$/s.exec(word);
      if (word === '--') options.operands.push(...rest.splice(0));
      else if (long) take(long[1]!, long[2]);
      else if (word === '-' || !word.startsWith('-'))
        options.operands.push(word, ...(known.has('+') ? rest.splice(0) : []));
      else for (let at = 1; at < word.length && !take(word[at]!, word.slice(at + 1) || undefined); at++);
    }
    return body(call, options);
  };
}

/** Goes on after an operand that fails, and then gives 1. */
export function forEach<T>(call: Pick<Call, 'err'>, operands: T[], step: (operand: T) => void): number {
  let code = 0;
  for (const operand of operands) {
    try {
      step(operand);
    } catch (error) {
      if (!(error instanceof DiskError || error instanceof Complaint)) throw error;
      call.err(`${error.message}\n`);
      code = 1;
    }
  }
  return code;
}

export function complain(call: Call, message: string, code = 1): number {
  call.err(`${message}\n`);
  return code;
}

/** An empty name is no file, though joined to the working folder it would be that folder. */
export function pathOf(call: Call, name: Bytes): string {
  if (name === '') throw new DiskError('ENOENT', "''");
  return call.path(name);
}

export function linesOf(text: Bytes, end = '\n'): Bytes[] {
  const lines = text.split(end);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

export const asLines = (lines: Bytes[], end = '\n'): Bytes => lines.map((line) => line + end).join('');

const ESCAPES: Record<string, Bytes> = { n: '\n', t: '\t', r: '\r' };

export function unescaped(text: Bytes): Bytes {
  return text.replace(/\\([0-7]{1,3}|.)/gs, (_, code: string) =>
    /^[0-7]/.test(code) ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
}
