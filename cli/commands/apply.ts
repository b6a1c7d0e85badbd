import { Option } from 'commander';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import type { ChangeOptions } from '../operation/start.ts';
import { absolute } from '../request.ts';

export const changeOptions = [
  ...clusterOptions,
  new Option('-y, --yes', 'approve the plan without asking'),
  new Option('--detach', 'return once the operation has started'),
];

export const start: typeof import('../operation/start.ts').runOperation = async (...args) =>
  (await import('../operation/start.ts')).runOperation(...args);

export function version(typed: string): string {
  const bare = typed.trim().replace(/^v/, '');
  if (!/^\d+\.\d+(\.\d+)?$/.test(bare)) throw new Refused(`--to takes a version such as 1.34.3, not "${typed}".`);
  return bare;
}

export const bundleOption = new Option('--bundle <file>', 'take every file, image and chart from this bundle alone');

export interface BundleOption {
  bundle?: string;
}

/** The flag is short for the variable, which is all that a workflow knows. */
export function withBundle<O extends ClusterOptions & BundleOption>({ bundle, ...options }: O): Omit<O, 'bundle'> {
  if (bundle === undefined) return options;
  // An unset shell variable must not send hosts to the network.
  if (bundle.trim() === '') throw new Refused('--bundle is empty. Name the file, or leave it out.');
  if (/\{[{%#]/.test(bundle))
    throw new Refused('The path after --bundle would be read as a template. Rename the file.');
  return {
    ...options,
    extraVars: [...(options.extraVars ?? []), JSON.stringify({ keelson_bundle: absolute(bundle) })],
  };
}

type InstallOptions = ChangeOptions & BundleOption;

const installOptions = [...changeOptions, bundleOption];

export const apply: Command<InstallOptions> = {
  usage: 'apply',
  summary: 'make the cluster match the inventory; never removes a node',
  options: installOptions,
  run: (options, output) => start('applyCluster', withBundle(options), output),
};

export const install: Command<InstallOptions> = {
  usage: 'install',
  summary: 'build a new cluster',
  options: installOptions,
  run: (options, output) => start('installCluster', withBundle(options), output),
};

export const upgrade: Command<InstallOptions & { to?: string }> = {
  usage: 'upgrade',
  summary: 'upgrade node by node, through each minor version on the way',
  options: [
    ...installOptions,
    new Option('--to <version>', "by default, the inventory's kube_version").argParser(version),
  ],
  run: (options, output) => start('upgradeCluster', withBundle(options), output, { to: options.to }),
};

export const scale: Command<InstallOptions> = {
  usage: 'scale',
  summary: "join the inventory's new hosts, and change nothing else on the others",
  options: installOptions,
  run: (options, output) => start('scaleCluster', withBundle(options), output),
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
