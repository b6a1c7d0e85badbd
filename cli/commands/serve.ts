import { InvalidArgumentError, Option } from 'commander';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { coloured } from '../terminal/text.ts';

function port(typed: string): number {
  if (/^\d+$/.test(typed) && Number(typed) > 0 && Number(typed) < 65536) return Number(typed);
  throw new InvalidArgumentError('A port is a number from 1 to 65535.');
}

export const serve: Command<{ port: number; uiPort: number }> = {
  usage: 'serve',
  summary: "run a Temporal server and a worker in the foreground, open to Temporal's own tools",
  options: [
    new Option('--port <port>', 'of the server, on 127.0.0.1').argParser(port).default(7233),
    new Option('--ui-port <port>', 'of the web UI').argParser(port).default(8233),
  ],
  async run({ port, uiPort }, output) {
    const { openHome } = await import('../../workers/embedded/home.ts');
    const { displaceDaemon, temporalProgram } = await import('../../workers/embedded/launch.ts');
    const { runDaemon } = await import('../../workers/embedded/daemon.ts');
    const { policyIn } = await import('../../activities/approval/policy.ts');
    // A mistake in it shows now, and not when somebody needs an operation.
    policyIn(process.env);
    const home = openHome();
    const binary = await temporalProgram((news) => output.note(news));
    await displaceDaemon(home);
    await runDaemon({ home, binary, form: 'serve', port, uiPort }, (address) => {
      const ui = `http://127.0.0.1:${uiPort}`;
      output.print([
        `Temporal listens on ${address}, with its web UI at ${ui}. The task queue is "keelson".`,
        coloured('yellow', 'It has no authentication: every local user can drive it, and so reach your hosts as you.'),
        `Until Ctrl-C, commands with KEELSON_HOME=${home} use it.`,
      ]);
      output.value({ address, ui });
    });
    return EXIT.done;
  },
};
