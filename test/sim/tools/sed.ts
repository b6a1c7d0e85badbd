import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { forEach, linesOf, tool, unescaped } from './options.ts';
import { regexSource } from './patterns.ts';

type Address = number | '$' | RegExp;

interface Command {
  from?: Address;
  to?: Address;
  negated: boolean;
  verb: string;
  /** Of `{`: where its `}` is. */
  end?: number;
  substitution?: Substitution;
}

interface Substitution {
  regex: RegExp;
  replacement: Bytes;
  prints: boolean;
}

/** A delimiter within brackets does not end a pattern. */
const PATTERN_TOKEN = /^(?:\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\?.)/s;

function reader(script: string, extended: boolean) {
  let rest = script;
  const take = (pattern: RegExp): string | undefined => {
    const found = pattern.exec(rest)?.[0];
    rest = rest.slice(found?.length ?? 0);
    return found;
  };
  const upTo = (delimiter: string, tokens = PATTERN_TOKEN): string => {
    let text = '';
    for (let token = take(tokens); token !== delimiter; token = take(tokens)) {
      if (token === undefined) throw new NotSimulated(`sed ${script}`);
      text += token === `\\${delimiter}` ? delimiter : token;
    }
    return text;
  };
  const regex = (pattern: string, flags = ''): RegExp => {
    if (pattern === '') throw new NotSimulated(`sed ${script}`);
    return new RegExp(regexSource(pattern, extended), `s${flags}`);
  };
  const address = (): Address | undefined => {
    const first = take(/^(\d+|\$|\/)/);
    if (first === '/') return regex(upTo('/'));
    return first === undefined || first === '$' ? first : Number(first);
  };
  const substitution = (): Substitution => {
    const delimiter = take(/^./) ?? '/';
    const [pattern, replacement, flags = ''] = [upTo(delimiter), upTo(delimiter, /^\\?./s), take(/^[gp]*/)];
    return { regex: regex(pattern, flags.replace('p', '')), replacement, prints: flags.includes('p') };
  };
  return { take, address, substitution };
}

export const substitutionOf = (expression: string): Substitution => reader(expression.slice(1), false).substitution();

export function substitute(text: Bytes, { regex, replacement }: Substitution): Bytes {
  return text.replace(regex, (...groups: (Bytes | undefined)[]) =>
    replacement.replace(/&|\\./gs, (token) => {
      if (token === '&') return groups[0]!;
      return /\d/.test(token) ? (groups[Number(token[1])] ?? '') : unescaped(token);
    }),
  );
}

function parse(script: string, extended: boolean): Command[] {
  const { take, address, substitution } = reader(script, extended);
  const commands: Command[] = [];
  const open: Command[] = [];
  while (take(/^[\s;]*$/) === undefined) {
    take(/^[\s;]*/);
    const from = address();
    const to = take(/^,/) ? address() : undefined;
    const negated = take(/^ *!/) !== undefined;
    const verb = take(/^ *([{s]|[}pdqntT](?= *([;}\n]|$)))/)?.trim();
    if (verb === undefined) throw new NotSimulated(`sed ${script}`);
    const command: Command = { from, to, negated, verb, substitution: verb === 's' ? substitution() : undefined };
    if (verb === '{') open.push(command);
    if (verb === '}') open.pop()!.end = commands.length;
    commands.push(command);
  }
  return commands;
}

function edit(commands: Command[], text: Bytes, quiet: boolean): Bytes {
  const lines = linesOf(text);
  const inRange = new Set<Command>();
  let [output, space, number, unended] = ['', '', 0, false];
  const print = (): void => {
    output += `${space}\n`;
    unended = number === lines.length && !text.endsWith('\n');
  };
  const at = (address: Address): boolean =>
    address instanceof RegExp ? address.test(space) : number === (address === '$' ? lines.length : address);
  const selects = (command: Command): boolean => {
    const { from, to } = command;
    if (from === undefined || to === undefined) return from === undefined || at(from);
    const begins = !inRange.has(command);
    if (begins && !at(from)) return false;
    if (typeof to === 'number' ? number >= to : !begins && at(to)) inRange.delete(command);
    else inRange.add(command);
    return true;
  };
  /** Gives the verb that ended the cycle early. */
  const cycle = (): string | undefined => {
    let replaced = false;
    for (let index = 0; index < commands.length; index++) {
      const command = commands[index]!;
      const { verb, substitution } = command;
      if (selects(command) === command.negated) index = command.end ?? index;
      else if (verb === 'd' || verb === 'q' || verb === (replaced ? 't' : 'T')) return verb;
      else if (verb === 'T') replaced = false;
      else if (verb === 'p') print();
      else if (verb === 'n') {
        if (number === lines.length) return 'q';
        if (!quiet) print();
        space = lines[number++]!;
      } else if (substitution && space.search(substitution.regex) >= 0) {
        space = substitute(space, substitution);
        replaced = true;
        if (substitution.prints) print();
      }
    }
  };
  while (number < lines.length) {
    space = lines[number++]!;
    const ending = cycle();
    if (!quiet && ending !== 'd') print();
    if (ending === 'q') break;
  }
  return unended ? output.slice(0, -1) : output;
}

export const sed = tool('sed n E,r e= i follow-symlinks', (call, options) => {
  const scripts = options.has('e') ? options.all('e') : options.operands.splice(0, 1);
  const commands = parse(scripts.join('\n'), options.has('E'));
  const { disk } = call.host;
  let stream = '';
  const failed = forEach(call, options.inputs, (name) => {
    const text = call.read(name);
    if (!options.has('i')) return void (stream += stream === '' || stream.endsWith('\n') ? text : `\n${text}`);
    const path = options.has('follow-symlinks') ? disk.realPath(call.path(name)) : call.path(name);
    const { mode, uid, gid } = disk.stat(path)!;
    disk.remove(path);
    Object.assign(disk.write(path, edit(commands, text, options.has('n')), mode), { uid, gid });
  });
  call.out(edit(commands, stream, options.has('n')));
  return failed ? 2 : 0;
});
