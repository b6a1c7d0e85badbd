/** Calico's own resources, in neither datastore's form. */
import type { JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import { stub } from '../objects.ts';
import { patched, type PatchObject } from '../patch.ts';
import { liveDefault, nodeRef } from './live.ts';
import { livePools, matchPools } from './pools.ts';
import { isIpv6, type CalicoInput, type Pool } from './settings.ts';

export interface Resource {
  kind: string;
  name: string;
  spec: JsonObject;
}

function resource(kind: string, name: string, spec: PatchObject): Resource {
  return { kind, name, spec: patched({}, spec) };
}

export function asObject(apiVersion: string, { kind, name, spec }: Resource): JsonObject {
  return { apiVersion, kind, metadata: { name }, spec };
}

/** Felix makes the tunnels that the pools need, unless someone has told it otherwise, as Kubespray does. */
function tunnels(input: CalicoInput, own: Pool[]): PatchObject {
  const others = livePools(input).filter(({ name }) => !own.some((one) => one.name === name));
  const pools = [...own, ...others].filter((one) => !isIpv6(one));
  const told = (field: string, mode: 'ipipMode' | 'vxlanMode'): boolean | undefined =>
    at(liveDefault(input, 'FelixConfiguration'), field) === undefined
      ? undefined
      : pools.some((one) => one[mode] !== 'Never');
  return { ipipEnabled: told('ipipEnabled', 'ipipMode'), vxlanEnabled: told('vxlanEnabled', 'vxlanMode') };
}

/** Those that people and Calico also write to, of which Keelson sets some fields. */
export function sharedResources(input: CalicoInput): Resource[] {
  const { felix, bgp } = input.settings;
  const pools = matchPools(input).map(({ wanted }) => wanted);
  const ranges = (list: string[]): JsonObject[] | undefined =>
    list.length > 0 ? list.map((cidr) => ({ cidr })) : undefined;
  return [
    resource('FelixConfiguration', 'default', { ...felix, ...tunnels(input, pools) }),
    resource('BGPConfiguration', 'default', {
      listenPort: bgp.port,
      asNumber: bgp.asNumber,
      nodeToNodeMeshEnabled: bgp.mesh,
      serviceClusterIPs: ranges(bgp.advertised.cluster),
      serviceExternalIPs: ranges(bgp.advertised.external),
      serviceLoadBalancerIPs: ranges(bgp.advertised.loadBalancer),
    }),
    ...pools.map(({ name, ...spec }) => resource('IPPool', name, spec)),
  ];
}

export function peerResources({ settings }: CalicoInput): Resource[] {
  return Object.entries(settings.bgp.peers).map(([name, spec]) => resource('BGPPeer', name, spec));
}

export function peeringNode(object: JsonObject): string | undefined {
  return object.kind === 'BGPPeer' ? at(object, 'spec', 'node')?.toString() : undefined;
}

/** Under `kdd` these are Calico's record of the node. Under etcd, its controllers copy the labels. */
export function nodeMarks({ settings }: CalicoInput): JsonObject[] {
  const some = (fields: PatchObject): PatchObject | undefined =>
    Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
  return settings.bgp.speakers.map(({ node, labels, asNumber, clusterId }) =>
    patched(stub(nodeRef(node)), {
      metadata: {
        labels: some(labels),
        annotations: some({
          'projectcalico.org/ASNumber': asNumber?.toString(),
          'projectcalico.org/RouteReflectorClusterID': clusterId,
        }),
      },
    }),
  );
}
