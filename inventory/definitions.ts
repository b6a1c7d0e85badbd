import type { Json, JsonObject } from '../cluster/json.ts';
import type { Definition, DefinitionParts, Inventory } from './ansible/inventory.ts';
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

/** Hosts that differ in nothing but the values of the variables that each sets itself. */
export class Kin {
  /** Null for a variable whose value can differ among them. */
  readonly fingerprints = new Map<string, string | null>();
}

class HostDefinitions {
  constructor(
    readonly parts: DefinitionParts,
    readonly kin: Kin,
  ) {}

  get(name: string): Definition | undefined {
    return this.parts.own.get(name) ?? this.parts.shared.get(name);
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

const NOBODY = new HostDefinitions({ shared: new Map(), own: new Map() }, new Kin());

/** Who sets what among a cluster's hosts, and which hosts are bound to get the same value. */
export class Definitions {
  /** In the order of the hosts. */
  readonly uses = new Map<string, Map<Definition, Use>>();
  readonly #byHost = new Map<string, HostDefinitions>();
  readonly #known = new Map<Definition | string, { id: number; mentions: string[] }>();
  readonly #defaults: JsonObject;

  constructor(inventory: Inventory, hosts: readonly string[], defaults: JsonObject) {
    this.#defaults = defaults;
    const kins = new Map<DefinitionParts['shared'], Kin>();
    for (const host of hosts) {
      const parts = inventory.definitionParts(host);
      let kin = kins.get(parts.shared);
      if (!kin) {
        kins.set(parts.shared, (kin = new Kin()));
        for (const [name, definition] of parts.shared) if (!parts.own.has(name)) this.#note(host, name, definition);
      }
      for (const [name, definition] of parts.own) this.#note(host, name, definition);
      this.#byHost.set(host, new HostDefinitions(parts, kin));
    }
  }

  of(host: string): HostDefinitions {
    return this.#byHost.get(host) ?? NOBODY;
  }

  /** The names that the variable's value on this host could depend on directly. */
  mentions(host: string, name: string): string[] {
    return this.#describe(host, name).mentions;
  }

  /** Hosts with the same fingerprint for a variable have the same value, so it is evaluated for one of them. */
  fingerprint(host: string, name: string): string {
    const { kin, parts } = this.of(host);
    const known = kin.fingerprints.get(name);
    if (known) return known;
    const ids: number[] = [];
    const reached = new Set([name]);
    let varies = false;
    for (const one of reached) {
      if (one !== name && HOST_BOUND.test(one)) {
        kin.fingerprints.set(name, null);
        return `${ids[0]}@${host}`;
      }
      const { id, mentions } = this.#describe(host, one);
      ids.push(id);
      varies ||= parts.own.has(one);
      for (const mentioned of mentions) reached.add(mentioned);
    }
    const fingerprint = ids.join('.');
    kin.fingerprints.set(name, varies ? null : fingerprint);
    return fingerprint;
  }

  #note(host: string, name: string, definition: Definition): void {
    const places = this.uses.get(name) ?? new Map<Definition, Use>();
    if (places.size === 0) this.uses.set(name, places);
    if (!places.has(definition)) places.set(definition, { definition, host });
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
