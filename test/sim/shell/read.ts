/** The builtins that read. */
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { separatorPattern, separators } from './expand.ts';
import { flagsOf } from './options.ts';
import { Failure, type Shell } from './shell.ts';
import type { Stream } from './streams.ts';

function inputOf(shell: Shell, fd = '0'): Stream {
  const input = shell.fds.get(Number(fd));
  if (input === undefined) throw new Failure(`read: ${fd}: Bad file descriptor`);
  return input;
}

/** The last of `most` fields takes the rest of the line. */
function split(line: Bytes, ifs: Bytes, most: number): Bytes[] {
  if (ifs === '') return [line];
  const blank = `[${ifs.replace(/[^ \t\n]/g, '')}]+`;
  const separator = separatorPattern(ifs);
  const fields = [];
  let rest = line.replace(new RegExp(`^${blank}|${blank}$`, 'g'), '');
  while (rest !== '') {
    const match = separator.exec(rest);
    const next = match ? rest.slice(match.index + match[0].length) : '';
    if (fields.length === most - 1 && next !== '') return [...fields, rest];
    fields.push(rest.slice(0, match?.index));
    rest = next;
  }
  return fields;
}

export function read(shell: Shell, args: Bytes[]): number {
  const [flags, names] = flagsOf('read', args, 'ra:d:u:N:');
  const input = inputOf(shell, flags.u);
  if (flags.N !== undefined) {
    const text = input.take(Number(flags.N));
    shell.set(names[0] ?? 'REPLY', text);
    return Number(text.length < Number(flags.N));
  }
  const end = input.unread.indexOf(flags.d === '' ? '\0' : (flags.d ?? '\n').charAt(0));
  const line = (end < 0 ? input.take() : input.take(end + 1).slice(0, -1)).replaceAll('\0', '');
  if (!flags.r && line.includes('\\')) throw new NotSimulated('bash: read without -r, of a backslash');
  if (flags.a !== undefined) shell.set(flags.a, split(line, separators(shell), Infinity));
  else if (names.length === 0) shell.set('REPLY', line);
  else {
    const fields = split(line, separators(shell), names.length);
    for (const [position, name] of names.entries()) shell.set(name, fields[position] ?? '');
  }
  return Number(end < 0);
}

export function mapfile(shell: Shell, args: Bytes[]): void {
  const [flags, [name = 'MAPFILE']] = flagsOf('mapfile', args, 'td:');
  const end = flags.d === '' ? '\0' : (flags.d ?? '\n');
  const lines = inputOf(shell).take().split(end);
  const unended = lines.pop();
  const ended = flags.t || end === '\0' ? lines : lines.map((line) => line + end);
  shell.set(name, unended ? [...ended, unended] : ended);
}
