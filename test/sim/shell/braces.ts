/** `{a,b}` and `{1..3}`, which depend on nothing but the source. */
import type { Part, Word } from './syntax.ts';

/** A string is unquoted text. */
type Token = string | Part;

export function expandBraces(word: Word): Word[] {
  if (!word.some((part) => part.kind === 'text' && !part.quoted && part.text.includes('{'))) return [word];
  const tokens = word.flatMap((part): Token[] =>
    part.kind === 'text' && !part.quoted ? part.text.split(/([{,}])/).filter(Boolean) : [part],
  );
  return expand(tokens).map((one) =>
    one.map((token) => (typeof token === 'string' ? { kind: 'text', quoted: false, text: token } : token)),
  );
}

function expand(tokens: Token[]): Token[][] {
  for (let start = tokens.indexOf('{'); start >= 0; start = tokens.indexOf('{', start + 1)) {
    const group = groupAt(tokens, start);
    if (group === undefined) continue;
    return group.choices.flatMap((choice) => expand([...tokens.slice(0, start), ...choice, ...group.rest]));
  }
  return [tokens];
}

function groupAt(tokens: Token[], start: number): { choices: Token[][]; rest: Token[] } | undefined {
  const choices: Token[][] = [];
  for (let at = start, from = start + 1, depth = 0; at < tokens.length; at++) {
    const token = tokens[at];
    if (depth === 1 && (token === ',' || token === '}')) choices.push(tokens.slice(from, (from = at + 1) - 1));
    if (token === '{') depth++;
    if (token !== '}' || --depth > 0) continue;
    const all = choices.length > 1 ? choices : sequence(choices.flat());
    return all && { choices: all, rest: tokens.slice(at + 1) };
  }
  return undefined;
}

function sequence([only, ...others]: Token[]): Token[][] | undefined {
  const ends = typeof only === 'string' && others.length === 0 ? /^(\d+)\.\.(\d+)$/.exec(only) : null;
  if (ends === null) return undefined;
  const [first, last] = [Number(ends[1]), Number(ends[2])];
  return Array.from({ length: Math.abs(last - first) + 1 }, (_, step) => [`${first + step * Math.sign(last - first)}`]);
}
