/** `[[ … ]]` and `test`. */
import type { Bytes, Inode } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { calculate } from './arithmetic.ts';
import { after, patternOf, type Soon, textOf } from './expand.ts';
import { matcher, withClasses } from './patterns.ts';
import type { Shell } from './shell.ts';
import type { Condition } from './syntax.ts';

/** As root sees files. */
const FILE_TESTS: Record<string, (inode: Inode) => boolean> = {
  '-e': () => true,
  '-r': () => true,
  // The kernel holds root to the mode of its parameters, which is the only use that scripts make of this on files.
  '-w': (inode) => (inode.mode & 0o200) !== 0,
  '-x': (inode) => (inode.mode & 0o111) !== 0,
  '-f': (inode) => inode.kind === 'file',
  '-d': (inode) => inode.kind === 'folder',
  '-s': (inode) => inode.kind !== 'file' || inode.content !== '',
};

const COMPARISONS: Record<string, (a: bigint, b: bigint) => boolean> = {
  '-eq': (a, b) => a === b,
  '-ne': (a, b) => a !== b,
  '-lt': (a, b) => a < b,
  '-le': (a, b) => a <= b,
  '-gt': (a, b) => a > b,
  '-ge': (a, b) => a >= b,
};

function unary(shell: Shell, operator: string, operand: Bytes): boolean {
  if (operator === '-n' || operator === '-z') return (operand === '') === (operator === '-z');
  if (operator === '-v') return shell.value(operand) !== undefined;
  if (operator === '-L' || operator === '-h') return shell.host.disk.lstat(shell.path(operand))?.kind === 'link';
  const passes = FILE_TESTS[operator];
  if (passes === undefined) throw new NotSimulated(`bash: the test ${operator}`);
  const inode = shell.host.disk.stat(shell.path(operand));
  return inode !== undefined && passes(inode);
}

function binary(shell: Shell, left: Bytes, operator: string, right: Bytes): boolean {
  if (operator === '=' || operator === '==' || operator === '!=') return (left === right) === (operator !== '!=');
  if (operator === '<' || operator === '>') return operator === '<' ? left < right : left > right;
  const compare = COMPARISONS[operator];
  if (compare) return compare(calculate(shell, left), calculate(shell, right));
  const [a, b] = [left, right].map((name) => shell.host.disk.stat(shell.path(name)));
  if (operator === '-ef') return a !== undefined && a === b;
  if (operator === '-nt') return (a?.mtime ?? -1) > (b?.mtime ?? -1);
  if (operator === '-ot') return (a?.mtime ?? -1) < (b?.mtime ?? -1);
  throw new NotSimulated(`bash: the test ${operator}`);
}

function matchesExpression(shell: Shell, text: Bytes, expression: Bytes): boolean {
  const match = new RegExp(withClasses(expression), 's').exec(text);
  shell.set('BASH_REMATCH', match ? Array.from(match, (group: string | undefined) => group ?? '') : []);
  return match !== null;
}

export function holds(shell: Shell, condition: Condition): Soon<boolean> {
  switch (condition.kind) {
    case '&&':
      return after(holds(shell, condition.left), (left) => left && holds(shell, condition.right));
    case '||':
      return after(holds(shell, condition.left), (left) => left || holds(shell, condition.right));
    case 'not':
      return after(holds(shell, condition.inner), (inner) => !inner);
    case 'unary':
      return after(textOf(shell, condition.operand), (operand) => unary(shell, condition.operator, operand));
    case 'binary': {
      const { operator, right } = condition;
      return after(textOf(shell, condition.left), (left) => {
        if (operator === '=~')
          return after(patternOf(shell, right), (source) => matchesExpression(shell, left, source));
        if (operator.endsWith('=') && !right.every((part) => part.quoted))
          return after(patternOf(shell, right), (pattern) => matcher(pattern).test(left) === (operator !== '!='));
        return after(textOf(shell, right), (text) => binary(shell, left, operator, text));
      });
    }
  }
}

export function test(shell: Shell, args: Bytes[]): boolean {
  const [first = '', second = '', third = ''] = args;
  if (args.length < 2) return first !== '';
  if (first === '!' && (args.length !== 3 || /^-.$/.test(second))) return !test(shell, args.slice(1));
  if (args.length > 3) throw new NotSimulated(`bash: test ${args.join(' ')}`);
  return args.length === 2 ? unary(shell, first, second) : binary(shell, first, second, third);
}
