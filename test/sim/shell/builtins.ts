import { posix } from 'node:path';
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { test } from './conditions.ts';
import type { Soon } from './expand.ts';
import { execute } from './interpret.ts';
import { flagsOf, setOption, takeOptions } from './options.ts';
import { FIRST_JOB } from './parameters.ts';
import { parse } from './parse.ts';
import { echo, printf } from './printf.ts';
import { findProgram, runProgram } from './programs.ts';
import { mapfile, read } from './read.ts';
import { Failure, type Shell, type Value } from './shell.ts';
import { runBuiltinOrProgram } from './simple.ts';

/** Gives its status. Nothing stands for 0. */
type Builtin = (shell: Shell, args: Bytes[], declared: [string, Value][]) => Soon<number | void>;

function declaring(builtin: 'local' | 'declare' | 'export'): Builtin {
  return (shell, args, declared) => {
    const [flags, words] = flagsOf(builtin, args, 'aAx');
    const frame = builtin === 'export' ? undefined : shell.frames.at(-1);
    if (builtin === 'local' && !frame) throw new Failure('local: can only be used in a function');
    const spelled = words.map((word) => word.split(/=(.*)/s) as [string, Bytes?]);
    for (const [name, value] of [...spelled, ...declared]) {
      if (!/^[A-Za-z_]\w*$/.test(name)) throw new Failure(`${builtin}: \`${name}': not a valid identifier`);
      const isNew = frame !== undefined && !frame.has(name);
      if (isNew) frame.set(name, shell.variables.get(name));
      const given = value ?? (isNew ? undefined : shell.value(name));
      const isEmpty = given === undefined || (Array.isArray(given) && given.length === 0);
      shell.set(name, flags.A && isEmpty ? new Map() : given, builtin === 'export' || flags.x ? true : undefined);
    }
  };
}

function leaving(kind: 'exit' | 'return'): Builtin {
  return (shell, [status]) => {
    if (kind === 'return' && shell.frames.length === 0)
      return (shell.complain("return: can only `return' from a function"), 2);
    shell.jump = { kind };
    return status === undefined ? shell.status : Number(status) & 0xff;
  };
}

const skipping =
  (kind: 'break' | 'continue'): Builtin =>
  (shell, [loops = '1']) =>
    void (shell.jump = { kind, loops: Number(loops) });

function cd(shell: Shell, args: Bytes[]): void {
  const [, [name = shell.text('HOME') ?? '']] = flagsOf('cd', args, '');
  const path = posix.resolve(shell.cwd, name);
  const kind = shell.host.disk.stat(path)?.kind;
  if (kind !== 'folder') throw new Failure(`cd: ${name}: ${kind ? 'Not a directory' : 'No such file or directory'}`);
  shell.set('PWD', (shell.cwd = path));
}

function command(shell: Shell, args: Bytes[]): Soon<number> {
  const [flags, names] = flagsOf('command', args, 'v');
  if (!flags.v) return runBuiltinOrProgram(shell, names);
  const found = names.flatMap((name) =>
    shell.functions.has(name) || BUILTINS.has(name) ? name : (findProgram(shell, name, shell.text('PATH')) ?? []),
  );
  for (const path of found) shell.out(`${path}\n`);
  return Number(found.length === 0);
}

async function exec(shell: Shell, argv: Bytes[]): Promise<number> {
  if (argv.length === 0) return 0;
  shell.trap = undefined;
  shell.jump = { kind: 'exit' };
  return runProgram(shell, argv, shell.environment());
}

function set(shell: Shell, args: Bytes[]): void {
  takeOptions(shell, args);
  if (args.length > 0) shell.args = args.slice(args[0] === '--' ? 1 : 0);
}

function shift(shell: Shell, [count = '1']: Bytes[]): number {
  if (Number(count) > shell.args.length) return 1;
  shell.args = shell.args.slice(Number(count));
  return 0;
}

function shopt(shell: Shell, [flag, ...names]: Bytes[]): void {
  if (flag !== '-s' && flag !== '-u') throw new NotSimulated(`bash: shopt ${flag}`);
  for (const name of names) setOption(shell, name, flag === '-s');
}

function trap(shell: Shell, [action, ...events]: Bytes[]): void {
  if (events.join() === 'TERM' && action === '') return void (shell.signal = shell.run.killed);
  if (events.join() !== 'EXIT') throw new NotSimulated(`bash: a trap for ${events.join(' ')}`);
  shell.trap = action === '-' ? undefined : action;
}

function umask(shell: Shell, [mask]: Bytes[]): void {
  if (mask === undefined) return shell.out(`${shell.umask.toString(8).padStart(4, '0')}\n`);
  if (!/^[0-7]+$/.test(mask)) throw new NotSimulated(`bash: umask ${mask}`);
  shell.umask = parseInt(mask, 8);
}

function unset(shell: Shell, names: Bytes[]): void {
  for (const name of names) {
    if (!/^\w+$/.test(name)) throw new NotSimulated(`bash: unset ${name}`);
    shell.variables.delete(name);
  }
}

async function wait(shell: Shell, pids: Bytes[]): Promise<number> {
  const jobs = pids.length > 0 ? pids.map((pid) => Number(pid) - FIRST_JOB) : shell.jobs;
  const statuses = await Promise.all(jobs.map((job) => shell.run.jobs[job] ?? Promise.resolve(127)));
  shell.signal.throwIfAborted();
  return pids.length > 0 ? (statuses.at(-1) ?? 0) : 0;
}

async function evaluate(shell: Shell, source: Bytes): Promise<number> {
  await execute(shell, parse(source));
  return shell.status;
}

/** They would be taken for programs that are not installed. */
const MISSING = '. alias builtin getopts hash let popd pushd readarray readonly source type typeset ulimit'.split(' ');

const missing =
  (name: string): Builtin =>
  () => {
    throw new NotSimulated(`bash: ${name}`);
  };

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map(
  Object.entries<Builtin>({
    ...Object.fromEntries(MISSING.map((name) => [name, missing(name)])),
    ':': () => 0,
    '[': (shell, args) => Number(!test(shell, args.slice(0, -1))),
    break: skipping('break'),
    cd,
    command,
    continue: skipping('continue'),
    declare: declaring('declare'),
    echo,
    eval: (shell, args) => evaluate(shell, args.join(' ')),
    exec,
    exit: leaving('exit'),
    export: declaring('export'),
    false: () => 1,
    local: declaring('local'),
    mapfile,
    printf,
    pwd: (shell) => shell.out(`${shell.cwd}\n`),
    read,
    return: leaving('return'),
    set,
    shift,
    shopt,
    test: (shell, args) => Number(!test(shell, args)),
    trap,
    true: () => 0,
    umask,
    unset,
    wait,
  }),
);
