import { isAlias, isMap, isScalar, LineCounter, parseDocument } from 'yaml';
import type { Pair, ParsedNode, Scalar, YAMLError } from 'yaml';
import type { Refused } from '../../../cluster/problem.ts';
import type { Origin } from '../inventory.ts';
import { asKey, float, isKey, WholeFloat } from '../jinja/values.ts';
import type { Key } from '../jinja/values.ts';
import { refusal } from '../refusal.ts';
import type { Vault } from '../vault.ts';
import { checkEncoding, isTemplate, MAX_NESTING, Secret, Template } from '../written.ts';
import type { Written, WrittenMap } from '../written.ts';
import { UNSAFE_KEY, VAULT_KEY } from './json.ts';
import { indentContinuations } from './yaml-indentation.ts';
import { jsonScalar, plainScalar } from './yaml-scalar.ts';

/** How many values aliases may add to a file. Long text counts as several. */
const MAX_ALIASED = 1_000_000;
const STANDARD = 'tag:yaml.org,2002:';
const VAULT_TAGS = ['!vault', '!vault-encrypted'];

export interface YamlSource {
  file: string;
  vault?: Vault;
  /** The text came out of a vault. */
  secret?: boolean;
  /** Nothing in it is a template. */
  literal?: boolean;
}

export interface YamlDocument {
  root: Written;
  originOf(map: WrittenMap, key: Key): Origin;
  /** Keys that stand twice in one map. The later one has won. */
  duplicates: { key: Key; origin: Origin }[];
}

function isJson(text: string): boolean {
  if (!/^\s*[{["\d-]/.test(text) || text.startsWith('---')) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The library's own words, less any text of the file's that they quote. */
function explained({ code, message, pos }: YAMLError, text: string): [string, string] {
  const [line = ''] = text.slice(text.lastIndexOf('\n', pos[0]) + 1).split('\n', 1);
  if (/(^\s*|:)\u00a0/.test(line)) return ['YAML does not take a no-break space for a space.', 'Type this line again.'];
  if (code === 'TAB_AS_INDENT') return ['YAML cannot be indented with tabs.', 'Use spaces.'];
  if (code === 'MULTIPLE_DOCS') return ['There is more than one YAML document here.', 'Remove the second ---.'];
  const cause = /^(Unexpected|Invalid|Block scalar header|Not a YAML)/.test(message)
    ? code.toLowerCase().replaceAll('_', ' ')
    : message.replace(/: .*/s, '');
  return [`This is not valid YAML (${cause}).`, 'Check its indentation and quotes.'];
}

/** Gives the first error only, since later ones mostly follow from it. */
function syntaxOf(text: string): { contents: ParsedNode | null; error?: YAMLError; lines: LineCounter } {
  const lines = new LineCounter();
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, resolveKnownTags: false };
  const { contents, errors } = parseDocument(text, { ...options, lineCounter: lines });
  // PyYAML takes a comment straight after a quote or a bracket.
  return { contents, lines, error: errors.find(({ message }) => !message.startsWith('Comments must be separated')) };
}

class Reader implements YamlDocument {
  readonly root: Written;
  readonly duplicates: YamlDocument['duplicates'] = [];
  private readonly lines: LineCounter;
  private readonly offsets = new Map<WrittenMap, Map<Key, number>>();
  private readonly anchors = new Map<string, { value: Written; size: number }>();
  private readonly json: boolean;
  private size = 0;
  private aliased = 0;

  constructor(
    text: string,
    private readonly source: YamlSource,
  ) {
    this.json = isJson(text);
    let parsed = syntaxOf(text);
    if (parsed.error !== undefined) {
      const indented = syntaxOf(indentContinuations(text));
      if (indented.error === undefined) parsed = indented;
    }
    const { contents, error, lines } = parsed;
    this.lines = lines;
    if (error !== undefined) throw refusal(this.at(error.pos[0]), ...explained(error, text));
    this.root = this.node(contents, source.literal ?? false, 0);
  }

  originOf(map: WrittenMap, key: Key): Origin {
    return this.at(this.offsets.get(map)?.get(key) ?? 0);
  }

  private at(offset: number): Origin {
    return { file: this.source.file, line: Math.max(1, this.lines.linePos(offset).line) };
  }

  private refuse(node: ParsedNode, message: string, remedy?: string): Refused {
    return refusal(this.at(node.range[0]), message, remedy);
  }

  private node(node: ParsedNode | null, unsafe: boolean, depth: number, asName = false): Written {
    if (node === null) return null;
    if (depth > MAX_NESTING) throw this.refuse(node, `Values are nested more than ${MAX_NESTING} deep.`);
    if (isAlias(node)) return this.alias(node, node.source);
    const before = this.size++;
    const literal = unsafe || node.tag === '!unsafe';
    let value: Written;
    if (isScalar(node)) value = asName ? this.typed(node) : this.scalar(node, literal);
    else if (![undefined, '!unsafe', `${STANDARD}map`, `${STANDARD}seq`].includes(node.tag))
      throw this.unknownTag(node);
    else if (isMap(node)) value = this.map(node.items, literal, depth + 1);
    else value = node.items.map((item) => this.node(item, literal, depth + 1));
    if (node.anchor !== undefined) this.anchors.set(node.anchor, { value, size: this.size - before });
    return value;
  }

  private alias(node: ParsedNode, name: string): Written {
    const anchor = this.anchors.get(name);
    if (anchor === undefined) {
      throw this.refuse(node, 'This alias has no finished anchor above it.', 'Quote a value that starts with *.');
    }
    this.size += anchor.size;
    this.aliased += anchor.size;
    if (this.aliased > MAX_ALIASED) {
      throw this.refuse(node, `Aliases expand this file to more than ${MAX_ALIASED} values.`, 'Nest fewer aliases.');
    }
    return anchor.value;
  }

  private unknownTag(node: ParsedNode): Refused {
    return this.refuse(node, 'This YAML tag is not supported.', 'Quote a value that starts with !.');
  }

  private typed(node: Scalar.Parsed): Key | WholeFloat {
    const { source: text, tag, type } = node;
    this.size += text.length >> 6;
    if (text.includes('\ufffd')) checkEncoding(text, this.at(node.range[0]));
    if (tag === undefined || tag === '!unsafe') {
      if (type !== 'PLAIN') return text;
      return this.json ? jsonScalar(text) : plainScalar(text);
    }
    if (tag === `${STANDARD}str` || tag === '!') return text;
    const value = plainScalar(text);
    if (tag === `${STANDARD}float` && !Number.isNaN(Number(text))) return float(Number(text));
    const kind = value === null ? 'null' : { boolean: 'bool', number: 'int' }[String(typeof value)];
    if (tag !== `${STANDARD}${kind}`) throw this.unknownTag(node);
    return value;
  }

  private scalar(node: Scalar.Parsed, literal: boolean): Written {
    if (VAULT_TAGS.includes(node.tag ?? '')) return this.encrypted(node.source, node);
    const value = this.typed(node);
    if (typeof value === 'string' && !literal && isTemplate(value)) return new Template(value, this.source.secret);
    return this.source.secret && value !== null && value !== '' && typeof value !== 'boolean'
      ? new Secret(() => value)
      : value;
  }

  private encrypted(envelope: string, node: ParsedNode): Secret {
    const [{ vault }, origin] = [this.source, this.at(node.range[0])];
    if (vault === undefined) throw this.refuse(node, 'An encrypted value cannot stand here.', 'Put it in a file.');
    return new Secret(() => vault.decrypt(envelope, origin));
  }

  private key(node: ParsedNode, depth: number): Key {
    const key = this.node(node, true, depth, true);
    if (isKey(key) || key instanceof WholeFloat) return asKey(key);
    throw this.refuse(node, 'A key here is not plain text.', 'Quote a value that starts with {{.');
  }

  private map(pairs: Pair<ParsedNode, ParsedNode | null>[], literal: boolean, depth: number): Written {
    const map: WrittenMap = new Map();
    const offsets = new Map<Key, number>();
    const merged: WrittenMap[] = [];
    for (const pair of pairs) {
      const key = this.key(pair.key, depth);
      if (this.json && key === VAULT_KEY && isScalar(pair.value)) return this.encrypted(pair.value.source, pair.value);
      if (this.json && key === UNSAFE_KEY) return this.node(pair.value, true, depth);
      const value = this.node(pair.value, literal, depth);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
          if (!(source instanceof Map)) throw this.refuse(pair.key, '<< takes a map, or a list of maps.');
          merged.push(source);
        }
        continue;
      }
      if (map.has(key)) this.duplicates.push({ key, origin: this.at(pair.key.range[0]) });
      map.set(key, value);
      offsets.set(key, pair.key.range[0]);
    }
    this.offsets.set(map, offsets);
    if (merged.length === 0) return map;
    const layers = [...merged, map];
    const whole = new Map(layers.flatMap((layer) => [...layer]));
    this.offsets.set(whole, new Map(layers.flatMap((layer) => [...(this.offsets.get(layer) ?? [])])));
    return whole;
  }
}

/** Reads YAML or JSON as Ansible does. */
export function parseYaml(text: string, source: YamlSource): YamlDocument {
  try {
    return new Reader(text.replace(/\r\n?/g, '\n'), source);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw refusal({ file: source.file }, `Values are nested more than ${MAX_NESTING} deep.`);
  }
}
