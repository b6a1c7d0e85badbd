/** Runs a simple command: assignments, a function, a builtin or a program. */
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { calculate } from './arithmetic.ts';
import { BUILTINS } from './builtins.ts';
import { after, fieldsOf, type Soon, textOf } from './expand.ts';
import { closeLent, conclude, execute, failed } from './interpret.ts';
import { runProgram } from './programs.ts';
import { type Displaced, putBack, redirect } from './redirect.ts';
import type { Shell, Value, Variable } from './shell.ts';
import type { Assignment, Command, Simple } from './syntax.ts';

/** The value that an assignment gives its variable. */
function assigned(shell: Shell, { name, index, appends, value, items }: Assignment): Soon<Value> {
  const before = shell.value(name) ?? [];
  const old = typeof before === 'string' ? [before] : before;
  if (items) return after(fieldsOf(shell, items), (fields) => (appends ? [...old.values(), ...fields] : fields));
  return after(textOf(shell, value), (text) => {
    if (index === undefined) return appends ? (shell.text(name) ?? '') + text : text;
    return after(textOf(shell, index), (key): Value => {
      if ('get' in old) return new Map(old).set(key, appends ? (old.get(key) ?? '') + text : text);
      const position = Number(calculate(shell, key));
      if (appends || position < 0 || position > old.length) throw new NotSimulated(`bash: ${name}[${key}]=`);
      return old.toSpliced(position, 1, text);
    });
  });
}

async function callFunction(shell: Shell, body: Command, args: Bytes[]): Promise<number> {
  const outer = shell.args;
  const frame = new Map<string, Variable | undefined>();
  shell.args = args;
  shell.frames.push(frame);
  await execute(shell, body);
  if (shell.jump?.kind === 'return') shell.jump = undefined;
  // A trap that runs on the way out sees the function's variables.
  if (shell.jump?.kind === 'exit') return shell.status;
  shell.frames.pop();
  shell.restore(frame);
  shell.args = outer;
  return shell.status;
}

/** Passes functions by, as `command` does. */
export function runBuiltinOrProgram(shell: Shell, argv: Bytes[], declared: [string, Value][] = []): Soon<number> {
  const builtin = BUILTINS.get(argv[0] ?? '');
  if (builtin === undefined) return runProgram(shell, argv, shell.environment());
  return after(builtin(shell, argv.slice(1), declared), (status) => status ?? 0);
}

export async function runSimple(shell: Shell, command: Simple): Promise<void> {
  const displaced: Displaced = [];
  const lent = shell.lent.length;
  let hidden: Map<string, Variable | undefined> | undefined;
  let keepsRedirections = false;
  try {
    shell.substitutionStatus = 0;
    const fields = fieldsOf(shell, command.words);
    const argv = fields instanceof Promise ? await fields : fields;
    const [name] = argv;
    const declared: [string, Value][] = [];
    for (const assignment of command.declared) declared.push([assignment.name, await assigned(shell, assignment)]);
    for (const assignment of command.assignments) {
      const value = await assigned(shell, assignment);
      if (name !== undefined) (hidden ??= new Map()).set(assignment.name, shell.variables.get(assignment.name));
      shell.set(assignment.name, value, name === undefined ? undefined : true);
    }
    if (command.redirections.length > 0) await redirect(shell, command.redirections, displaced);
    if (command.printsInput) shell.out(shell.fds.get(0)?.take() ?? '');
    if (name === undefined) return conclude(shell, shell.substitutionStatus);

    keepsRedirections = name === 'exec';
    const body = shell.functions.get(name);
    const status = body ? callFunction(shell, body, argv.slice(1)) : runBuiltinOrProgram(shell, argv, declared);
    conclude(shell, status instanceof Promise ? await status : status);
  } catch (error) {
    conclude(shell, failed(shell, error));
  } finally {
    if (hidden) shell.restore(hidden);
    putBack(shell, displaced, keepsRedirections);
    closeLent(shell, lent);
  }
}
