import { unescaped } from './python-string.ts';

const OPENERS = ['{{', '{%', '{#'];
const CLOSERS = ['}}', '%}', '#}'];

/** Splits at spaces and newlines, but not inside quotes or a template's tags. The quotes stay. */
function words(text: string): string[] | undefined {
  const all = [''];
  let quote: string | undefined;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    let piece = text.charAt(at);
    const pair = text.slice(at, at + 2);
    if (OPENERS.includes(pair) || (depth > 0 && CLOSERS.includes(pair))) {
      depth += OPENERS.includes(pair) ? 1 : -1;
      piece = pair;
      at++;
    } else if (`"'`.includes(piece) && text[at - 1] !== '\\' && (quote ?? piece) === piece) {
      quote = quote === undefined ? piece : undefined;
    }
    if (quote === undefined && depth === 0 && (piece === ' ' || piece === '\n')) all.push('');
    else all[all.length - 1] += piece;
  }
  return quote === undefined && depth === 0 ? all.filter((word) => word !== '' && word !== '\\') : undefined;
}

/** Ansible's `key=value key="a b"`, and the words that are no pairs. Undefined if a quote or a tag is left open. */
export function keyValues(text: string): { pairs: [string, string][]; words: string[] } | undefined {
  const all = words(text);
  if (all === undefined) return undefined;
  const result = { pairs: [] as [string, string][], words: [] as string[] };
  for (const word of all.map(unescaped)) {
    const at = word.search(/(?<=[^\\])=/);
    if (at < 0) result.words.push(word);
    else
      result.pairs.push([
        word.slice(0, at).trim(),
        word
          .slice(at + 1)
          .trim()
          .replace(/^(["'])(.*)(?<!\\)\1$/s, '$2'),
      ]);
  }
  return result;
}
