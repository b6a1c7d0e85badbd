import { applyFilter } from './filters.ts';
import { globalNamed, NAMESPACES } from './globals.ts';
import { joined, spend } from './limits.ts';
import type { Context } from './lookups.ts';
import { methodOf } from './methods.ts';
import { member, OPERATORS, slice } from './operators.ts';
import { str } from './printing.ts';
import type { Arguments, Expression, Statement, Target } from './syntax.ts';
import { applyTest } from './tests.ts';
import { asDict, asKey, defined, entries, items, LazyDict, mismatch, orUndefined } from './values.ts';
import { table, TemplateError, truthy, Undefined } from './values.ts';
import type { Data, Keywords } from './values.ts';

const NO_KEYWORDS: Keywords = new Map();
const NO_ELSE = new Undefined('an inline if has no else');

/** The names that `set` and `for` have bound, the innermost last. */
type Locals = Map<string, Data>[];

const LOOP_FIELDS = table<(all: Data[], index: number) => Data | undefined>({
  index: (_all, index) => index + 1,
  index0: (_all, index) => index,
  revindex: (all, index) => all.length - index,
  revindex0: (all, index) => all.length - index - 1,
  first: (_all, index) => index === 0,
  last: (all, index) => index === all.length - 1,
  length: (all) => all.length,
  previtem: (all, index) => all[index - 1],
  nextitem: (all, index) => all[index + 1],
  cycle: (_all, index) => (choices) => choices[index % choices.length] ?? null,
});

function loopVariable(all: Data[], index: number): LazyDict {
  return new LazyDict(
    () => [],
    (key) => LOOP_FIELDS.get(String(key))?.(all, index),
  );
}

/** One piece keeps its type, as in `"{{ a_list }}"`. Several become text. None counts for nothing. */
function concatenated(pieces: Data[]): Data {
  const shown = pieces.filter((piece) => piece !== null);
  return shown.length <= 1 ? (shown[0] ?? null) : joined(shown.map(str), '');
}

class Rendering {
  private readonly locals: Locals = [];

  constructor(private readonly context: Context) {}

  capture(body: Statement[]): Data {
    const pieces: Data[] = [];
    this.scoped(() => this.run(body, pieces));
    return concatenated(pieces);
  }

  private scoped<T>(action: () => T): T {
    this.locals.push(new Map());
    const result = action();
    this.locals.pop();
    return result;
  }

  private run(body: Statement[], pieces: Data[]): void {
    for (const statement of body) {
      if (statement.kind === 'output') {
        const piece = this.evaluate(statement.value);
        pieces.push(piece === NO_ELSE ? '' : piece);
      } else if (statement.kind === 'if') {
        this.run(truthy(this.evaluate(statement.condition)) ? statement.body : statement.otherwise, pieces);
      } else if (statement.kind === 'for') this.loop(statement, pieces);
      else this.set(statement);
    }
  }

  private loop({ target, over, condition, body, otherwise }: Statement & { kind: 'for' }, pieces: Data[]): void {
    const all = items(this.evaluate(over)).filter((item) => {
      spend(1);
      if (condition === undefined) return true;
      return this.scoped(() => {
        this.assign(target, item);
        return truthy(this.evaluate(condition));
      });
    });
    all.forEach((item, index) => {
      spend(2);
      this.scoped(() => {
        this.assign(target, item);
        this.assign('loop', loopVariable(all, index));
        this.run(body, pieces);
      });
    });
    if (all.length === 0) this.scoped(() => this.run(otherwise, pieces));
  }

  private set({ target, attribute, value }: Statement & { kind: 'set' }): void {
    const result = Array.isArray(value) ? this.capture(value) : this.evaluate(value);
    if (attribute === undefined) return this.assign(target, result);
    const holder = typeof target === 'string' ? this.named(target) : null;
    if (!(holder instanceof Map) || !NAMESPACES.has(holder) || Object.isFrozen(holder)) {
      throw mismatch('a namespace() to set an attribute of', holder);
    }
    holder.set(attribute, result);
  }

  private assign(target: Target, value: Data): void {
    if (typeof target === 'string') return void this.locals.at(-1)?.set(target, value);
    const parts = items(value);
    if (parts.length !== target.length) throw new TemplateError(`expected ${target.length} values to unpack`);
    target.forEach((inner, index) => this.assign(inner, parts[index] ?? null));
  }

  private named(name: string): Data {
    let value = this.locals.findLast((scope) => scope.has(name))?.get(name);
    if (value === undefined) value = this.context.variable(name);
    if (value === undefined) value = globalNamed(name, this.context);
    return value === undefined ? new Undefined(`${name} is undefined`) : value;
  }

  private arguments(given: Arguments): [Data[], Keywords] {
    let positional = given.positional.map((argument) => this.evaluate(argument));
    if (given.morePositional) positional = [...positional, ...items(this.evaluate(given.morePositional))];
    if (given.keywords.length === 0 && !given.moreKeywords) return [positional, NO_KEYWORDS];
    const keywords = new Map(given.keywords.map(([name, argument]) => [name, this.evaluate(argument)]));
    for (const [name, value] of given.moreKeywords ? entries(asDict(this.evaluate(given.moreKeywords))) : []) {
      keywords.set(str(name), value);
    }
    return [positional, keywords];
  }

  private evaluate(node: Expression): Data {
    spend(1);
    switch (node.kind) {
      case 'constant':
        return node.value;
      case 'name':
        return this.named(node.name);
      case 'list':
        return node.items.map((item) => this.evaluate(item));
      case 'dict':
        return new Map(node.pairs.map(([key, value]) => [asKey(this.evaluate(key)), this.evaluate(value)]));
      case 'attribute': {
        const subject = this.evaluate(node.subject);
        return methodOf(subject, node.name) ?? member(subject, node.name);
      }
      case 'item':
        return member(this.evaluate(node.subject), this.evaluate(node.key));
      case 'slice': {
        const subject = this.evaluate(node.subject);
        if (subject instanceof Undefined) return subject;
        return slice(subject, this.evaluate(node.start), this.evaluate(node.stop), this.evaluate(node.step));
      }
      case 'call': {
        const callee = this.evaluate(node.callee);
        const given = this.arguments(node.arguments);
        if (callee instanceof Undefined) return callee;
        if (typeof callee !== 'function') throw mismatch('something to call', callee);
        return orUndefined(() => callee(...given));
      }
      case 'filter':
        return applyFilter(node.name, this.evaluate(node.subject), ...this.arguments(node.arguments));
      case 'test':
        return applyTest(node.name, this.evaluate(node.subject), ...this.arguments(node.arguments));
      case 'not':
        return !truthy(this.evaluate(node.operand));
      case 'and':
      case 'or': {
        const left = this.evaluate(node.left);
        return truthy(left) === (node.kind === 'and') ? this.evaluate(node.right) : left;
      }
      case 'binary': {
        const operand = (side: Expression): Data => {
          const value = this.evaluate(side);
          return value === NO_ELSE && node.operator === '~' ? '' : defined(value);
        };
        return OPERATORS.get(node.operator)?.(operand(node.left), operand(node.right)) ?? null;
      }
      case 'choice':
        if (truthy(this.evaluate(node.condition))) return this.evaluate(node.yes);
        return node.no === undefined ? NO_ELSE : this.evaluate(node.no);
    }
  }
}

function newlinesAtEnd(text: string): number {
  let count = 0;
  while (text[text.length - 1 - count] === '\n') count++;
  return count;
}

/** Evaluates a template as ansible-core 2.19 does. `source` is the text that `body` was parsed from. */
export function render(source: string, body: Statement[], context: Context): Data {
  const result = orUndefined(() => new Rendering(context).capture(body));
  if (typeof result !== 'string') return result;
  return result + '\n'.repeat(Math.max(0, newlinesAtEnd(source) - newlinesAtEnd(result)));
}
