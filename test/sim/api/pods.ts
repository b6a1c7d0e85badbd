/** Pods that are objects alone: no process stands behind them. */
import { createHash } from 'node:crypto';
import { canonical, type Json, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Host } from '../host.ts';
import { isSelected, itemsAt, meets, type ApiObject, type Labels } from './objects.ts';
import { mergePatch } from './patches.ts';
import type { Store } from './store.ts';

const HASH = 'pod-template-hash';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const CNI_CONFIG = '/etc/cni/net.d';
const ENOUGH_NODES = 100;

const hashes = new WeakMap<ApiObject, string>();

function templateHash(workload: ApiObject): string {
  if (!hashes.has(workload)) {
    const template = canonical(at(workload, 'spec', 'template'));
    hashes.set(workload, createHash('sha1').update(template).digest('hex').slice(0, 8));
  }
  return hashes.get(workload)!;
}

export const nodeNameOf = (pod: ApiObject): string | undefined => at(pod, 'spec', 'nodeName') as string | undefined;
export const ownerOf = (pod: ApiObject): { kind: string; uid?: string } | undefined =>
  pod.metadata.ownerReferences?.[0];
export const isLeaving = (pod: ApiObject): boolean => pod.metadata.deletionTimestamp !== undefined;
export const isCurrent = (pod: ApiObject, of: ApiObject): boolean => pod.metadata.labels?.[HASH] === templateHash(of);
export const isMirror = (pod: ApiObject): boolean =>
  ownerOf(pod)?.kind === 'Node' || pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export function createPod(store: Store, workload: ApiObject, nodeName?: string): ApiObject {
  const { name, namespace = '', uid = '' } = workload.metadata;
  const pod = mergePatch(at(workload, 'spec', 'template'), {
    ...{ apiVersion: 'v1', kind: 'Pod', status: { phase: 'Pending' }, spec: nodeName ? { nodeName } : {} },
    metadata: {
      ...{ name: `${name}-${store.keyspace.revision.toString(36)}`, namespace },
      ...{ labels: { [HASH]: templateHash(workload) }, ownerReferences: [{ kind: workload.kind, name, uid }] },
    },
  });
  return store.save('Pod', pod as ApiObject);
}

export function withReadiness(pod: ApiObject, ready: boolean, podIP?: string): ApiObject {
  const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False' }];
  return mergePatch(pod, { status: { phase: 'Running', conditions, ...(podIP && { podIP }) } }) as ApiObject;
}

/** A network's agent makes its node Ready by leaving a configuration there. */
export function leaveNetworkConfig(host: Host, pod: ApiObject): void {
  const mounts = itemsAt(pod, 'spec', 'volumes').some((one) => at(one, 'hostPath', 'path') === CNI_CONFIG);
  const name = pod.metadata.ownerReferences?.[0]?.name;
  if (mounts) host.disk.put(`${CNI_CONFIG}/10-${name}.conflist`, JSON.stringify({ name, plugins: [{ type: name }] }));
}

/** By the node's labels and taints. */
export function suits(spec: Json | undefined, node: ApiObject): boolean {
  const { labels } = node.metadata;
  const terms = itemsAt(spec, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms');
  const isTolerated = ({ key, value, effect }: JsonObject): boolean =>
    effect === 'PreferNoSchedule' ||
    itemsAt(spec, 'tolerations').some(
      (one) =>
        (one.key ?? key) === key &&
        (one.effect ?? effect) === effect &&
        (one.operator === 'Exists' || one.value === value),
    );
  return (
    isSelected({ matchLabels: (at(spec, 'nodeSelector') ?? {}) as Labels }, labels) &&
    (terms.length === 0 || terms.some((term) => meets(itemsAt(term, 'matchExpressions'), labels))) &&
    itemsAt(node, 'spec', 'taints').every(isTolerated)
  );
}

/** The emptiest of the nodes that may take it. As the real scheduler, it stops looking once it has enough to choose from. */
export function placeFor(store: Store, pod: ApiObject, isUsable: (node: ApiObject) => boolean): ApiObject | undefined {
  const terms = itemsAt(pod, 'spec', 'affinity', 'podAntiAffinity', REQUIRED);
  const repels = (other: ApiObject): boolean =>
    terms.some((one) => isSelected(one.labelSelector, other.metadata.labels));
  const candidates: { node: ApiObject; load: number }[] = [];
  for (const node of store.each('Node')) {
    if (at(node, 'spec', 'unschedulable') || !suits(pod.spec, node)) continue;
    const pods = store.podsOn(node.metadata.name).filter((one) => !isMirror(one));
    if (pods.some(repels) || !isUsable(node)) continue;
    if (candidates.push({ node, load: pods.length }) === ENOUGH_NODES) break;
  }
  return candidates.sort((a, b) => a.load - b.load || (a.node.metadata.name < b.node.metadata.name ? -1 : 1))[0]?.node;
}
