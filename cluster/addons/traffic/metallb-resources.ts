/** MetalLB's configuration, under the names that Kubespray gives it. */
import type { JsonObject } from '../../json.ts';
import { patched, type PatchObject } from '../patch.ts';

export interface Pool {
  name: string;
  addresses: string[];
  autoAssign: boolean;
  avoidBuggyIPs: boolean;
}

export interface BgpPeer {
  /** Without it, one is made from the address, so that removing a peer resets no other's session. */
  name?: string;
  peerAddress: string;
  peerASN: number;
  myASN: number;
  peerPort: number;
  holdTime?: string;
  routerID?: string;
  password?: string;
  ebgpMultiHop?: boolean;
  sourceAddress?: string;
  nodeSelectors?: JsonObject[];
}

/** It goes to every peer. */
export interface Advertisement {
  name: string;
  ipAddressPools: string[];
  communities?: string[];
  aggregationLength?: number;
  localPref?: number;
}

export interface Announcements {
  pools: Pool[];
  /** Names of pools. */
  layer2: string[];
  peers: BgpPeer[];
  advertisements: Advertisement[];
  communities: Record<string, string>;
}

/** From RFC 1997 and RFC 3765. */
export const WELL_KNOWN_COMMUNITIES: Record<string, string> = {
  'no-export': '65535:65281',
  'no-advertise': '65535:65282',
  'local-as': '65535:65283',
  nopeer: '65535:65284',
};

/** Names such as `NO_ADVERTISE` and `second_pool` are in Kubespray's samples, and no object can have them. */
export function objectNameFor(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}

function peerName({ name, peerAddress }: BgpPeer, index: number, all: BgpPeer[]): string {
  const earlier = all.slice(0, index).filter((other) => other.peerAddress === peerAddress).length;
  return name ?? `peer-${peerAddress.replace(/:$/, ':0').replace(/[.:]/g, '-')}${earlier > 0 ? `.${earlier + 1}` : ''}`;
}

/** Each comes after those that it names. */
export function resourcesOf(announcements: Announcements, namespace: string): JsonObject[] {
  const { pools, layer2, peers, advertisements, communities } = announcements;
  const resource = (kind: string, name: string, spec: PatchObject): JsonObject =>
    patched(
      { apiVersion: `metallb.io/${kind === 'BGPPeer' ? 'v1beta2' : 'v1beta1'}`, kind, metadata: { name, namespace } },
      { spec },
    );
  const aliases = (name: string, entries: [string, string][]): JsonObject =>
    resource('Community', name, { communities: entries.map(([name, value]) => ({ name, value })) });
  const wellKnown = Object.entries(WELL_KNOWN_COMMUNITIES).filter(([alias]) => !Object.hasOwn(communities, alias));
  return [
    ...pools.map(({ name, ...spec }) => resource('IPAddressPool', name, spec)),
    ...layer2.map((name) => resource('L2Advertisement', name, { ipAddressPools: [name] })),
    ...(peers.length > 0 ? [aliases('well-known', wellKnown)] : []),
    ...Object.entries(communities).map((entry) => aliases(objectNameFor(entry[0]), [entry])),
    ...peers.map((peer, index) => resource('BGPPeer', peerName(peer, index, peers), { ...peer, name: undefined })),
    ...advertisements.map(({ name, ...spec }) => resource('BGPAdvertisement', name, spec)),
  ];
}
