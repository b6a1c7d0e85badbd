import { Refused } from '../../cluster/problem.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

export const slack: Command<object> = {
  usage: 'slack',
  summary: "pass Slack's button presses to the Temporal server that TEMPORAL_ADDRESS names, with no worker",
  options: [],
  async run(_options, output) {
    if ((await import('../../workers/remote-server.ts')).remoteServer() === undefined) {
      throw new Refused('Set TEMPORAL_ADDRESS. The embedded worker and `keelson serve` listen to Slack themselves.');
    }
    await (await import('../../workers/sidecars.ts')).runSlackListener();
    output.value({ state: 'done' });
    return EXIT.done;
  },
};
