import { statSync } from 'node:fs';
import { Option } from 'commander';
import type { Order, Overview } from '../../activities/bundle/create.ts';
import { Refused } from '../../cluster/problem.ts';
import type { Arch, Release } from '../../cluster/spec.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { catchInterrupt, EXIT, Interrupted, type ExitCode } from '../exit.ts';
import { localRequest } from '../local-request.ts';
import { absolute } from '../request.ts';
import type { Output } from '../terminal/output.ts';
import { count, table } from '../terminal/text.ts';
import { version } from './apply.ts';

interface BundleOptions extends ClusterOptions {
  arch?: Arch[];
  from?: Partial<Release>;
  to?: string;
}

const ARCHITECTURES = new Map<string, Arch>([
  ['amd64', 'amd64'],
  ['x86_64', 'amd64'],
  ['arm64', 'arm64'],
  ['aarch64', 'arm64'],
]);
const VERSIONED = new Map<string, keyof Release>([
  ['kubernetes', 'kubernetes'],
  ['containerd', 'containerd'],
  ['runc', 'runc'],
  ['cni', 'cniPlugins'],
  ['etcd', 'etcd'],
]);

function architectures(typed: string, before: Arch[] = []): Arch[] {
  const named = typed.split(',').map((name) => {
    const arch = ARCHITECTURES.get(name.trim());
    if (arch === undefined) throw new Refused(`--arch takes amd64, arm64 or both, not "${name}".`);
    return arch;
  });
  return [...new Set([...before, ...named])].sort();
}

function running(typed: string, before: Partial<Release> = {}): Partial<Release> {
  const named = typed.split(',').map((part) => {
    const [, name = 'kubernetes', version] = /^(?:(\w+)=)?v?(\d+\.\d+\.\d+)$/.exec(part.trim()) ?? [];
    const key = VERSIONED.get(name);
    if (key === undefined || version === undefined) {
      const others = 'containerd=, runc=, cni= and etcd= may follow';
      throw new Refused(`--from takes a version such as 1.33.4, which ${others}. It does not take "${part}".`);
    }
    return [key, version] as const;
  });
  return { ...before, ...Object.fromEntries(named) };
}

const options = [
  ...clusterOptions,
  new Option('--arch <names>', "the hosts' architectures: amd64, which is the default, arm64 or both").argParser(
    architectures,
  ),
  new Option('--from <versions>', 'what the cluster runs now, such as 1.33.4 or 1.33.4,etcd=3.5.16').argParser(running),
  new Option('--to <version>', 'also hold an upgrade to this version').argParser(version),
];

async function ordered(
  { arch = ['amd64'], from, to, ...cluster }: BundleOptions,
  output: Output,
  work: (order: Order) => Promise<Overview>,
): Promise<Overview> {
  if (cluster.limit !== undefined) throw new Refused('A bundle is for the whole inventory. Leave --limit out.');
  const request = await localRequest(cluster);
  const stop = new AbortController();
  const { caught, release } = catchInterrupt();
  void caught.then(() => stop.abort());
  const progress = (line: string): void => output.note(`Fetching ${line}`);
  try {
    return await work({ request, architectures: arch, from, to, signal: stop.signal, progress });
  } catch (error) {
    throw stop.signal.aborted ? new Interrupted() : error;
  } finally {
    release();
  }
}

function summary({ kubernetes, architectures, files, images, manifests, charts, bytes, id }: Overview): string[] {
  const amounts = Object.entries({ file: files, image: images, manifest: manifests, chart: charts });
  const tally = amounts.map(([noun, all]) => count(all.length, noun)).join(', ');
  return [
    `Kubernetes ${kubernetes.join(', ')} for ${architectures.join(' and ')}: ${tally}.`,
    ...(bytes === undefined ? [] : [`Verified: ${Math.ceil(bytes / 2 ** 20)} MiB, with the id ${id}.`]),
  ];
}

function finish(overview: Overview, lines: string[], output: Output): ExitCode {
  output.print([...lines, ...summary(overview)]);
  output.problems(overview.problems);
  output.value(overview);
  return EXIT.done;
}

async function verified(path: string): Promise<Overview> {
  const { Bundle } = await import('../../activities/bundle/archive.ts');
  const { overviewOf } = await import('../../activities/bundle/create.ts');
  const opened = await Bundle.open({ path });
  await opened.verify();
  return overviewOf(opened);
}

const list: Command<BundleOptions> = {
  usage: 'list [file]',
  summary: 'list what an inventory needs, or verify a bundle and list what it holds',
  options,
  async run(given, output, [file]) {
    if (file !== undefined && (given.inventory ?? given.arch ?? given.from ?? given.to) !== undefined)
      throw new Refused('Name a bundle or an inventory. `keelson plan --bundle` holds one against the other.');
    const { listNeeds } = await import('../../activities/bundle/create.ts');
    const found = await (file === undefined ? ordered(given, output, listNeeds) : verified(absolute(file)));
    const rows = [
      ...found.files.map(({ urls }) => ['file', urls.join(' ')]),
      ...found.images.map((name) => ['image', name]),
      ...found.manifests.map(({ urls }) => ['manifest', urls.join(' ')]),
      ...found.charts.map(({ url, version = '' }) => ['chart', `${url} ${version}`.trim()]),
    ];
    return finish(found, table(rows), output);
  },
};

const create: Command<BundleOptions> = {
  usage: 'create <file>',
  summary: 'fetch all that an inventory needs into one verified archive',
  options,
  async run(given, output, [file = '']) {
    const path = absolute(file);
    const { createBundle } = await import('../../activities/bundle/create.ts');
    const { isBundle } = await import('../../activities/bundle/archive.ts');
    const there = statSync(path, { throwIfNoEntry: false });
    if (there && !(there.isFile() && (there.size === 0 || (await isBundle(path)))))
      throw new Refused(`${path} exists, and is no bundle. Name another file.`);
    return finish(await ordered(given, output, (order) => createBundle(order, path)), [`Wrote ${path}.`], output);
  },
};

export const bundle = [list, create];
