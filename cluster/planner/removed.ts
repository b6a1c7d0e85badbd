/** A host that was removed stays out, though the inventory still lists it, until `scale --limit` names it. */
import { missedRestore } from '../backup/missed.ts';
import { recordOf, type Facts, type LiveCluster } from '../facts.ts';
import { isObject } from '../json.ts';
import type { HostSpec, Spec } from '../spec.ts';
import type { Findings } from './findings.ts';

/** A ConfigMap in kube-system with a key for each such node, since a host that is dead can hold no record. */
export const REMOVED = 'keelson-removed';

export function removedNodes(live: Pick<LiveCluster, 'objects'> | undefined): Record<string, string> {
  const data = live?.objects[`ConfigMap/${REMOVED}`]?.data;
  return isObject(data) ? (data as Record<string, string>) : {};
}

export function isRemoved(facts: Facts, { nodeName }: Pick<HostSpec, 'nodeName'>): boolean {
  return Object.hasOwn(removedNodes(facts.cluster), nodeName);
}

/** Hosts that the inventory still lists, and that the cluster has gone on without. Their API servers are not its own. */
export function formerHosts({ hosts }: Spec, facts: Facts['hosts'], live?: Pick<LiveCluster, 'objects'>): HostSpec[] {
  const [removed, stale] = [removedNodes(live), missedRestore(hosts, facts)];
  return hosts.filter((host) => Object.hasOwn(removed, host.nodeName) || stale.includes(host));
}

/** A group or a wildcard that happens to cover the host is not enough. */
function isNamed({ cluster }: Spec, host: HostSpec): boolean {
  const words = [cluster.origin.limit ?? []].flat().flatMap((pattern) => pattern.split(/[,:]/));
  return host.selected && words.some((word) => word.trim() === host.name);
}

export function withoutRemoved(spec: Spec, facts: Facts, scaling: boolean, findings: Findings): Spec {
  const nodeNames = new Set(facts.cluster?.nodes.map(({ name }) => name));
  const hosts = spec.hosts.filter((host) => {
    if (!isRemoved(facts, host)) return true;
    const wanted = scaling && isNamed(spec, host);
    if (recordOf(facts.hosts.get(host.name)) || nodeNames.has(host.nodeName)) {
      const [message, remedy] = [
        'It was removed, and parts of it are left.',
        `Run \`keelson remove ${host.name}\` again.`,
      ];
      if (wanted) findings.refuse(message, remedy, host.name);
      else findings.warn(message, remedy, host.name);
      return false;
    }
    const remedy = `Take it out of the inventory, or bring it back with \`keelson scale --limit ${host.name}\`.`;
    if (!wanted) findings.warn('It was removed, and stays out.', remedy, host.name);
    return wanted;
  });
  return { ...spec, hosts };
}
