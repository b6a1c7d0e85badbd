/** Routers and route reflectors, under the names that Kubespray gives their peerings. */
import type { BgpSettings, Speaker } from '../../../cluster/addons/calico/settings.ts';
import { patched } from '../../../cluster/addons/patch.ts';
import { same, type JsonObject } from '../../../cluster/json.ts';
import { isNode } from '../../../cluster/scope.ts';
import type { HostSpec, Spec } from '../../../cluster/spec.ts';
import { HostScope, type Scope } from '../../scope.ts';
import type { ValueOf } from '../../variables/table.ts';

const REFLECTOR = 'i-am-a-route-reflector';

type Router = ValueOf<'peers'>[number];
type Peering = [name: string, spec: JsonObject];

export interface Member {
  host: HostSpec;
  own: Scope;
  reflects: boolean;
}

export function reflectorsOf(scope: Scope): readonly string[] {
  return scope.source.inventory.groups.get('calico_rr') ?? [];
}

export function usesReflectors(scope: Scope): boolean {
  return scope.get('peer_with_calico_rr') ?? reflectorsOf(scope).length > 0;
}

/** The nodes, the first control plane first. As in Kubespray, it decides what holds for all. */
export function speakingMembers(scope: Scope, { hosts }: Spec): Member[] {
  const reflectors = new Set(reflectorsOf(scope));
  return hosts
    .filter(isNode)
    .map((host) => ({ host, own: new HostScope(scope.reader, host.name), reflects: reflectors.has(host.name) }));
}

export function routersOf({ own }: Member, reach: 'global' | 'node'): Router[] {
  return own.get('peer_with_router') ? own.get('peers').filter(({ scope = 'node' }) => scope === reach) : [];
}

function routerPeerings(member: Member, reach: 'global' | 'node'): Peering[] {
  const { host, own } = member;
  const peerings = routersOf(member, reach).map((router): Peering => {
    const address = router.router_id.replace(/[[\]]/g, '').replaceAll(':', '-').replace(/-$/, '-0');
    const spec = patched(
      { peerIP: router.router_id, asNumber: router.as },
      {
        node: reach === 'node' ? host.nodeName : undefined,
        filters: router.filters?.length ? router.filters : undefined,
        numAllowedLocalASNumbers: router.numallowedlocalasnumbers || undefined,
        sourceAddress: router.sourceaddress ?? 'UseNodeIP',
      },
    );
    return [`${reach === 'node' ? host.nodeName : 'global'}-${router.name ?? address}`, spec];
  });
  const twice = peerings.find(([name, spec]) => peerings.some((one) => one[0] === name && !same(one[1], spec)));
  if (twice) own.refuse('peers', `peers has two entries for ${twice[0]}.`, 'Give each a name of its own.');
  return peerings;
}

/** Undefined unless the host has both ids. */
export function setOf({ own }: Member): { reflectors: string; nodes: string } | undefined {
  const [reflectors, nodes] = [own.get('calico_rr_id'), own.get('calico_group_id')];
  return reflectors === undefined || nodes === undefined ? undefined : { reflectors, nodes };
}

function reflectorPeerings(members: Member[]): Peering[] {
  const reflector = `has(${REFLECTOR})`;
  const sets = members.filter(({ reflects }) => reflects).flatMap((member) => setOf(member) ?? []);
  const peerings = sets.map(({ reflectors, nodes }): Peering => [
    `${reflectors}-to-node`,
    { nodeSelector: `calico-group-id == '${nodes}'`, peerSelector: `calico-rr-id == '${reflectors}'` },
  ]);
  if (!members[0] || !setOf(members[0])) {
    peerings.push(['peer-to-rrs', { nodeSelector: `!${reflector}`, peerSelector: reflector }]);
  }
  return [...peerings, ['rr-mesh', { nodeSelector: reflector, peerSelector: reflector }]];
}

function speakerOf(scope: Scope, { host, own, reflects }: Member): Speaker[] {
  const labels = patched(
    {},
    {
      [REFLECTOR]: reflects ? 'true' : undefined,
      'calico-rr-id': reflects ? own.get('calico_rr_id') : undefined,
      'calico-group-id': usesReflectors(scope) ? own.get('calico_group_id') : undefined,
    },
  ) as Record<string, string>;
  const asNumber = own.get('peer_with_router') && reflectorsOf(scope).length === 0 ? own.get('local_as') : undefined;
  if (asNumber === undefined && Object.keys(labels).length === 0) return [];
  return [{ node: host.nodeName, labels, asNumber, clusterId: reflects ? own.get('cluster_id') : undefined }];
}

export function bgpOf(scope: Scope, spec: Spec): BgpSettings {
  const members = speakingMembers(scope, spec);
  return {
    mesh: !usesReflectors(scope) && !members[0]?.own.get('peer_with_router'),
    port: scope.get('calico_bgp_listen_port'),
    asNumber: scope.get('calico_no_global_as_num') ? undefined : scope.get('global_as_num'),
    advertised: {
      cluster: scope.get('calico_advertise_cluster_ips') ? spec.cluster.network.serviceSubnets : [],
      external: scope.get('calico_advertise_service_external_ips'),
      loadBalancer: scope.get('calico_advertise_service_loadbalancer_ips'),
    },
    peers: Object.fromEntries([
      ...members.slice(0, 1).flatMap((member) => routerPeerings(member, 'global')),
      ...members.flatMap((member) => routerPeerings(member, 'node')),
      ...(usesReflectors(scope) ? reflectorPeerings(members) : []),
    ]),
    speakers: members.flatMap((member) => speakerOf(scope, member)),
  };
}
