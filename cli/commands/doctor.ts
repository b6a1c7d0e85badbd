import { groupBy } from '../../cluster/group-by.ts';
import type { Check } from '../../cluster/check.ts';
import { someOf } from '../../cluster/some-of.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { coloured, oneLine, type Line } from '../terminal/text.ts';

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' } as const;
const ORDER: Check['name'][] = ['server', 'worker', 'approval', 'slack', 'inventory', 'ssh', 'sudo'];

/** Hosts with the same finding share a line. */
function checkLines(checks: Check[]): Line[] {
  const sorted = checks.toSorted((a, b) => ORDER.indexOf(a.name) - ORDER.indexOf(b.name));
  return groupBy(sorted, ({ name, state, detail }) => `${name} ${state} ${detail}`).map((group) => {
    const { name, state, detail } = group[0];
    const hosts = someOf(group.flatMap(({ host }) => host ?? []));
    return coloured(COLOURS[state], `${state.padEnd(8)} ${name.padEnd(10)} ${hosts && `${hosts}: `}${oneLine(detail)}`);
  });
}

export const doctor: Command<ClusterOptions> = {
  usage: 'doctor',
  summary: 'check the server, the worker and Slack, and with -i, SSH and sudo on each host',
  options: clusterOptions,
  async run(options, output) {
    const checks = await (await import('../checkup.ts')).checkEverything(options, output);
    const healthy = checks.every(({ state }) => state !== 'failed');
    output.print(checkLines(checks));
    output.value({ healthy, checks });
    return healthy ? EXIT.done : EXIT.failed;
  },
};
