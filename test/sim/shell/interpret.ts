/** Runs lists, compound commands and subshells. Each leaves its status in `shell.status`. */
import { type Bytes, DiskError } from '../disk.ts';
import { calculate } from './arithmetic.ts';
import { holds } from './conditions.ts';
import { fieldsOf, patternOf, textOf } from './expand.ts';
import { parse } from './parse.ts';
import { matcher } from './patterns.ts';
import { type Displaced, putBack, redirect } from './redirect.ts';
import { Failure, Fatal, type Shell } from './shell.ts';
import { runSimple } from './simple.ts';
import { nowhere, Pipe, Stream } from './streams.ts';
import type { Command } from './syntax.ts';

type Of<Kind> = Command & { kind: Kind };

export const TERMINATED = 143;

/** Ends a command whose failure `set -e` acts on. */
export function conclude(shell: Shell, status: number): void {
  shell.status = status;
  if (status !== 0 && shell.testing === 0 && shell.options.has('errexit')) shell.jump ??= { kind: 'exit' };
}

/** The status for an error that fails only its command. */
export function failed(shell: Shell, error: unknown): number {
  if (!(error instanceof Failure || error instanceof DiskError)) throw error;
  shell.complain(error.message);
  return 1;
}

export function closeLent(shell: Shell, kept: number): void {
  while (shell.lent.length > kept) shell.fds.set(shell.lent.pop() ?? -1, undefined);
}

async function succeeds(shell: Shell, command: Command): Promise<boolean> {
  shell.testing++;
  try {
    await execute(shell, command);
  } finally {
    shell.testing--;
  }
  return shell.status === 0;
}

export function execute(shell: Shell, command: Command): Promise<void> {
  shell.signal.throwIfAborted();
  return command.kind === 'simple' ? runSimple(shell, command) : runCompound(shell, command);
}

async function runCompound(shell: Shell, command: Exclude<Command, Of<'simple'>>): Promise<void> {
  switch (command.kind) {
    case 'list':
      if (command.commands.length === 0) shell.status = 0;
      for (const one of command.commands) if (!shell.jump) await execute(shell, one);
      return;
    case '&&':
    case '||':
      if ((await succeeds(shell, command.left)) === (command.kind === '&&') && !shell.jump)
        await execute(shell, command.right);
      return;
    case 'not':
      await succeeds(shell, command.body);
      if (!shell.jump) shell.status = Number(shell.status === 0);
      return;
    case 'if': {
      const branch = (await succeeds(shell, command.condition)) ? command.body : command.otherwise;
      if (!shell.jump) await execute(shell, branch ?? NOTHING);
      return;
    }
    case 'condition':
    case 'arithmetic':
      try {
        if (command.kind === 'condition') return conclude(shell, Number(!(await holds(shell, command.condition))));
        return conclude(shell, Number(calculate(shell, await textOf(shell, command.expression)) === 0n));
      } catch (error) {
        return conclude(shell, failed(shell, error));
      }
    case 'function':
      shell.functions = new Map(shell.functions).set(command.name, command.body);
      return conclude(shell, 0);
    case 'subshell':
      return conclude(shell, await runToEnd(shell.fork(), command.body));
    case 'background':
      return startJob(shell, command.body);
    case 'pipeline':
      return runPipeline(shell, command.stages);
    case 'redirected':
      return runRedirected(shell, command);
    case 'case':
      return runCase(shell, command);
    case 'for':
      return runFor(shell, command);
    default:
      return runWhile(shell, command);
  }
}

const NOTHING: Command = { kind: 'list', commands: [] };

async function runCase(shell: Shell, { subject, arms }: Of<'case'>): Promise<void> {
  const text = await textOf(shell, subject);
  for (const { patterns, body } of arms) {
    for (const pattern of patterns)
      if (matcher(await patternOf(shell, pattern)).test(text)) return execute(shell, body);
  }
  shell.status = 0;
}

function leavesLoop(shell: Shell): boolean {
  const { jump } = shell;
  if (jump === undefined) return false;
  if (!('loops' in jump) || --jump.loops > 0) return true;
  shell.jump = undefined;
  return jump.kind === 'break';
}

async function runFor(shell: Shell, { name, words, body }: Of<'for'>): Promise<void> {
  const values = await fieldsOf(shell, words);
  if (values.length === 0) shell.status = 0;
  for (const value of values) {
    shell.set(name, value);
    await execute(shell, body);
    if (leavesLoop(shell)) return;
  }
}

async function runWhile(shell: Shell, { kind, condition, body }: Of<'while' | 'until'>): Promise<void> {
  for (let status = 0; ; status = shell.status) {
    const goesOn = (await succeeds(shell, condition)) === (kind === 'while');
    if (!shell.jump && !goesOn) return void (shell.status = status);
    if (!shell.jump) await execute(shell, body);
    if (leavesLoop(shell)) return;
  }
}

async function runRedirected(shell: Shell, { body, redirections }: Of<'redirected'>): Promise<void> {
  const displaced: Displaced = [];
  const lent = shell.lent.length;
  try {
    await redirect(shell, redirections, displaced);
    await execute(shell, body);
  } catch (error) {
    conclude(shell, failed(shell, error));
  } finally {
    putBack(shell, displaced);
    closeLent(shell, lent);
  }
}

/** The stages run in turn, so none is ever ended by a reader that has gone. */
async function runPipeline(shell: Shell, stages: Command[]): Promise<void> {
  let status = 0;
  let pipe: Pipe | undefined;
  for (const stage of stages) {
    const child = shell.fork();
    if (pipe) child.fds.set(0, new Stream('pipe', pipe.content));
    if (stage !== stages.at(-1)) child.fds.set(1, (pipe = new Pipe()).inlet);
    const own = await runToEnd(child, stage);
    if (own !== 0 || !shell.options.has('pipefail')) status = own;
  }
  conclude(shell, status);
}

function startJob(shell: Shell, body: Command): void {
  const child = shell.fork();
  const { signal } = child;
  child.fds.set(0, nowhere());
  const job = runToEnd(child, body).catch((error: unknown) => {
    if (error !== signal.reason) throw error;
    return TERMINATED;
  });
  // Its error is thrown where it is waited for, at the script's end if not before.
  job.catch(() => {});
  shell.jobs.push(shell.run.jobs.push(job) - 1);
  shell.status = 0;
}

/** For `$(…)`, which turns `set -e` off, and `<(…)`, which keeps it. */
export async function outputOf(
  shell: Shell,
  body: Command,
  keepsErrexit = false,
): Promise<{ text: Bytes; status: number }> {
  const child = shell.fork();
  const pipe = new Pipe();
  if (!keepsErrexit && !shell.options.has('inherit_errexit')) child.options.delete('errexit');
  child.fds.set(1, pipe.inlet);
  const onlyReads =
    body.kind === 'simple' && body.words.length + body.assignments.length === 0 && body.redirections[0]?.fd === 0;
  const status = await runToEnd(child, onlyReads ? { ...body, printsInput: true } : body);
  return { text: pipe.content, status };
}

/** A shell's whole life: its commands, its trap, and the closing of its descriptors. */
export async function runToEnd(shell: Shell, body: Command): Promise<number> {
  try {
    await execute(shell, body);
  } catch (error) {
    if (error instanceof Fatal) {
      shell.complain(error.message);
      shell.status = 1;
    } else {
      const terminated = shell.signal.aborted && !shell.run.killed.aborted;
      shell.signal = shell.run.killed;
      if (!terminated) shell.trap = undefined;
      await end(shell);
      throw error;
    }
  }
  return shell.trap === undefined ? (shell.fds.closeAll(), shell.status) : end(shell);
}

async function end(shell: Shell): Promise<number> {
  const { trap, status } = shell;
  if (trap === undefined) return (shell.fds.closeAll(), status);
  shell.trap = shell.jump = undefined;
  const own = await runToEnd(shell, parse(trap));
  return (shell as Shell).jump ? own : status;
}
