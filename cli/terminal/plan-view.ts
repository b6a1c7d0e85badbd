import { groupBy } from '../../cluster/group-by.ts';
import { unfolded } from '../../cluster/folded-changes.ts';
import type { Change, Plan } from '../../cluster/plan.ts';
import { coloured, count, indent, type Line } from './text.ts';

function diffLines(diff: string): Line[] {
  return diff
    .trimEnd()
    .split('\n')
    .map((line) => coloured(line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim', `      ${line}`));
}

function changeLines({ action, reason, diff, restarts = [] }: Change): Line[] {
  return [
    indent(`${action}: ${reason}`, 2),
    ...(restarts.length > 0 ? [coloured('yellow', `    restarts ${restarts.join(', ')}`)] : []),
    ...(diff === undefined ? [] : diffLines(diff)),
  ];
}

/** Hosts that get the same changes are shown together. Each is named, since this is what a person approves. */
export function planLines({ hash, path = [], ...plan }: Plan): Line[] {
  const changes = unfolded(plan.changes);
  if (changes.length === 0) return ['No changes: there is nothing to do.'];
  const byHost = groupBy(changes, ({ host }) => host);
  const alike = groupBy(byHost, (own) => JSON.stringify(own.map(({ host, ...change }) => change)));
  return [
    ...(path.length > 1 ? [`Kubernetes ${path.join(' -> ')}`] : []),
    ...alike.flatMap((hosts) => [
      coloured('bold', hosts.map(([{ host }]) => host).join(', ')),
      ...hosts[0].flatMap(changeLines),
    ]),
    `Plan ${hash}: ${count(changes.length, 'change')}.`,
  ];
}
