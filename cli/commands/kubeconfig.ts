import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

export const kubeconfig: Command<ClusterOptions> = {
  usage: 'kubeconfig',
  summary: 'print an admin kubeconfig',
  options: clusterOptions,
  async run(options, output) {
    const [{ runErrand }, age] = await Promise.all([import('../errand.ts'), import('age-encryption')]);
    // The key never leaves this process, so the history's copy of the kubeconfig can never be read again.
    const identity = await age.generateIdentity();
    const recipient = await age.identityToRecipient(identity);
    const { sealed } = await runErrand<{ sealed: string }>('exportKubeconfig', options, output, { recipient });
    const decrypter = new age.Decrypter();
    decrypter.addIdentity(identity);
    const text = await decrypter.decrypt(age.armor.decode(sealed), 'text');
    // kubectl reads a kubeconfig in JSON too.
    if (output.json) output.value((await import('yaml')).parse(text));
    else output.print(text.trimEnd());
    return EXIT.done;
  },
};
