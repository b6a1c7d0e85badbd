/** What a test can ask of a cluster from outside, with no credentials and even with no API server. */
import { canonical, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { clustersOf, inTouch, majorityOf, processOf, votersOf, type Cluster } from '../etcd/cluster.ts';
import type { World } from '../world.ts';
import { Controllers } from './controllers.ts';
import { hostOf } from './nodes.ts';
import { isReady, type ApiObject } from './objects.ts';
import { mergePatch } from './patches.ts';
import { decoded } from './server.ts';
import { Store } from './store.ts';

/** The latest etcd that holds an API's objects, and that has the node `hostName` if the world has several clusters. */
export function etcdOf(world: World, hostName?: string): Cluster | undefined {
  const used = clustersOf(world).filter(({ keyspace }) => keyspace.tables.get('Namespace')?.size);
  const knows = ({ keyspace }: Cluster): unknown => new Store(keyspace).find('Node', hostName ?? '');
  return used.findLast(knows) ?? used.at(-1);
}

export function storeOf(world: World, hostName?: string): Store {
  return new Store(etcdOf(world, hostName)?.keyspace ?? { revision: 0, tables: new Map() });
}

/** Changes nothing, so it can be asked from `world.observe`. */
export function hasQuorum(world: World, hostName?: string): boolean {
  const voters = votersOf(etcdOf(world, hostName) ?? { members: [] });
  const running = voters.flatMap((member) => processOf(world, member) ?? []);
  return running.some((own) => inTouch(own, voters, processOf).length >= majorityOf(voters));
}

const namesOf = (objects: ApiObject[]): string[] => objects.map(({ metadata }) => metadata.name).sort();

/** Nodes whose kubelet does not run at this moment, or says that it is not Ready. Changes nothing. */
export function nodesDown(world: World, hostName?: string): string[] {
  const runs = (node: ApiObject): boolean =>
    (hostOf(world, node)?.running('kubelet')?.readyAt ?? Infinity) <= Date.now();
  return namesOf(
    storeOf(world, hostName)
      .all('Node')
      .filter((node) => !runs(node) || !isReady(node)),
  );
}

export function nodesCordoned(world: World, hostName?: string): string[] {
  return namesOf(
    storeOf(world, hostName)
      .all('Node')
      .filter((node) => at(node, 'spec', 'unschedulable')),
  );
}

const isToken = (object: ApiObject): boolean => object.type === 'bootstrap.kubernetes.io/token';

/** Each as `id.secret`. */
export function joinTokens(world: World, hostName?: string): string[] {
  const tokens = storeOf(world, hostName).all('Secret').filter(isToken);
  return tokens.map((one) => `${decoded(one, 'token-id')}.${decoded(one, 'token-secret')}`);
}

/** What depends on the order of events, on chance or on the time. */
const INCIDENTAL: JsonObject = {
  metadata: { uid: null, resourceVersion: null, generation: null, creationTimestamp: null, ownerReferences: null },
  status: null,
};

function normalised(object: ApiObject): JsonObject {
  const ranges: JsonObject = object.kind === 'Node' ? { spec: { podCIDR: null, podCIDRs: null } } : {};
  const text = canonical(mergePatch(mergePatch(object, INCIDENTAL), ranges))
    .replace(/-----BEGIN [^-]*-----[^-]*-----END [^-]*-----|LS0tLS1CRUdJTi[\w+/=]*/g, 'PEM')
    .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+Z/g, 'TIME')
    .replace(/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, 'UUID')
    .replace(/(keelson\.io\/config-version\\*":\\*")\d+/g, '$1VERSION');
  const report = { ready: isReady(object), nodeInfo: at(object, 'status', 'nodeInfo', 'kubeletVersion') ?? '' };
  return { ...(JSON.parse(text) as JsonObject), ...(object.kind === 'Node' && { status: report }) };
}

/** Equal for two runs that reached the same cluster. Pods, leases and signing requests come and go, and are left out. */
export function dumpCluster(
  world: World,
  hostName?: string,
): { members: string[]; objects: Record<string, JsonObject> } {
  const store = storeOf(world, hostName);
  const controllers = new Controllers(world, store);
  for (const table of ['Node', 'ConfigMap']) controllers.catchUp(table);
  const objects = store.kinds
    .filter(({ table }) => !['Pod', 'Lease', 'CertificateSigningRequest'].includes(table))
    .flatMap(({ table }) => store.all(table))
    .map((one): [string, JsonObject] => [
      [one.kind, one.metadata.namespace, one.metadata.name].filter(Boolean).join('/'),
      normalised(controllers.shown(one)),
    ]);
  const members = (etcdOf(world, hostName)?.members ?? []).map(
    (one) =>
      `${one.name} ${one.peerURLs.join()} ${one.isLearner ? 'learner' : 'voter'} ${processOf(world, one)?.process.version ?? 'down'}`,
  );
  return { members: members.sort(), objects: Object.fromEntries(objects.sort(([a], [b]) => (a < b ? -1 : 1))) };
}
