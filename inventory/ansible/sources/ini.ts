import { iniValue } from '../formats/python-literal.ts';
import type { Origin } from '../inventory.ts';
import { WholeFloat } from '../jinja/values.ts';
import { refusal } from '../refusal.ts';
import type { Findings } from '../refusal.ts';
import { checkEncoding, Secret, Setting, Template } from '../written.ts';
import type { Written } from '../written.ts';
import type { Draft } from './draft.ts';
import { expandHosts } from './host-names.ts';

const SECTION = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$/s;
const CHILD = /^([^:\]\s]+)\s*(?:#.*)?$/s;
const SHELL_PIECE = /([ \t]+)|#.*|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t#'"\\]+)|(.)/gs;

/** Python's `shlex.split` with comments: an unquoted `#` ends the line even inside a word. */
function shellWords(line: string, origin: Origin): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [, space, single, double, escaped, bare, stray] of line.matchAll(SHELL_PIECE)) {
    if (stray !== undefined) throw refusal(origin, 'A quote is never closed, or a backslash ends the line.');
    const piece = single ?? double?.replace(/\\(["\\])/g, '$1') ?? escaped ?? bare;
    if (piece !== undefined) word = (word ?? '') + piece;
    else if (space !== undefined && word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return word === undefined ? words : [...words, word];
}

function concealed(value: Written): Written {
  if (value instanceof Template) return new Template(value.source, true);
  if (Array.isArray(value)) return value.map(concealed);
  if (value instanceof Map) return new Map([...value].map(([key, inner]) => [key, concealed(inner)]));
  const isText =
    (typeof value === 'string' && value !== '') || typeof value === 'number' || value instanceof WholeFloat;
  return isText ? new Secret(() => value) : value;
}

/** No message quotes a line, since a password may stand in it. */
class IniReader {
  private group = 'ungrouped';
  private kind = 'hosts';
  /** Groups that `:vars` or `:children` named before any section declared them. */
  private readonly pending = new Map<string, { origin: Origin; parents: string[] }>();

  constructor(
    private readonly draft: Draft,
    private readonly secret: boolean,
    private readonly findings: Findings,
  ) {}

  line(line: string, origin: Origin): void {
    const section = SECTION.exec(line);
    if (section !== null) return this.section(section[1] ?? '', section[2] ?? 'hosts', origin);
    if (line.startsWith('[') && line.endsWith(']')) {
      this.kind = 'unreadable';
      throw refusal(
        origin,
        'This is not a valid section name.',
        'Write it without spaces, as [group] or [group:vars].',
      );
    }
    if (this.kind === 'hosts') this.hosts(line, origin);
    else if (this.kind === 'vars') this.variable(line, origin);
    else if (this.kind === 'children') this.child(line, origin);
  }

  finish(): void {
    for (const [name, { origin }] of this.pending) {
      this.findings.record(
        refusal(origin, `The group ${name} is not defined.`, `Add a [${name}] section, even an empty one.`),
      );
    }
  }

  private section(name: string, kind: string, origin: Origin): void {
    checkEncoding(name, origin);
    [this.group, this.kind] = [name, kind];
    if (!['hosts', 'vars', 'children'].includes(kind)) {
      throw refusal(origin, `[${name}:${kind}] is no kind of section.`, 'Use :vars or :children.');
    }
    if (kind === 'vars' && !this.draft.groups.has(name) && !this.pending.has(name)) {
      this.pending.set(name, { origin, parents: [] });
    }
    this.draft.addGroup(name, origin);
    if (kind !== 'vars') this.declare(name);
  }

  private declare(name: string): void {
    const waiting = this.pending.get(name);
    this.pending.delete(name);
    for (const parent of waiting?.parents ?? []) if (waiting) this.draft.addChild(parent, name, waiting.origin);
  }

  private child(line: string, origin: Origin): void {
    const name = CHILD.exec(line)?.[1];
    if (name === undefined) throw refusal(origin, 'Expected the name of one group.');
    if (this.draft.groups.has(name)) return this.draft.addChild(this.group, name, origin);
    const waiting = this.pending.get(name) ?? { origin, parents: [] };
    waiting.parents.push(this.group);
    this.pending.set(name, waiting);
  }

  private setting(text: string, origin: Origin, scope: string): Setting {
    const value = iniValue(text);
    // A comment after a literal is gone by now, and may be in any encoding.
    checkEncoding(typeof value === 'string' ? value : text.replace(/#[^'"]*$/, ''), origin);
    return new Setting(this.secret ? concealed(value) : value, origin, scope);
  }

  private variable(line: string, origin: Origin): void {
    const at = line.indexOf('=');
    if (at < 0) throw refusal(origin, `Expected key=value in [${this.group}:vars].`);
    const setting = this.setting(line.slice(at + 1).trim(), origin, `group ${this.group}`);
    const name = line.slice(0, at).trim();
    if (setting.written === line.slice(at + 1).trim() && /\S\s+#/.test(setting.written)) {
      this.findings.warn(
        origin,
        `The # and what follows it are part of the value of ${name}.`,
        'Give a comment its own line.',
      );
    }
    this.draft.setGroupVariable(this.group, name, setting);
  }

  private hosts(line: string, origin: Origin): void {
    const [entry = '', ...assignments] = shellWords(line, origin);
    checkEncoding(entry, origin);
    if (entry === '---' || (entry.endsWith(':') && !entry.endsWith('::'))) {
      this.kind = 'unreadable';
      throw refusal(
        origin,
        'This looks like YAML, in a file that is read as INI.',
        'End the name of a YAML inventory in .yml.',
      );
    }
    const variables = new Map<string, Setting>();
    for (const assignment of assignments) {
      const at = assignment.indexOf('=');
      if (at < 0) throw refusal(origin, 'Expected only key=value after the host.', 'Quote a value that has spaces.');
      variables.set(assignment.slice(0, at), this.setting(assignment.slice(at + 1), origin, `host ${entry}`));
    }
    this.draft.addHosts(this.group, expandHosts(entry, origin), variables, origin);
  }
}

export function readIni(
  file: string,
  { text, secret }: { text: string; secret: boolean },
  draft: Draft,
  findings: Findings,
): void {
  const reader = new IniReader(draft, secret, findings);
  text.split(/\r\n?|\n/).forEach((whole, index) => {
    const line = whole.trim();
    if (line !== '' && !/^[#;]/.test(line)) findings.attempt(() => reader.line(line, { file, line: index + 1 }));
  });
  reader.finish();
}
