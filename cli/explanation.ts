import { groupBy } from '../cluster/group-by.ts';
import { canonical, type Json } from '../cluster/json.ts';
import { someOf } from '../cluster/some-of.ts';
import type { Origin } from '../inventory/ansible/inventory.ts';
import type { Conventions } from '../inventory/dialect.ts';
import { coloured, type Line } from './terminal/text.ts';

export interface Explanation {
  /** Absent if the inventory does not set it for this host. */
  value?: Json;
  /** The role default as it is written, where the inventory sets nothing. */
  default?: Json;
  /** Every place that sets it, the winner last. */
  definitions: (Origin & { scope: string })[];
}

/** Values come from `listed`, the listing's hosts, so that what it masks is masked here too. */
export function explain(
  { inventory, defaults }: Conventions,
  listed: Record<string, Record<string, Json>>,
  variable: string,
): Map<string, Explanation> {
  const byDefault = Object.hasOwn(defaults, variable) ? defaults[variable] : undefined;
  return new Map(
    Object.entries(listed).map(([host, variables]) => [
      host,
      {
        value: Object.hasOwn(variables, variable) ? variables[variable] : undefined,
        default: Object.hasOwn(variables, variable) ? undefined : byDefault,
        definitions: inventory.explain(host, variable).map(({ origin, scope }) => ({ ...origin, scope })),
      },
    ]),
  );
}

export function explanationLines(variable: string, hosts: Map<string, Explanation>): Line[] {
  return groupBy([...hosts], ([, explanation]) => canonical(explanation)).flatMap((alike) => {
    const [[, { value, default: byDefault, definitions }]] = alike;
    const names = someOf(
      alike.map(([host]) => host),
      20,
    );
    return [
      coloured(
        'bold',
        `${names}: ${variable} ${value === undefined ? 'is not set by the inventory' : `= ${JSON.stringify(value)}`}`,
      ),
      ...(byDefault === undefined ? [] : [`  its default is ${JSON.stringify(byDefault)}`]),
      ...definitions.toReversed().map(({ file, line, scope }, index) => {
        return `  ${index === 0 ? 'from' : 'over'} ${file}${line === undefined ? '' : `:${line}`} (${scope})`;
      }),
    ];
  });
}
