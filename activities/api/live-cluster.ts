import { RECORD_FORMAT, type LiveCluster, type ServingRequest } from '../../cluster/facts.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { REMOVED } from '../../cluster/planner/removed.ts';
import { Refused } from '../../cluster/problem.ts';
import { at, type Applied } from '../../cluster/settings.ts';
import { COREDNS_OBJECTS, DOCUMENTS, ETCD_METRICS_OBJECTS, objectId } from '../../cluster/shared-objects.ts';
import type { Api } from './kubectl.ts';
import { listNodes } from './nodes.ts';

const RECORD = 'keelson';

interface SigningRequest {
  metadata: { name: string };
  spec: { request: string; username: string; usages: string[] };
  status?: { conditions?: unknown[] };
}

export function configMap(name: string, data: Record<string, string>, namespace = 'kube-system'): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

/** It lives in etcd with what it describes, so the two stay in step through a restore. */
export function clusterRecord(clusterId: string, settings: Record<string, Applied>): JsonObject {
  return configMap(RECORD, { format: String(RECORD_FORMAT), clusterId, settings: JSON.stringify(settings) });
}

export async function servingRequests(api: Api): Promise<ServingRequest[]> {
  const path =
    '/apis/certificates.k8s.io/v1/certificatesigningrequests?fieldSelector=spec.signerName=kubernetes.io/kubelet-serving';
  return (await api.list<SigningRequest>(path))
    .filter(({ spec, status }) => !status?.conditions?.length && spec.username.startsWith('system:node:'))
    .map(({ metadata, spec }) => ({
      name: metadata.name,
      node: spec.username.slice('system:node:'.length),
      pem: Buffer.from(spec.request, 'base64').toString(),
      usages: spec.usages,
    }));
}

export async function readObjects(api: Api): Promise<Pick<LiveCluster, 'objects' | 'settings'>> {
  const configMaps = [...Object.keys(DOCUMENTS), RECORD, REMOVED].map((name) => `ConfigMap/${name}`);
  const get = ['get', '--namespace=kube-system', '--ignore-not-found', '--output=json'];
  const [found, clusterInfo] = await Promise.all([
    api.run("read the cluster's settings", [
      ...get,
      ...configMaps,
      'DaemonSet/kube-proxy',
      ...COREDNS_OBJECTS,
      ...ETCD_METRICS_OBJECTS,
    ]),
    api.get('/api/v1/namespaces/kube-public/configmaps/cluster-info'),
  ]);
  const items = found.trim() === '' ? [] : ((JSON.parse(found) as { items?: JsonObject[] }).items ?? []);
  const objects = Object.fromEntries([...items, clusterInfo].map((object) => [objectId(object), object]));
  const record = (key: string): unknown => at(objects[`ConfigMap/${RECORD}`], 'data', key);
  if (Number(record('format')) > RECORD_FORMAT)
    throw new Refused('A newer Keelson manages this cluster. Upgrade Keelson.');
  return { objects, settings: JSON.parse(String(record('settings') ?? '{}')) as Record<string, Applied> };
}

export async function readCluster(api: Api, withRequests: boolean): Promise<LiveCluster> {
  const [nodes, objects, requests] = await Promise.all([
    listNodes(api),
    readObjects(api),
    withRequests ? servingRequests(api) : [],
  ]);
  return { nodes, servingRequests: requests, ...objects };
}
