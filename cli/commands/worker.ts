import { Refused } from '../../cluster/problem.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

export const worker: Command<object> = {
  usage: 'worker',
  summary: 'run a worker for the Temporal server that TEMPORAL_ADDRESS names',
  options: [],
  async run(_options, output) {
    if ((await import('../../workers/remote-server.ts')).remoteServer() === undefined) {
      throw new Refused('Set TEMPORAL_ADDRESS to the server to work for. `keelson serve` runs a server and a worker.');
    }
    const { temporalSetup } = await import('../../workers/setup.ts');
    await (await import('../../workers/long-lived.ts')).runWorker(temporalSetup());
    output.value({ state: 'done' });
    return EXIT.done;
  },
};
