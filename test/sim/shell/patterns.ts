/** Patterns and globs. In a pattern, a backslash stands before each special character that was quoted. */
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import type { Shell } from './shell.ts';

const CLASSES: Record<string, string> = {
  alnum: 'A-Za-z0-9',
  alpha: 'A-Za-z',
  blank: ' \\t',
  digit: '0-9',
  lower: 'a-z',
  space: ' \\t-\\r',
  upper: 'A-Z',
  xdigit: '0-9A-Fa-f',
};

const TOKENS = /\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|[^\w]/gs;

export const literal = (text: Bytes): Bytes => text.replace(/[\\*?[\]^$.+(){}|!-]/g, '\\$&');
const plain = (pattern: Bytes): Bytes => (pattern.includes('\\') ? pattern.replace(/\\(.)/gs, '$1') : pattern);
const hasWildcard = (pattern: Bytes): boolean => /^(?:[^\\*?[]|\\.)*(?:[*?]|\[.+\])/s.test(pattern);

export function withClasses(expression: string): string {
  return expression.replace(/\[:(\w+):\]/g, (whole, name: string) => {
    if (CLASSES[name] === undefined) throw new NotSimulated(`bash: ${whole}`);
    return CLASSES[name];
  });
}

/** The source of a regular expression. */
export function translate(pattern: Bytes, star = '.*'): string {
  return pattern.replace(TOKENS, (token) => {
    if (token === '*') return star;
    if (token === '?') return '.';
    if (token.length === 1 || token.startsWith('\\')) return literal(token.slice(-1));
    return withClasses(token.replace(/^\[!/, '[^').replace(/^(\[\^?)\]/, '$1\\]'));
  });
}

export const matcher = (pattern: Bytes): RegExp => new RegExp(`^${translate(pattern)}$`, 's');

/** The paths that a pattern names, or nothing if it has no wildcard. */
export function glob(shell: Shell, pattern: Bytes): Bytes[] | undefined {
  if (!hasWildcard(pattern)) return undefined;
  const { disk } = shell.host;
  const namesIn = (folder: Bytes, hidden: boolean): Bytes[] => {
    const path = shell.path(folder || '.');
    if (disk.stat(path)?.kind !== 'folder') return [];
    return disk.list(path).filter((name) => hidden || shell.options.has('dotglob') || !name.startsWith('.'));
  };
  const below = (folder: Bytes, withFiles: boolean): Bytes[] =>
    namesIn(folder, false).flatMap((name) => {
      const path = folder + name;
      if (disk.lstat(shell.path(path))?.kind !== 'folder') return withFiles ? [path] : [];
      return [withFiles ? path : `${path}/`, ...below(`${path}/`, withFiles)];
    });
  const exists = (path: Bytes): boolean =>
    path.endsWith('/') ? disk.stat(shell.path(path))?.kind === 'folder' : disk.lstat(shell.path(path)) !== undefined;

  let found = [''];
  const steps = pattern.split('/');
  for (const [index, step] of steps.entries()) {
    const end = index === steps.length - 1 ? '' : '/';
    if (step === '**' && shell.options.has('globstar')) {
      // A folder that a wildcard found is named without its slash.
      const trims = !end && steps.slice(0, index).some(hasWildcard);
      found = found
        .filter((one) => one === '' || exists(one))
        .flatMap((one) => [trims ? one.slice(0, -1) : one, ...below(one, !end)]);
    } else if (!hasWildcard(step)) found = found.map((one) => one + plain(step) + end);
    else {
      const [wanted, hidden] = [matcher(step), plain(step).startsWith('.')];
      found = found.flatMap((one) =>
        namesIn(one, hidden).flatMap((name) => (wanted.test(name) ? one + name + end : [])),
      );
    }
  }
  return found.filter(exists).sort();
}
