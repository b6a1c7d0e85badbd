/** The changes that need no rollout: to objects in the API, and to balancers, routes and Nodes. */
import { balancerConfig, routes } from '../components.ts';
import { driftOf } from '../drift.ts';
import { externalEndpoint } from '../endpoints.ts';
import type { LiveCluster, LiveNode, Observation } from '../facts.ts';
import { leavesCoredns } from '../inherited-dns.ts';
import { CORDONED_BY, metadataChanges } from '../node-metadata.ts';
import type { Change } from '../plan.ts';
import { routesOnHosts } from '../render/routed.ts';
import { isNode, type NodeScope, type Peer } from '../scope.ts';
import { approvable } from '../serving-requests.ts';
import { compare } from '../settings.ts';
import {
  DOCUMENTS,
  liveParts,
  publishedEndpoint,
  wantedParts,
  type PartName,
  type SharedScope,
} from '../shared-objects.ts';
import { componentLines, keptSettings, settingLines } from './describe.ts';
import { named, type Findings } from './findings.ts';

const RESTARTS: Partial<Record<PartName, string[]>> = {
  'kube-proxy': ['kube-proxy'],
  'kube-proxy-pods': ['kube-proxy'],
  coredns: ['coredns'],
};

export function sharedChanges(scope: SharedScope, alive: Peer[], live: LiveCluster, findings: Findings): Change[] {
  const wanted = wantedParts(scope, externalEndpoint(scope.cluster, alive, publishedEndpoint(live)), live);
  const found = liveParts(live);
  return (Object.keys(wanted) as PartName[]).flatMap((name) => {
    const applied = live.settings[name];
    if (name === 'coredns' && applied === undefined && scope.cluster.adopted) {
      if (leavesCoredns(scope.cluster, live)) return [];
      const [line] = settingLines(
        'take over coredns',
        compare(wanted.coredns, undefined, found.coredns).changes,
        RESTARTS.coredns,
      );
      return [{ host: 'cluster', action: 'take over coredns', ...line, reason: 'the inventory asks for it' }];
    }
    if (applied === undefined)
      return [{ host: 'cluster', action: `configure ${name}`, reason: 'the install was cut short' }];
    const { changes, kept } = compare(wanted[name], applied, found[name]);
    if (name in DOCUMENTS) for (const message of keptSettings(`ConfigMap ${name}`, kept)) findings.warn(message);
    return settingLines(`configure ${name}`, changes, RESTARTS[name]).map((line) => ({ host: 'cluster', ...line }));
  });
}

/** `joining` names the nodes that are about to join, whose pod ranges are not known yet. */
export function refreshChanges(
  scope: NodeScope,
  seen: Observation,
  live: LiveCluster,
  node: LiveNode | undefined,
  joining: string[],
): Change[] {
  const { cluster, host, release } = scope;
  const lines = [balancerConfig(scope), routes(scope, live.nodes)].flatMap((component) =>
    component ? componentLines(component, driftOf(component, release, seen), scope, seen) : [],
  );
  if (joining.length > 0 && routesOnHosts(cluster) && isNode(host)) {
    lines.push({ action: 'add routes', reason: `${named(joining)} will join` });
  }
  if (node && host.selected) {
    lines.push(...settingLines('set labels and taints', metadataChanges(host, node)));
    if (CORDONED_BY in node.annotations)
      lines.push({ action: 'uncordon', reason: 'an earlier operation left it cordoned' });
    if (live.servingRequests.some((request) => approvable(request, scope, seen.machine))) {
      lines.push({ action: "approve the kubelet's serving certificate", reason: 'it has asked for one' });
    }
  }
  return lines.map((line) => ({ host: host.name, ...line }));
}
