import { Option } from 'commander';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import type { ChangeOptions } from '../operation/start.ts';

export const changeOptions = [
  ...clusterOptions,
  new Option('-y, --yes', 'approve the plan without asking'),
  new Option('--detach', 'return once the operation has started'),
];

export const start: typeof import('../operation/start.ts').runOperation = async (...args) =>
  (await import('../operation/start.ts')).runOperation(...args);

function version(typed: string): string {
  const bare = typed.trim().replace(/^v/, '');
  if (!/^\d+\.\d+(\.\d+)?$/.test(bare)) throw new Refused(`--to takes a version such as 1.34.3, not "${typed}".`);
  return bare;
}

export const apply: Command<ChangeOptions> = {
  usage: 'apply',
  summary: 'make the cluster match the inventory; never removes a node',
  options: changeOptions,
  run: (options, output) => start('applyCluster', options, output),
};

export const install: Command<ChangeOptions> = {
  usage: 'install',
  summary: 'build a new cluster',
  options: changeOptions,
  run: (options, output) => start('installCluster', options, output),
};

export const upgrade: Command<ChangeOptions & { to?: string }> = {
  usage: 'upgrade',
  summary: 'upgrade node by node, through each minor version on the way',
  options: [
    ...changeOptions,
    new Option('--to <version>', "by default, the inventory's kube_version").argParser(version),
  ],
  run: (options, output) => start('upgradeCluster', options, output, { to: options.to }),
};

export const scale: Command<ChangeOptions> = {
  usage: 'scale',
  summary: "join the inventory's new hosts, and change nothing else on the others",
  options: changeOptions,
  run: (options, output) => start('scaleCluster', options, output),
};

export const remove: Command<ChangeOptions> = {
  usage: 'remove <hosts...>',
  summary: 'take hosts out of the cluster, dead or alive',
  options: changeOptions,
  run(options, output, names) {
    const hosts = names.flatMap((name) => name.split(',')).map((name) => name.trim());
    return start('removeNodes', options, output, { hosts: [...new Set(hosts.filter(Boolean))].sort() });
  },
};

export const reset: Command<ChangeOptions> = {
  usage: 'reset',
  summary: "return the hosts to blank, and delete the cluster's data",
  options: changeOptions,
  run: (options, output) => start('resetCluster', options, output),
};
