import { posix } from 'node:path';
import type { Bytes } from '../disk.ts';
import { asLines, forEach, linesOf, tool } from './options.ts';
import { literal, regexSource, wildcard } from './patterns.ts';

export const grep = tool('grep E F e= f= i x v z q s l c o h m= exclude=', (call, options) => {
  const stated = options.has('e') || options.has('f') ? options.all('e') : options.operands.splice(0, 1);
  const sources = [
    ...stated.flatMap((pattern) => pattern.split('\n')),
    ...options.all('f').flatMap((name) => linesOf(call.read(name))),
  ].map((pattern) => (options.has('F') ? literal(pattern) : regexSource(pattern, options.has('E'))));
  const any = sources.length > 0 ? sources.join('|') : '[]';
  const regex = new RegExp(options.has('x') ? `^(?:${any})$` : any, options.has('i') ? 'gsi' : 'gs');
  const end = options.has('z') ? '\0' : '\n';
  const inverted = options.has('v');
  const excluded = (name: Bytes): boolean =>
    options.all('exclude').some((pattern) => wildcard(pattern).test(posix.basename(name)));

  let found = false;
  const failed = forEach(options.has('s') ? { err: () => {} } : call, options.inputs, (name) => {
    if ((found && options.has('q')) || excluded(name)) return;
    const lines = linesOf(call.read(name), end)
      .filter((line) => line.search(regex) >= 0 !== inverted)
      .slice(0, Number(options.get('m') ?? Infinity));
    found ||= lines.length > 0;
    if (options.has('q')) return;
    const label = options.inputs.length > 1 && !options.has('h') ? `${name}:` : '';
    if (options.has('l')) return call.out(lines.length > 0 ? `${name}\n` : '');
    if (options.has('c')) return call.out(`${label}${lines.length}\n`);
    const shown = options.has('o') ? lines.flatMap((line) => line.match(regex) ?? []).filter(Boolean) : lines;
    call.out(
      asLines(
        shown.map((line) => label + line),
        end,
      ),
    );
  });
  if (failed && !(found && options.has('q'))) return 2;
  return found ? 0 : 1;
});
