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
    const { withBackend } = await import('../backend.ts');
    const { startSlackListener } = await import('../../workers/slack/listener.ts');
    const { stopSignal } = await import('../../workers/stop-signal.ts');
    return withBackend(output, async ({ client }) => {
      const stopped = stopSignal();
      const listener = await startSlackListener(client, process.env, (line) => output.note(line));
      if (listener === undefined) {
        throw new Refused('Set KEELSON_SLACK_APP_TOKEN for Socket Mode, or KEELSON_SLACK_SIGNING_SECRET for HTTP.');
      }
      output.note(`Listening to Slack: ${listener.address}`);
      await stopped;
      await listener.stop();
      output.value({ state: 'done' });
      return EXIT.done;
    });
  },
};
