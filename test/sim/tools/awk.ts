import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { parseAwk, WHOLE_LINE, type Term } from './awk-syntax.ts';
import { forEach, linesOf, tool, unescaped } from './options.ts';
import { extendedRegex } from './patterns.ts';

type Value = Bytes | number;

const numeric = (value: Value): boolean => typeof value === 'number' || /^-?\d+(\.\d+)?$/.test(value);
const numberOf = (value: Value): number => parseFloat(String(value)) || 0;
const holds = (value: Value): boolean => (numeric(value) ? Number(value) !== 0 : value !== '');

function compare(operator: string, left: Value, right: Value): boolean {
  const [a, b] = numeric(left) && numeric(right) ? [Number(left), Number(right)] : [String(left), String(right)];
  if (operator === '!=') return a !== b;
  return operator.includes(a === b ? '=' : a < b ? '<' : '>');
}

class Awk {
  readonly variables = new Map<string, Value>();
  output = '';
  /** The whole line comes first. */
  #fields: Bytes[] = [''];

  constructor(readonly separator: string | undefined) {}

  setLine(line: Bytes): void {
    const split = (by: string): Bytes[] => (line === '' ? [] : line.split(by.length > 1 ? extendedRegex(by) : by));
    this.#fields = [line, ...(this.separator ? split(this.separator) : (line.match(/[^ \t]+/g) ?? []))];
  }

  /** False after `next`. */
  run(statement: Term): boolean {
    const [first, second, third, body] = statement.parts as [Term, Term, Term, Term];
    switch (statement.kind) {
      case 'next':
        return false;
      case 'block':
        return statement.parts.every((part) => this.run(part));
      case 'if':
        return holds(this.#value(first)) ? this.run(second) : !third || this.run(third);
      case 'for':
        for (this.#value(first); holds(this.#value(second)); this.#value(third)) if (!this.run(body)) return false;
        return true;
      case 'print':
        this.output += `${statement.parts.map((part) => this.#value(part)).join(' ')}\n`;
        return true;
      default:
        this.#value(statement);
        return true;
    }
  }

  #text = (term: Term): Bytes => String(this.#value(term));
  #number = (term: Term): number => numberOf(this.#value(term));
  #regex = (term: Term): RegExp => extendedRegex(term.kind === 'regex' ? term.text : this.#text(term));

  /** Works out an index once, since it may count as it goes. */
  #place({ kind, text, parts: [index] }: Term): { value: Value; set: (value: Value) => void } {
    if (kind !== '$') {
      const key = index ? `${text}[${this.#text(index)}]` : text;
      const value = key === 'NF' ? this.#fields.length - 1 : (this.variables.get(key) ?? '');
      return { value, set: (next) => this.variables.set(key, next) };
    }
    const at = this.#number(index!);
    const set = (next: Value): void => {
      if (at === 0) return this.setLine(String(next));
      this.#fields[at] = String(next);
      this.#fields[0] = this.#fields.slice(1).join(' ');
    };
    return { value: this.#fields[at] ?? '', set };
  }

  #value(term: Term): Value {
    const [left, right] = term.parts as [Term, Term];
    switch (term.kind) {
      case 'string':
        return term.text;
      case 'number':
        return Number(term.text);
      case 'regex':
        return Number(this.#regex(term).test(this.#fields[0]!));
      case '$':
      case 'variable':
        return this.#place(term).value;
      case 'call':
        return this.#call(term);
      case '=': {
        const value = this.#value(right);
        this.#place(left).set(value);
        return value;
      }
      case '++': {
        const { value, set } = this.#place(left);
        set(numberOf(value) + 1);
        return numberOf(value);
      }
      case '!':
        return Number(!holds(this.#value(left)));
      case '&&':
        return Number(holds(this.#value(left)) && holds(this.#value(right)));
      case '||':
        return Number(holds(this.#value(left)) || holds(this.#value(right)));
      case '~':
      case '!~':
        return Number(this.#regex(right).test(this.#text(left)) === (term.kind === '~'));
      case 'join':
        return this.#text(left) + this.#text(right);
      case '+':
        return this.#number(left) + this.#number(right);
      case '-':
        return this.#number(left) - this.#number(right);
      default:
        return Number(compare(term.kind, this.#value(left), this.#value(right)));
    }
  }

  #call({ text: name, parts }: Term): Value {
    const [first, second, third] = parts as [Term, Term, Term?];
    if (name === 'index') return this.#text(first).indexOf(this.#text(second)) + 1;
    if (name === 'substr') {
      const start = this.#number(second) - 1;
      return this.#text(first).slice(start, third && start + this.#number(third));
    }
    if (name === 'match') {
      const found = this.#regex(second).exec(this.#text(first));
      this.variables.set('RSTART', found ? found.index + 1 : 0).set('RLENGTH', found?.[0].length ?? -1);
      return this.variables.get('RSTART')!;
    }
    if (name !== 'sub' && name !== 'gsub') throw new NotSimulated(`awk's ${name}`);
    const { value, set } = this.#place(third ?? WHOLE_LINE);
    let count = 0;
    const changed = String(value).replace(new RegExp(this.#regex(first), name === 'gsub' ? 'gs' : 's'), (found) => {
      count++;
      return this.#text(second).replace(/\\&|&/g, (token) => (token === '&' ? found : '&'));
    });
    if (count > 0) set(changed);
    return count;
  }
}

export const awk = tool('awk F= v= +', (call, options) => {
  const program = parseAwk(options.operands.shift() ?? '');
  const state = new Awk(options.get('F'));
  for (const setting of options.all('v')) {
    const at = setting.indexOf('=');
    state.variables.set(setting.slice(0, at), unescaped(setting.slice(at + 1)));
  }
  let total = 0;
  let failed = 0;
  for (const name of options.inputs) {
    failed ||= forEach(call, [name], () => {
      for (const [index, line] of linesOf(call.read(name)).entries()) {
        state.variables.set('NR', ++total).set('FNR', index + 1);
        state.setLine(line);
        state.run(program);
      }
    });
  }
  call.out(state.output);
  return failed ? 2 : 0;
});
