import type { Json } from '../../cluster/json.ts';
import type { Definition, Origin } from './inventory.ts';
import { parseTemplate } from './jinja/parser.ts';
import type { Statement } from './jinja/syntax.ts';
import { WholeFloat } from './jinja/values.ts';
import type { Data, Key } from './jinja/values.ts';
import { refusal } from './refusal.ts';

export const MAX_NESTING = 100;

/** A value as it stands in a file. Plain text is never evaluated: what would be is a `Template`. */
export type Written = Key | WholeFloat | Template | Secret | Written[] | WrittenMap;
export type WrittenMap = Map<Key, Written>;

const bodies = new Map<string, Statement[]>();

export class Template {
  constructor(
    readonly source: string,
    /** It stands in an encrypted file. */
    readonly secret = false,
  ) {}

  get body(): Statement[] {
    let body = bodies.get(this.source);
    if (body === undefined) {
      if (bodies.size >= 10_000) bodies.clear();
      bodies.set(this.source, (body = parseTemplate(this.source)));
    }
    return body;
  }
}

/** A value from a vault. An inline one is decrypted only when something reads it. */
export class Secret {
  private revealed?: string | number | WholeFloat;

  constructor(private readonly open: () => string | number | WholeFloat) {}

  reveal(): string | number | WholeFloat {
    return (this.revealed ??= this.open());
  }
}

export function isTemplate(text: string): boolean {
  return text.includes('{') && /\{[{%#]/.test(text);
}

export function textOrTemplate(text: string): string | Template {
  return isTemplate(text) ? new Template(text) : text;
}

export function checkEncoding(text: string, origin: Origin): void {
  if (text.includes('\ufffd')) throw refusal(origin, 'This line is not UTF-8 text.', 'Save the file as UTF-8.');
}

/** A whole number that JavaScript would round stays as its digits. */
export function integer(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

const plainness = new WeakMap<object, boolean>();

/** Whether it holds no template and no secret. A plain list or map is frozen on the way, to be shared. */
export function isPlain(written: Written): written is Written & Data {
  if (typeof written !== 'object' || written === null || written instanceof WholeFloat) return true;
  if (written instanceof Template || written instanceof Secret) return false;
  let plain = plainness.get(written);
  if (plain === undefined) {
    plain = [...written.values()].every(isPlain);
    plainness.set(Object.freeze(written), plain);
  }
  return plain;
}

const HIDDEN = '(encrypted)';

/** As JSON, with templates as their text, and nothing of what a vault holds. */
export function asWritten(written: Written): Json {
  if (written instanceof Template) return written.secret ? HIDDEN : written.source;
  if (written instanceof Secret) return HIDDEN;
  if (written instanceof WholeFloat) return written.value;
  if (Array.isArray(written)) return written.map(asWritten);
  if (!(written instanceof Map)) return written;
  return Object.fromEntries([...written].map(([key, inner]) => [String(key), asWritten(inner)]));
}

/** One place that sets one variable. */
export class Setting implements Definition {
  private json?: Json;

  constructor(
    readonly written: Written,
    readonly origin: Origin,
    readonly scope: string,
  ) {}

  get raw(): Json {
    return (this.json ??= asWritten(this.written));
  }

  /** Keeps the written value, which may be decrypted, out of anything that serialises a definition. */
  toJSON(): Definition {
    return { raw: this.raw, origin: this.origin, scope: this.scope };
  }
}

/** Variables set in one place, by name. */
export type Layer = ReadonlyMap<string, Setting>;
