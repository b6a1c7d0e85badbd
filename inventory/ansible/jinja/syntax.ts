import type { Data } from './values.ts';

export interface Arguments {
  positional: Expression[];
  keywords: [string, Expression][];
  /** The expressions after `*` and `**`. */
  morePositional?: Expression;
  moreKeywords?: Expression;
}

export type Expression =
  | { kind: 'constant'; value: Data }
  | { kind: 'name'; name: string }
  | { kind: 'list'; items: Expression[] }
  | { kind: 'dict'; pairs: [Expression, Expression][] }
  | { kind: 'attribute'; subject: Expression; name: string }
  | { kind: 'item'; subject: Expression; key: Expression }
  | { kind: 'slice'; subject: Expression; start: Expression; stop: Expression; step: Expression }
  | { kind: 'call'; callee: Expression; arguments: Arguments }
  | { kind: 'filter' | 'test'; subject: Expression; name: string; arguments: Arguments }
  | { kind: 'not'; operand: Expression }
  | { kind: 'and' | 'or'; left: Expression; right: Expression }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression }
  | { kind: 'choice'; condition: Expression; yes: Expression; no?: Expression };

/** One name, or several to unpack into. */
export type Target = string | Target[];

export type Statement =
  | { kind: 'output'; value: Expression }
  | { kind: 'if'; condition: Expression; body: Statement[]; otherwise: Statement[] }
  | { kind: 'for'; target: Target; over: Expression; condition?: Expression; body: Statement[]; otherwise: Statement[] }
  | { kind: 'set'; target: Target; attribute?: string; value: Expression | Statement[] };
