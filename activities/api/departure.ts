/** A host's way out of the API. None of it needs that host. */
import { setTimeout as sleep } from 'node:timers/promises';
import { directEndpoint } from '../../cluster/endpoints.ts';
import { clientUrl, mainStore, storesOf } from '../../cluster/etcd-layout.ts';
import { memberOf } from '../../cluster/etcd.ts';
import { REMOVED, removedNodes } from '../../cluster/planner/removed.ts';
import { liveParts } from '../../cluster/shared-objects.ts';
import type { Departure } from '../../cluster/work.ts';
import { readMembers } from '../etcd/members.ts';
import { notYet, until, type Session } from '../session.ts';
import { Api } from './kubectl.ts';
import { configMap, readObjects } from './live-cluster.ts';
import { findNode, leaseRenewal } from './nodes.ts';

/** A kubelet renews its lease every 10 s. */
const RENEWAL_MS = 14_000;

/** A drain waits for the kubelet to end each pod. A Node says Ready for most of a minute after that has died. */
export async function canBeDrained(session: Session, { nodeName, kubelet }: Departure): Promise<boolean> {
  const api = new Api(session);
  if (!(await findNode(api, nodeName))?.ready) return false;
  if (kubelet === 'running') return true;
  const [before, deadline] = [await leaseRenewal(api, nodeName), Date.now() + RENEWAL_MS];
  while (Date.now() < deadline) {
    await sleep(1000, undefined, { signal: session.signal });
    if ((await leaseRenewal(api, nodeName)) !== before) return true;
  }
  return false;
}

export async function markRemoved(session: Session, nodeNames: string[], removed: boolean): Promise<void> {
  const api = new Api(session);
  const others = Object.entries(removedNodes(await readObjects(api))).filter(([name]) => !nodeNames.includes(name));
  const marks = removed ? nodeNames.map((name): [string, string] => [name, new Date().toISOString()]) : [];
  await api.apply([configMap(REMOVED, Object.fromEntries([...others, ...marks]))]);
}

/** Kubernetes ends the pods of a missing Node only after a minute, and never if a host takes its name before then. */
export async function deleteNode(session: Session, nodeName: string): Promise<void> {
  const api = new Api(session);
  const now = ['--ignore-not-found', '--wait=false'];
  await api.run(`delete node ${nodeName}`, ['delete', 'node', ...now, '--', nodeName]);
  const pods = ['pods', '--all-namespaces', `--field-selector=spec.nodeName=${nodeName}`];
  await api.run(`delete the pods of ${nodeName}`, ['delete', ...pods, '--force', '--grace-period=0', ...now]);
}

/** A removal is done only once nothing in the cluster leads to these hosts. */
export async function confirmGone(session: Session, departures: Departure[]): Promise<void> {
  const { cluster } = session;
  const api = new Api(session);
  await until(session, 'the cluster to forget the removed hosts', async () => {
    const parts = liveParts(await readObjects(api));
    const published = [parts['cluster-info'].endpoint, parts['kubeadm-config'].controlPlaneEndpoint];
    const stores = await Promise.all(storesOf(cluster).map((store) => readMembers(session, undefined, store)));
    for (const host of departures) {
      if (await findNode(api, host.nodeName))
        notYet(`Node ${host.nodeName} is there. Stop its kubelet, and delete it.`);
      if (host.roles.etcd && stores.some((members) => memberOf(members, host)))
        notYet(`etcd still lists ${host.name}.`);
      const client = clientUrl(host, mainStore(cluster));
      if (host.roles.etcd && JSON.stringify(parts['kubeadm-config'].etcd ?? {}).includes(`"${client}"`))
        notYet(`kubeadm-config still lists ${client}.`);
      const endpoint = directEndpoint(cluster, host);
      if (endpoint !== cluster.api.externalEndpoint && published.includes(endpoint))
        notYet(`The cluster's endpoint is still ${endpoint}.`);
    }
  });
}
