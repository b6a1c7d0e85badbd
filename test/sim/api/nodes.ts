/** What the control plane makes of a node's kubelet. */
import ipaddr from 'ipaddr.js';
import { at } from '../../../cluster/settings.ts';
import type { Host } from '../host.ts';
import { flagOf } from '../kubeadm/flags.ts';
import { isReporting } from '../kubeadm/kubelet.ts';
import type { Process } from '../process.ts';
import { slot } from '../state.ts';
import type { World } from '../world.ts';
import { itemsAt, type ApiObject } from './objects.ts';
import { mergePatch } from './patches.ts';
import type { Store } from './store.ts';

/** A kubelet that still runs is not asked again sooner, so a list of nodes stays cheap. */
const HEARTBEAT_MS = 5000;

/** A Node says Ready for this many of the world's lags after its kubelet was first missed. */
const GRACE_LAGS = 10;

const heartbeats = slot('heartbeats', () => new Map<string, { heard: number } | { missed: number }>());

export function hostOf(world: World, node: ApiObject): Host | undefined {
  const internal = itemsAt(node, 'status', 'addresses').find(({ type }) => type === 'InternalIP');
  return world.find(String(internal?.address ?? node.metadata.name));
}

export function speaks(world: World, node: ApiObject, withinMs = HEARTBEAT_MS): boolean {
  const [host, { name }, now] = [hostOf(world, node), node.metadata, Date.now()];
  const last = heartbeats(world).get(name);
  if (last && 'heard' in last && now - last.heard < withinMs && host?.running('kubelet')) return true;
  host?.tick();
  const reports = host?.on === true && isReporting(host);
  if (reports || !last || 'heard' in last) heartbeats(world).set(name, reports ? { heard: now } : { missed: now });
  return reports;
}

/** For how long it has counted as lost, which is negative while it does not. */
export function lostFor(world: World, node: ApiObject): number {
  if (speaks(world, node)) return -1;
  const { missed } = heartbeats(world).get(node.metadata.name) as { missed: number };
  return Date.now() - missed - GRACE_LAGS * world.lagMs;
}

export function asLost(node: ApiObject): ApiObject {
  const silence = { status: 'Unknown', reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
  const conditions = itemsAt(node, 'status', 'conditions').map((one) => ({ ...one, ...silence }));
  return mergePatch(node, { status: { conditions } }) as ApiObject;
}

export function renewLease(world: World, store: Store, node: ApiObject): void {
  const metadata = { name: node.metadata.name, namespace: 'kube-node-lease' };
  if (!speaks(world, node, 0) && store.find('Lease', metadata.name, metadata.namespace)) return;
  const spec = { holderIdentity: metadata.name, renewTime: new Date().toISOString().replace('Z', '000Z') };
  store.save('Lease', { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec });
}

/** IPv4 alone. */
export function withPodRange(store: Store, node: ApiObject, manager: Process): ApiObject {
  if (at(node, 'spec', 'podCIDR') || flagOf(manager, 'allocate-node-cidrs') !== 'true') return node;
  const [network, bits] = ipaddr.IPv4.parseCIDR(flagOf(manager, 'cluster-cidr')?.split(',')[0] ?? '');
  const size = Number(flagOf(manager, 'node-cidr-mask-size-ipv4') ?? flagOf(manager, 'node-cidr-mask-size') ?? 24);
  const first = Buffer.from(network.octets).readUInt32BE();
  const taken = new Set(store.all('Node').map((one) => at(one, 'spec', 'podCIDR')));
  // A growing cluster's next free range is found at once from there.
  for (let step = 0, count = 2 ** (size - bits); step < count; step++) {
    const start = first + ((taken.size - 1 + step) % count) * 2 ** (32 - size);
    const podCIDR = `${[24, 16, 8, 0].map((shift) => (start >>> shift) & 255).join('.')}/${size}`;
    if (!taken.has(podCIDR))
      return store.save('Node', mergePatch(node, { spec: { podCIDR, podCIDRs: [podCIDR] } }) as ApiObject);
  }
  return node;
}
