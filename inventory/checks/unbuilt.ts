import type { Json } from '../../cluster/json.ts';
import type { Members } from '../members.ts';
import { HostScope, type Scope } from '../scope.ts';
import { VARIABLES, type Name } from '../variables/table.ts';

/** One host for each place that sets the variable, and a node that gets its default, if any does. */
function scopesFor(scope: Scope, name: string, members: Members): Scope[] {
  const { definitions } = scope.source;
  const setting = [...(definitions.uses.get(name)?.values() ?? [])].map(({ host }) => host);
  const silent = [...members.controlPlanes].find((host) => !definitions.of(host).has(name));
  return [...setting, ...(silent === undefined ? [] : [silent])].map((host) => new HostScope(scope.reader, host));
}

/** Lists what is valid, would change the cluster, and is beyond Keelson. */
export function checkUnbuilt(cluster: Scope, members: Members): void {
  for (const [name, { built, perHost, about }] of VARIABLES) {
    if (!built) continue;
    for (const scope of perHost ? scopesFor(cluster, name, members) : [cluster]) {
      const value = scope.get(name as Name) as Json;
      if (built.includes(value)) continue;
      const why = scope.has(name as Name) ? '' : " by Kubespray's default";
      const what = value === true ? `: ${about}` : '.';
      const remedy =
        built.length === 1 ? `Set ${name}: ${String(built[0])}.` : `Set ${name} to one of ${built.join(', ')}.`;
      scope.lacks(name as Name, `${name} is ${String(value)}${why}, which Keelson does not have yet${what}`, remedy);
    }
  }
}
