/** Bash source. `sh` is the only way to make it, so no value reaches a shell unquoted. */
class Script {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  get source(): string {
    return this.#source;
  }
}

export type { Script };

/** Text and numbers become one word each. A list of them becomes several words, and a list of scripts several lines. */
export type Interpolation = string | number | Script | readonly (string | number)[] | readonly Script[];

function quote(word: string | number): string {
  const text = String(word);
  if (text.includes('\0')) throw new Error('A shell cannot take text with a NUL character in it.');
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

function expand(value: Interpolation): string {
  if (value instanceof Script) return value.source;
  if (typeof value !== 'object') return quote(value);
  return value.map(expand).join(value[0] instanceof Script ? '\n' : ' ');
}

/**
 * Builds a script. Backslashes in the template reach bash as typed; write `\${name}` for bash's own braces.
 * Never put an interpolation inside bash's quotes or a here-document: it brings its own quotes.
 */
export function sh(template: TemplateStringsArray, ...values: Interpolation[]): Script {
  const parts = template.raw.map((part) => part.replaceAll('\\${', '${'));
  return new Script(String.raw({ raw: parts }, ...values.map(expand)));
}
