import type { Command } from '../command.ts';
import type { ChangeOptions } from '../operation/start.ts';
import { changeOptions, start } from './apply.ts';

export const adopt: Command<ChangeOptions> = {
  usage: 'adopt',
  summary: 'take over a cluster that Kubespray or kubeadm built, restarting nothing',
  options: changeOptions,
  run: (options, output) => start('adoptCluster', options, output),
};
