/** A parsed script. */
import type { Bytes } from '../disk.ts';

export interface Parameter {
  kind: 'parameter';
  quoted: boolean;
  name: string;
  index?: Word | '@' | '*';
  /** `length` and `keys` stand for `${#…}` and `${!…}`. */
  operator?: string;
  operands: Word[];
}

export type Part =
  | { kind: 'text'; quoted: boolean; text: Bytes }
  | { kind: 'output'; quoted: boolean; body: Command }
  | { kind: 'arithmetic'; quoted: boolean; expression: Word }
  | { kind: 'process'; quoted: true; body: Command }
  | Parameter;

export type Word = Part[];

export interface Assignment {
  name: string;
  index?: Word;
  appends: boolean;
  value: Word;
  /** Of `name=(…)`. */
  items?: Word[];
}

export interface Redirection {
  /** A name is that of the variable in `{name}>file`. */
  fd: number | string;
  operator: string;
  target: Word;
}

export type Condition =
  | { kind: '&&' | '||'; left: Condition; right: Condition }
  | { kind: 'not'; inner: Condition }
  | { kind: 'unary'; operator: string; operand: Word }
  | { kind: 'binary'; operator: string; left: Word; right: Word };

export interface Simple {
  kind: 'simple';
  assignments: Assignment[];
  words: Word[];
  /** The assignments that follow `local`, `declare` or `export`. */
  declared: Assignment[];
  /** For `$(<file)`. */
  printsInput?: boolean;
  redirections: Redirection[];
}

export type Command =
  | Simple
  | { kind: 'list'; commands: Command[] }
  | { kind: 'pipeline'; stages: Command[] }
  | { kind: '&&' | '||'; left: Command; right: Command }
  | { kind: 'not' | 'subshell' | 'background'; body: Command }
  | { kind: 'redirected'; body: Command; redirections: Redirection[] }
  | { kind: 'if'; condition: Command; body: Command; otherwise?: Command }
  | { kind: 'while' | 'until'; condition: Command; body: Command }
  | { kind: 'for'; name: string; words: Word[]; body: Command }
  | { kind: 'case'; subject: Word; arms: { patterns: Word[]; body: Command }[] }
  | { kind: 'function'; name: string; body: Command }
  | { kind: 'condition'; condition: Condition }
  | { kind: 'arithmetic'; expression: Word };
