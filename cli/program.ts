import { createRequire } from 'node:module';
import { Argument, Command as Parser, CommanderError } from 'commander';
import { Refused } from '../cluster/problem.ts';
import type { Command } from './command.ts';
import { adopt } from './commands/adopt.ts';
import { apply, install, remove, reset, scale, upgrade } from './commands/apply.ts';
import { certs } from './commands/certs.ts';
import { backup, restore } from './commands/backup.ts';
import { bundle } from './commands/bundle.ts';
import { codec } from './commands/codec.ts';
import { doctor } from './commands/doctor.ts';
import { drift } from './commands/drift.ts';
import { fleet } from './commands/fleet.ts';
import { history } from './commands/history.ts';
import { init } from './commands/init.ts';
import { inventory } from './commands/inventory.ts';
import { kubeconfig } from './commands/kubeconfig.ts';
import { logs } from './commands/logs.ts';
import { plan } from './commands/plan.ts';
import { serve } from './commands/serve.ts';
import { slack } from './commands/slack.ts';
import { status } from './commands/status.ts';
import { cancel, pause, resume, skip } from './commands/steer.ts';
import { unlock } from './commands/unlock.ts';
import { validate } from './commands/validate.ts';
import { approve, reject } from './commands/verdict.ts';
import { watch } from './commands/watch.ts';
import { worker } from './commands/worker.ts';
import { completionScript, SHELLS, type Shell } from './completion.ts';
import { examplesOf } from './examples.ts';
import { EXIT, Interrupted, type ExitCode } from './exit.ts';
import { Failed, withCause } from './failure.ts';
import { Output } from './terminal/output.ts';

const COMMANDS: Command[] = [
  ...[init, inventory, validate, plan, adopt, apply, install, scale, remove, upgrade, reset, status, kubeconfig],
  ...[backup, restore, history, logs, drift, doctor],
  ...[watch, approve, reject, pause, resume, skip, cancel, unlock, serve, worker, slack, codec],
];

/** Commands whose names have two words. */
const GROUPS = [
  { name: 'certs', summary: 'list, renew and rotate certificates', commands: certs },
  { name: 'bundle', summary: 'gather all that an air-gapped site needs', commands: bundle },
  { name: 'fleet', summary: 'upgrade many clusters in waves, and see how they are', commands: fleet },
];

const EPILOGUE = '\nExit codes: 0 done, 1 failed, 2 refused, 3 waiting for a person, 130 interrupted.';

function report(error: unknown, output: Output): ExitCode {
  if (error instanceof Refused) {
    output.problems(error.problems);
    output.value({ state: 'refused', error: error.message, problems: error.problems });
    return EXIT.refused;
  }
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    output.value({ state: 'refused', error: error.message });
    return EXIT.refused;
  }
  const message = withCause(error as Error);
  if (error instanceof Interrupted) {
    output.note(message);
    output.value({ state: 'interrupted' });
    return EXIT.interrupted;
  }
  output.problems([{ severity: 'error', message }]);
  output.value({ state: error instanceof Failed ? error.state : 'failed', error: message });
  return EXIT.failed;
}

/** `act` is called with the command that the arguments name. */
export function parserFor(act: (command: Command, parser: Parser) => Promise<void>): Parser {
  const { version } = createRequire(import.meta.url)('#package') as { version: string };
  const program = new Parser('keelson')
    .description('Installs, upgrades and repairs Kubernetes clusters from an Ansible inventory.')
    .version(version)
    .addHelpText('after', `${examplesOf('')}\n${EPILOGUE}`)
    .exitOverride();
  const declare = (parent: Parser, command: Command): Parser => {
    const parser = parent.command(command.usage).description(command.summary);
    for (const option of command.options) parser.addOption(option);
    return parser
      .option('--json', 'print one JSON value, and everything else on standard error')
      .addHelpText('after', examplesOf(parent === program ? parser.name() : `${parent.name()} ${parser.name()}`))
      .action(() => act(command, parser));
  };
  for (const command of COMMANDS) declare(program, command);
  for (const { name, summary, commands } of GROUPS) {
    const group = program.command(name).description(summary);
    for (const command of commands) declare(group, command);
  }
  declare(program, {
    usage: 'completion',
    summary: "print a shell's completion script",
    options: [],
    async run(_options, output, [shell]) {
      const script = completionScript(shell as Shell, program);
      output.print(script);
      output.value({ script });
      return EXIT.done;
    },
  }).addArgument(new Argument('<shell>').choices(SHELLS));
  return program;
}

export async function run(argv: string[]): Promise<ExitCode> {
  // Known before parsing, so that a mistake in the arguments is reported as JSON too.
  const output = new Output(argv.includes('--json'));
  let code: ExitCode = EXIT.done;
  const program = parserFor(async (command, parser) => {
    code = await command.run(parser.opts<never>(), output, parser.args);
  });
  try {
    await program.parseAsync(argv, { from: 'user' });
    return code;
  } catch (error) {
    return report(error, output);
  }
}
