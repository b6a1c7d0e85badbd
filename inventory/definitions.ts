import type { Json, JsonObject } from '../cluster/json.ts';
import type { Definition, Inventory } from './ansible/inventory.ts';
import { leavesOf } from './sealing.ts';

/** One place that sets a variable, and the first host that it wins on. */
export interface Use {
  definition: Definition;
  host: string;
}

/** Words that can make a template give another value on another host. */
const HOST_BOUND = /^(inventory_(hostname|hostname_short|dir|file)|group_names|vars|random|shuffle|ansible_\w+)$/;

/** The names that a value's templates could refer to. It errs on the side of too many. */
export function mentionsIn(raw: Json | undefined): string[] {
  const templates = leavesOf(raw).filter(({ leaf }) => /\{[{%]/.test(leaf));
  return [...new Set(templates.flatMap(({ leaf }) => leaf.match(/[A-Za-z_]\w*/g) ?? []))];
}

/** Who sets what among a cluster's hosts, and which hosts are bound to get the same value. */
export class Definitions {
  /** In the order of the hosts. */
  readonly uses = new Map<string, Map<Definition, Use>>();
  readonly #byHost = new Map<string, ReadonlyMap<string, Definition>>();
  readonly #known = new Map<Definition | string, { id: number; mentions: string[] }>();
  readonly #defaults: JsonObject;

  constructor(inventory: Inventory, hosts: readonly string[], defaults: JsonObject) {
    this.#defaults = defaults;
    for (const host of hosts) {
      const definitions = inventory.definitions(host);
      this.#byHost.set(host, definitions);
      for (const [name, definition] of definitions) {
        const places = this.uses.get(name) ?? new Map<Definition, Use>();
        if (places.size === 0) this.uses.set(name, places);
        if (!places.has(definition)) places.set(definition, { definition, host });
      }
    }
  }

  of(host: string): ReadonlyMap<string, Definition> {
    return this.#byHost.get(host) ?? new Map();
  }

  /** The names that the variable's value on this host could depend on directly. */
  mentions(host: string, name: string): string[] {
    return this.#describe(host, name).mentions;
  }

  /** Hosts with the same fingerprint for a variable have the same value, so it is evaluated for one of them. */
  fingerprint(host: string, name: string): string {
    const { id, mentions } = this.#describe(host, name);
    if (mentions.length === 0) return `${id}`;
    const ids = [id];
    const reached = new Set(mentions);
    for (const mentioned of reached) {
      if (HOST_BOUND.test(mentioned)) return `${id}@${host}`;
      const inner = this.#describe(host, mentioned);
      ids.push(inner.id);
      for (const further of inner.mentions) reached.add(further);
    }
    return ids.join('.');
  }

  #describe(host: string, name: string): { id: number; mentions: string[] } {
    const definition = this.of(host).get(name);
    let known = this.#known.get(definition ?? name);
    if (!known) {
      const byDefault = Object.hasOwn(this.#defaults, name) ? this.#defaults[name] : undefined;
      known = { id: this.#known.size, mentions: mentionsIn(definition ? definition.raw : byDefault) };
      this.#known.set(definition ?? name, known);
    }
    return known;
  }
}
