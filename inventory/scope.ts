import { same } from '../cluster/json.ts';
import type { Problem } from '../cluster/problem.ts';
import type { Origin, Value } from './ansible/inventory.ts';
import type { Kin, Use } from './definitions.ts';
import type { Members } from './members.ts';
import type { Reader, Reading, Source } from './reader.ts';
import { KUBE_PROXY } from './variables/network.ts';
import { VARIABLES, type Name, type ValueOf } from './variables/table.ts';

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

/** They end up in one object in the cluster, which Kubespray makes on the first control plane. */
const FIRST_CONTROL_PLANE_DECIDES = new Set([...Object.keys(KUBE_PROXY), 'upstream_dns_servers']);

/** A host may have its own containerd and runc. */
const OF_OWN_PROGRAMS = /^(containerd|runc)_(version|download_url|static_binary|(\w+_)?checksums?)$/;

/** Settings of the whole cluster. Any of its hosts may give one, as samples do in the group `etcd`, but they must agree. */
export class ClusterScope extends Scope {
  readonly #firstHost: string;
  readonly #members: Members;
  readonly #compared = new Set<Name>();

  constructor(reader: Reader, firstHost: string, members: Members) {
    super(reader);
    this.#firstHost = firstHost;
    this.#members = members;
  }

  hostFor(name: Name): string {
    if (FIRST_CONTROL_PLANE_DECIDES.has(name)) return this.#firstHost;
    return this.source.definitions.uses.get(name)?.values().next().value?.host ?? this.#firstHost;
  }

  protected override read(name: Name): Reading {
    const reading = super.read(name);
    if (!this.#compared.has(name) && !VARIABLES.get(name)?.perHost && !OF_OWN_PROGRAMS.test(name)) {
      this.#compared.add(name);
      if (FIRST_CONTROL_PLANE_DECIDES.has(name)) this.#warnOfOthers(name, reading);
      else if (reading.given) this.#compare(name, reading);
    }
    return reading;
  }

  #warnOfOthers(name: Name, { clear }: Reading): void {
    for (const { host, definition } of this.source.definitions.uses.get(name)?.values() ?? []) {
      if (same(this.reader.read(host, name).clear, clear)) continue;
      const message = `${name} has no effect here, in Kubespray either: the cluster takes it from ${this.#firstHost}.`;
      this.reader.findings.add({ severity: 'warning', message, remedy: 'Set it for all hosts.', ...definition.origin });
    }
  }

  #compare(name: Name, { clear }: Reading): void {
    const { definitions } = this.source;
    const [first, ...others] = [...(definitions.uses.get(name)?.values() ?? [])] as [Use, ...Use[]];
    const refuse = ({ definition }: Use, fault: string): void => {
      const message = `${name} holds for the whole cluster, and ${fault}.`;
      this.reader.findings.add({
        severity: 'error',
        message,
        remedy: 'Set it once, for all hosts.',
        ...definition.origin,
      });
    };
    const { file, line } = first.definition.origin;
    const { controlPlanes, workers, etcdGroup } = this.#members;
    // A host that only runs etcd is outside k8s_cluster, so it keeps values that the nodes override.
    const counts = ({ host }: Use): boolean => controlPlanes.has(host) || workers.has(host) || name.startsWith('etcd_');
    for (const use of others.filter(counts)) {
      const other = this.reader.read(use.host, name);
      if (other.given && !same(other.clear, clear)) {
        refuse(use, `differs here from what ${first.host} has (${line === undefined ? file : `${file}:${line}`})`);
      }
    }
    const roles = [controlPlanes, workers, etcdGroup].filter((hosts) => hosts.size > 0);
    const without = (hosts: ReadonlySet<string> = new Set()): string | undefined =>
      firstWithout(hosts, (host) => definitions.of(host).has(name));
    const leftOut = without(roles[0]);
    if (leftOut === undefined || roles.some((hosts) => without(hosts) === undefined)) return;
    if (!same(this.reader.read(leftOut, name).clear, clear)) {
      refuse(first, `is set for ${first.host} but not for ${leftOut}`);
    }
  }
}

function firstWithout(hosts: ReadonlySet<string>, has: (host: string) => boolean): string | undefined {
  for (const host of hosts) if (!has(host)) return host;
  return undefined;
}
