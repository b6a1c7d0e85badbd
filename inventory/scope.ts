import type { Problem } from '../cluster/problem.ts';
import type { Origin, Value } from './ansible/inventory.ts';
import type { Kin } from './definitions.ts';
import type { Reader, Reading, Source } from './reader.ts';
import type { Name, ValueOf } from './variables/table.ts';

/** The table's variables as one host, or the whole cluster, has them. */
export abstract class Scope {
  readonly reader: Reader;

  constructor(reader: Reader) {
    this.reader = reader;
  }

  /** The host whose value counts. */
  abstract hostFor(name: Name): string;

  protected read(name: Name): Reading {
    return this.reader.read(this.hostFor(name), name);
  }

  get source(): Source {
    return this.reader.source;
  }

  /** With its secrets sealed. */
  get<N extends Name>(name: N): ValueOf<N> {
    return this.read(name).sealed as ValueOf<N>;
  }

  /** For decisions about the value. What goes into the spec as it is comes from `get`. */
  peek<N extends Name>(name: N): ValueOf<N> {
    return this.read(name).clear as ValueOf<N>;
  }

  /** Undefined unless the user gave a good value. */
  given<N extends Name>(name: N): ValueOf<N> | undefined {
    const { given, sealed } = this.read(name);
    return given ? (sealed as ValueOf<N>) : undefined;
  }

  /** Whether the user wrote it at all, even if it is bad or cannot be evaluated yet. */
  has(name: Name): boolean {
    const raw = this.source.definitions.of(this.hostFor(name)).get(name)?.raw;
    return raw !== undefined && raw !== null && raw !== '';
  }

  /** Every value that some host has. */
  everywhere<N extends Name>(name: N): ValueOf<N>[] {
    const uses = [...(this.source.definitions.uses.get(name)?.values() ?? [])];
    return uses.map(({ host }) => this.reader.read(host, name).sealed as ValueOf<N>);
  }

  /** Evaluates a template from a file that the variable names. */
  render(name: Name, template: string): Value | undefined {
    const inventory = this.source.inventory.within({ overrides: { [name]: template } });
    return this.reader.evaluate(this.hostFor(name), name, inventory);
  }

  /** Reports at the first of these variables that the user set. */
  report(severity: Problem['severity'], names: Name | Name[], message: string, remedy: string): void {
    this.reader.findings.add({ severity, message, remedy, ...this.origin(names) });
  }

  refuse(names: Name | Name[], message: string, remedy: string): void {
    this.report('error', names, message, remedy);
  }

  lacks(names: Name | Name[], message: string, remedy: string): void {
    this.reader.findings.lacks({ message, remedy, ...this.origin(names) });
  }

  /** Refuses a switch that is on while something that it needs is missing. */
  needs(toggle: Name, ...needed: Name[]): void {
    for (const name of needed.filter((name) => !this.has(name))) {
      this.refuse(toggle, `${toggle} is set, and ${name} is not.`, `Set ${name} too.`);
    }
  }

  origin(names: Name | Name[]): Origin | undefined {
    return [names]
      .flat()
      .map((name) => this.reader.origin(this.hostFor(name), name))
      .find(Boolean);
  }
}

export class HostScope extends Scope {
  readonly host: string;
  readonly #asked?: Set<string>;

  /** `asked` collects the names of the variables that are read. */
  constructor(reader: Reader, host: string, asked?: Set<string>) {
    super(reader);
    this.host = host;
    this.#asked = asked;
  }

  hostFor(name: Name): string {
    if (this.#asked && !this.#asked.has(name)) {
      const reached = new Set<string>([name]);
      for (const one of reached) {
        this.#asked.add(one);
        for (const mentioned of this.source.definitions.mentions('', one)) reached.add(mentioned);
      }
    }
    return this.host;
  }
}

/** Makes `compute` run once for all hosts that have the same values of the variables it reads. */
export function sharedAmongHosts<T>(reader: Reader, compute: (scope: Scope) => T): (host: string) => T {
  const { definitions } = reader.source;
  const asked = new Set<string>();
  const results = new Map<string, T>();
  const keys = new Map<Kin, string>();
  const keyOf = (host: string): string => {
    const own = definitions.of(host);
    const known = keys.get(own.kin);
    if (known !== undefined) return known;
    const names = [...asked].filter((name) => own.has(name));
    const key = names.map((name) => `${name}=${definitions.fingerprint(host, name)}`).join(' ');
    if (names.every((name) => own.kin.fingerprints.get(name))) keys.set(own.kin, key);
    return key;
  };
  return (host) => {
    const known = results.get(keyOf(host));
    if (known !== undefined) return known;
    const askedBefore = asked.size;
    const result = compute(new HostScope(reader, host, asked));
    if (asked.size > askedBefore) for (const cache of [results, keys]) cache.clear();
    results.set(keyOf(host), result);
    return result;
  };
}
