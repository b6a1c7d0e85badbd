import { createContext, Script } from 'node:vm';
import { spendText } from './limits.ts';
import { TemplateError } from './values.ts';

const TIME_LIMIT_MS = 1000;
const PYTHON_SYNTAX = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=(\w+)\)|\{,(\d+)\}|[$.]/gs;
const compiled = new Map<string, RegExp>();

function translated(pattern: string, flags: string): string {
  return pattern.replace(PYTHON_SYNTAX, (piece, name: string | undefined, most: string | undefined) => {
    if (name !== undefined) return `\\k<${name}>`;
    if (most !== undefined) return `{0,${most}}`;
    if (piece === '(?P<') return '(?<';
    if (piece === '\\A') return '(?<![^])';
    if (piece === '\\Z') return '(?![^])';
    if (piece === '$') return flags.includes('m') ? '$' : '(?=\\n?$)';
    if (piece === '.') return flags.includes('s') ? '.' : '[^\\n]';
    return piece.replace(/^(\[\^?)\]/, '$1\\]');
  });
}

function compile(pattern: string, given: string): RegExp {
  const key = `${given}/${pattern}`;
  let regex = compiled.get(key);
  if (regex !== undefined) return regex;
  const [inline = '', letters = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const flags = [...new Set(`g${given}${letters}`)].join('');
  try {
    regex = new RegExp(translated(pattern.slice(inline.length), flags), flags);
  } catch {
    throw new TemplateError('the regular expression is not valid', pattern);
  }
  if (compiled.size >= 1000) compiled.clear();
  compiled.set(key, regex);
  return regex;
}

// Only the watchdog of `vm` can stop a match that backtracks for ever. No text of the user's is run as a script.
const watched = { script: new Script('search()'), context: createContext({}) };

/** A repeated group or many repeats can take very long. Other patterns skip the watchdog, which starts a thread. */
function canRunAway(pattern: string, text: string): boolean {
  const repeats = pattern.match(/[*+?{|]/g)?.length ?? 0;
  return /\)[*+{]/.test(pattern) || (text.length + 2) ** (repeats + 1) > 1e9;
}

/** Every match of a Python regular expression. The flag `y` anchors it at the start. */
export function matches(pattern: string, text: string, flags = ''): RegExpExecArray[] {
  spendText(text.length);
  const regex = compile(pattern, flags);
  const search = (): RegExpExecArray[] => [...text.matchAll(regex)];
  if (!canRunAway(pattern, text)) return search();
  watched.context.search = search;
  try {
    return watched.script.runInContext(watched.context, { timeout: TIME_LIMIT_MS }) as RegExpExecArray[];
  } catch {
    throw new TemplateError('the regular expression takes too long', pattern);
  }
}

export function escapeRegex(text: string): string {
  return text.replace(/[()[\]{}?*+\-|^$\\.&~# \t\n\r\v\f]/g, '\\$&');
}
