import { same } from '../cluster/json.ts';
import type { Use } from './definitions.ts';
import type { Members } from './members.ts';
import type { Reader, Reading } from './reader.ts';
import { Scope } from './scope.ts';
import { KUBE_PROXY } from './variables/network.ts';
import { VARIABLES, type Name } from './variables/table.ts';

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
