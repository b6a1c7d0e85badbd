import type { Json, JsonObject } from '../../cluster/json.ts';
import type { Problem } from '../../cluster/problem.ts';

/** Where something was written. For `-e` and the command line, `file` says that in words. */
export interface Origin {
  file: string;
  line?: number;
}

/** One place that sets a variable. Hosts that get it from the same place share the object. */
export interface Definition {
  /** As written: templates are not evaluated. */
  raw: Json;
  origin: Origin;
  /** Such as `group all`, `host node1` or `extra vars`. */
  scope: string;
}

export type DefinitionParts = Record<'shared' | 'own', ReadonlyMap<string, Definition>>;

export interface Value {
  value: Json;
  /** Paths into the value, `[]` for all of it, whose text came from a vault or from a `password` lookup. */
  secretPaths: (string | number)[][];
}

/** What a playbook would add to an inventory. */
export interface Surroundings {
  /** Role defaults: below everything else, and possibly templates. */
  defaults?: JsonObject;
  /** Above everything else, even `-e`. */
  overrides?: JsonObject;
  /** Groups added at run time, each as the groups whose hosts it takes in. Their `group_vars` apply. */
  groups?: Record<string, string[]>;
  /** A host's `ansible_*` facts, if it has been asked for them. */
  facts?: (host: string) => JsonObject | undefined;
}

/** A template needs the facts of a host that has not been asked. */
export class FactsNeeded extends Error {
  override readonly name = 'FactsNeeded';
}

/** An inventory as Ansible sees it. Anything wrong is thrown as `Refused`, with file and line. */
export interface Inventory {
  /** In the order that Ansible gives `groups['all']`. */
  readonly hosts: readonly string[];
  /** Every group with all its hosts, its children's too. */
  readonly groups: ReadonlyMap<string, readonly string[]>;
  readonly warnings: readonly Problem[];
  /** What `ansible.cfg` or the environment gives where a host lacks the connection variable of this name. */
  readonly loginDefaults: ReadonlyMap<string, { name: string; value: string; origin: Origin }>;
  hostOrigin(host: string): Origin;
  /** The winning definition of each variable that the user set for this host. Role defaults are not among them. */
  definitions(host: string): ReadonlyMap<string, Definition>;
  /** The same in two parts, `own` winning. Hosts that get the same `shared` object also have the same names in `own`. */
  definitionParts(host: string): DefinitionParts;
  /** Every definition of one variable that applies to the host, the winner last. */
  explain(host: string, variable: string): Definition[];
  /** Evaluated on demand. Undefined if neither the user nor the surroundings set it. */
  value(host: string, variable: string): Value | undefined;
  /** The hosts that a `--limit` pattern selects. */
  select(pattern: string | string[]): string[];
  /** The same inventory with more around it. Cheap: nothing is read again. */
  within(surroundings: Surroundings): Inventory;
}
