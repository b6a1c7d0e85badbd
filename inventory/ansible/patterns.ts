import { resolve } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import { expandHome, readText } from './files.ts';
import { resetSteps } from './jinja/limits.ts';
import { escapeRegex, matches } from './jinja/regex.ts';
import { TemplateError } from './jinja/values.ts';
import { parseAddress } from './sources/host-names.ts';

export interface Selectable {
  /** In the order of their first mention. */
  hosts: ReadonlyMap<string, unknown>;
  groups: ReadonlyMap<string, readonly string[]>;
  directory: string;
}

function terms(pattern: string, directory: string): string[] {
  let parts: string[];
  if (pattern.includes(',')) parts = pattern.split(',');
  else parts = parseAddress(pattern) ? [pattern] : (pattern.match(/(?:[^\s:[\]]|\[[^\]]*\])+/g) ?? []);
  return parts
    .map((part) => part.trim())
    .flatMap((part) =>
      part.startsWith('@') ? readText(resolve(directory, expandHome(part.slice(1)))).split('\n') : part,
    )
    .map((part) => part.trim())
    .filter(Boolean);
}

function globToRegex(glob: string): string {
  const source = glob.replace(
    /\*+|\[(!?)(.[^\]]*)\]|./gs,
    (piece, negated: string | undefined, set: string | undefined) => {
      if (set !== undefined) return `[${negated ? '^' : ''}${set.replace(/[\\^\]]/g, '\\$&')}]`;
      return piece.startsWith('*') ? '.*' : piece === '?' ? '.' : escapeRegex(piece);
    },
  );
  return `${source}\\Z`;
}

function named(pattern: string, names: ReadonlyMap<string, unknown>): string[] {
  if (!/^~|[*?[]/.test(pattern)) return names.has(pattern) ? [pattern] : [];
  const regex = pattern.startsWith('~') ? pattern.slice(1) : globToRegex(pattern);
  try {
    resetSteps();
    return [...names.keys()].filter((name) => matches(regex, name, 'y').length > 0);
  } catch (error) {
    throw error instanceof TemplateError ? new Refused(`In the host pattern ${pattern}, ${error.message}.`) : error;
  }
}

function matching(term: string, { hosts, groups }: Selectable): string[] {
  const [, pattern = term, index, from, to] = /^([^~].*)\[(?:(-?\d+)|(\d+)[:-](\d*))\]$/.exec(term) ?? [];
  const groupNames = named(pattern, groups);
  const hostNames = groupNames.length === 0 || /^~|[.?*[]/.test(pattern) ? named(pattern, hosts) : [];
  // Ansible only warns, but a misspelt `!host` would then let an operation reach the host that it was to spare.
  if (groupNames.length + hostNames.length === 0 && !/^~|[*?[]/.test(pattern) && pattern !== 'localhost') {
    throw new Refused(
      `The host pattern names ${pattern}, which is no host or group of the inventory. Check its spelling.`,
    );
  }
  const all = [...groupNames.flatMap((name) => groups.get(name) ?? []), ...hostNames];
  if (all.length === 0 || (index ?? from) === undefined) return all;
  if (index === undefined && to !== '0') return all.slice(Number(from), to ? Number(to) + 1 : undefined);
  const one = all.at(Number(index ?? from));
  if (one === undefined) throw new Refused(`The host pattern ${term} reaches past the last of ${all.length} hosts.`);
  return [one];
}

/** Whatever their order, plain terms add hosts, then those with `&` narrow them, and those with `!` take some away. */
export function selectHosts(pattern: string | string[], inventory: Selectable): string[] {
  const all = [pattern].flat().flatMap((one) => terms(one, inventory.directory));
  // An empty retry file or an unset shell variable must not stand for every host.
  if (all.length === 0) throw new Refused('The host pattern is empty. Name hosts or groups, or leave it out.');
  const plain = all.filter((term) => !/^[&!]/.test(term));
  const selected = new Set(
    (plain.length > 0 ? plain : ['all']).flatMap((term) =>
      inventory.hosts.has(term) ? term : matching(term, inventory),
    ),
  );
  for (const term of all.filter((one) => /^[&!]/.test(one))) {
    const found = new Set(matching(term.slice(1), inventory));
    if (term.startsWith('!')) for (const host of found) selected.delete(host);
    else for (const host of selected) if (!found.has(host)) selected.delete(host);
  }
  return (inventory.groups.get('all') ?? []).filter((host) => selected.has(host));
}
