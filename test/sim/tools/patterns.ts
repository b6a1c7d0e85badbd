/** POSIX's regular expressions and wildcards, in JavaScript's spelling. */
import { NotSimulated } from '../program.ts';
import { remembered } from '../remembered.ts';

const SPACE = ' \\t-\\r';
const CLASSES: Record<string, string> = {
  space: SPACE,
  blank: ' \\t',
  digit: '0-9',
  xdigit: '0-9A-Fa-f',
  lower: 'a-z',
  upper: 'A-Z',
  alpha: 'A-Za-z',
  alnum: 'A-Za-z0-9',
};
const TOKEN = /\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\x\w\w|\\.|./gs;

export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function bracket(token: string): string {
  const inner = token.slice(1, -1).replace(/\[:(\w+):\]|\\(?:x\w\w|[nt])|[\\[\]]/g, (found, name?: string) => {
    if (name === undefined) return found.length > 1 ? found : `\\${found}`;
    if (CLASSES[name] === undefined) throw new NotSimulated(`the class ${found}`);
    return CLASSES[name];
  });
  return `[${inner}]`;
}

export function regexSource(pattern: string, extended: boolean): string {
  const tokens = pattern.match(TOKEN) ?? [];
  const translate = (token: string, at: number): string => {
    if (token.startsWith('[') && token.length > 1) return bracket(token);
    if (token === '\\s') return `[${SPACE}]`;
    if (token === '\\S') return `[^${SPACE}]`;
    if (/^\\[<>`']$/.test(token)) throw new NotSimulated(`${token} in ${pattern}`);
    if (extended) return token;
    if (/^\\[(){}|+?]$/.test(token)) return token.slice(1);
    const opens = at === 0 || ['\\(', '\\|'].includes(tokens[at - 1]!);
    const closes = at === tokens.length - 1 || ['\\)', '\\|'].includes(tokens[at + 1]!);
    const plain = { '^': !opens, $: !closes, '*': opens || (at === 1 && tokens[0] === '^') }[token];
    return (plain ?? /^[(){}|+?]$/.test(token)) ? `\\${token}` : token;
  };
  return tokens.map(translate).join('');
}

export const extendedRegex = remembered((pattern) => new RegExp(regexSource(pattern, true), 's'));

/** As `find` and `tar` match them: `*` takes a slash too. */
export function wildcardSource(pattern: string): string {
  return pattern.replace(TOKEN, (token) => {
    if (token.startsWith('[') && token.length > 1) return bracket(token.replace(/^\[!/, '[^'));
    return { '*': '.*', '?': '.' }[token] ?? literal(token.replace(/^\\(?=.)/s, ''));
  });
}

export const wildcard = remembered((pattern) => new RegExp(`^${wildcardSource(pattern)}$`, 's'));
