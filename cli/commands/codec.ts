import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

export const codec: Command<object> = {
  usage: 'codec',
  summary: "decrypt and encrypt payloads for Temporal's UI and CLI, for those who hold KEELSON_CODEC_TOKEN",
  options: [],
  async run(_options, output) {
    await (await import('../../workers/sidecars.ts')).runCodecEndpoint();
    output.value({ state: 'done' });
    return EXIT.done;
  },
};
