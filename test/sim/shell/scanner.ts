import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';

/** V8 keeps a whole script alive for the sake of one slice of it, and slices end up on the disk. */
export function detached(text: Bytes): Bytes {
  return text.length < 13 ? text : ` ${text}`.slice(1);
}

/** A place in a script's source. Every pattern is sticky. */
export class Scanner {
  at = 0;

  constructor(readonly source: Bytes) {}

  get next(): string {
    return this.source.charAt(this.at);
  }

  sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.source);
  }

  take(pattern: RegExp): string | undefined {
    if (!this.sees(pattern)) return undefined;
    return detached(this.source.slice(this.at, (this.at = pattern.lastIndex)));
  }

  skip(text: string): boolean {
    if (!this.source.startsWith(text, this.at)) return false;
    this.at += text.length;
    return true;
  }

  expect(text: string): void {
    if (!this.skip(text)) this.fail(`"${text}" is missing`);
  }

  /** Spaces, and a comment up to the end of its line. */
  blanks(): void {
    for (;;) {
      const { next } = this;
      if (next === ' ' || next === '\t') this.at++;
      else if (next === '#') this.take(/.[^\n]*/y);
      else if (next !== '\\' || !this.skip('\\\n')) return;
    }
  }

  fail(reason = 'this is wrong or not simulated'): never {
    const { source, at } = this;
    throw new NotSimulated(
      `bash: ${reason} at ⟨⟩ in: ${source.slice(Math.max(0, at - 80), at)}⟨⟩${source.slice(at, at + 80)}`,
    );
  }
}
