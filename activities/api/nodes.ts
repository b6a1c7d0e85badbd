import type { LiveNode, Taint } from '../../cluster/facts.ts';
import { isNode } from '../../cluster/scope.ts';
import { notYet, until, type NodeSession } from '../session.ts';
import { Api } from './kubectl.ts';

interface NodeObject {
  metadata: {
    name: string;
    resourceVersion: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  spec: { unschedulable?: boolean; podCIDRs?: string[]; taints?: Taint[] };
  status: {
    conditions?: { type: string; status: string; message?: string }[];
    addresses?: { type: string; address: string }[];
    nodeInfo: { kubeletVersion: string; containerRuntimeVersion: string };
  };
}

function nodeOf({ metadata, spec, status }: NodeObject): LiveNode {
  const ready = status.conditions?.find((condition) => condition.type === 'Ready');
  // Until an external cloud provider has seen a node, the address that its kubelet was given is only an annotation.
  const provided = metadata.annotations?.['alpha.kubernetes.io/provided-node-ip']?.split(',') ?? [];
  const internal = (status.addresses ?? []).filter(({ type }) => type === 'InternalIP').map(({ address }) => address);
  return {
    name: metadata.name,
    resourceVersion: metadata.resourceVersion,
    ready: ready?.status === 'True',
    complaint: ready?.message ?? 'it has not reported yet',
    cordoned: spec.unschedulable ?? false,
    kubelet: status.nodeInfo.kubeletVersion,
    runtime: status.nodeInfo.containerRuntimeVersion,
    addresses: internal.length > 0 ? internal : provided,
    podRanges: spec.podCIDRs ?? [],
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    taints: spec.taints ?? [],
  };
}

export async function listNodes(api: Api): Promise<LiveNode[]> {
  return (await api.list<NodeObject>('/api/v1/nodes')).map(nodeOf);
}

export async function findNode(api: Api, name: string): Promise<LiveNode | undefined> {
  return (await api.list<NodeObject>(`/api/v1/nodes?fieldSelector=metadata.name=${name}`)).map(nodeOf)[0];
}

export async function getNode(api: Api, name: string): Promise<LiveNode> {
  return (await findNode(api, name)) ?? notYet(`There is no node ${name}.`);
}

/** With `cni` the network is the user's, and a node that lacks only that is as far as Keelson can take it. */
export function awaitsOwnNetwork(plugin: string, node: LiveNode): boolean {
  return plugin === 'cni' && !node.ready && /NetworkPluginNotReady|NetworkReady=false/.test(node.complaint);
}

export async function leaseRenewal(api: Api, node: string): Promise<string | undefined> {
  const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${node}`;
  return (await api.get<{ spec: { renewTime?: string } }>(path)).spec.renewTime;
}

/**
 * A Node says Ready for most of a minute after its kubelet has died. A new version in its status shows that the new
 * kubelet speaks, and so does a renewed lease.
 */
export async function waitUntilReady(session: NodeSession, versionChanged: boolean): Promise<void> {
  const { cluster, host, release } = session;
  if (!isNode(host)) return;
  const api = new Api(session);
  const what = `node ${host.nodeName} to be Ready`;
  const stale = versionChanged ? undefined : await until(session, what, () => leaseRenewal(api, host.nodeName));
  await until(session, what, async () => {
    const node = await getNode(api, host.nodeName);
    if (!node.kubelet.startsWith(`v${release.kubernetes}`)) notYet(`It reports the kubelet ${node.kubelet}.`);
    if (!node.ready && !awaitsOwnNetwork(cluster.network.plugin, node)) notYet(`It says: ${node.complaint}`);
    if (!versionChanged && (await leaseRenewal(api, host.nodeName)) === stale)
      notYet('Its kubelet does not renew its lease.');
  });
}
