/** What holds for Kubernetes objects of any kind: who they are, their order, and what of them is Keelson's. */
import { isObject, type Json, type JsonObject } from '../json.ts';
import { at } from '../settings.ts';
import type { ObjectRef } from './addon.ts';
import { patched } from './patch.ts';

export type NamedRef = ObjectRef & { name: string };

export const CRD = 'CustomResourceDefinition';
export const WEBHOOKS = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];
const WORKLOADS = ['DaemonSet', 'Deployment', 'StatefulSet', 'ReplicaSet', 'Job', 'CronJob', 'Pod'];
const CLUSTER_WIDE =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|CSIDriver|ClusterRole(Binding)?|(Storage|Ingress|Priority|Runtime|Gateway)Class|(Validating|Mutating)(WebhookConfiguration|AdmissionPolicy(Binding)?))$/;

export function refOf(object: JsonObject): NamedRef {
  const namespace = at(object, 'metadata', 'namespace');
  return {
    apiVersion: String(object.apiVersion),
    kind: String(object.kind),
    name: String(at(object, 'metadata', 'name')),
    ...(typeof namespace === 'string' && namespace !== '' && { namespace }),
  };
}

export function stub({ apiVersion, kind, name, namespace }: NamedRef): JsonObject {
  return { apiVersion, kind, metadata: { name, ...(namespace !== undefined && { namespace }) } };
}

export function label({ kind, name, namespace }: NamedRef): string {
  return `${kind} ${namespace === undefined ? '' : `${namespace}/`}${name}`;
}

export function groupOf({ apiVersion }: ObjectRef): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

/** The API ignores a namespace on a kind that has none, and only the live object tells which kinds those are. */
export function names(ref: ObjectRef, live: JsonObject): boolean {
  if (ref.kind !== live.kind) return false;
  const found = refOf(live);
  if (groupOf(ref) !== groupOf(found) || (ref.name ?? found.name) !== found.name) return false;
  const namespace = ref.namespace ?? (ref.name === undefined ? found.namespace : 'default');
  return found.namespace === undefined || found.namespace === namespace;
}

export function find(objects: JsonObject[], ref: ObjectRef): JsonObject | undefined {
  return objects.find((one) => names(ref, one));
}

export function distinct(refs: NamedRef[]): NamedRef[] {
  return [...new Map(refs.map((ref) => [`${groupOf(ref)} ${label(ref)}`, ref])).values()];
}

/** Deleting one of these deletes people's data, or takes the addresses from under their pods. */
export function isPrecious({ kind }: ObjectRef): boolean {
  return [CRD, 'PersistentVolume', 'PersistentVolumeClaim', 'IPPool'].includes(kind);
}

/** Whether a CRD defines its kind, so that a controller may have a finalizer on it. */
export function isCustom(ref: ObjectRef): boolean {
  const group = groupOf(ref);
  return group.includes('.') && !/^((\w+\.)?(authorization|apiserver)|[a-z]+)\.k8s\.io$/.test(group);
}

/** Gives a namespace to those that need one and name none, as `kubectl --namespace` does. */
export function inNamespace(objects: JsonObject[], namespace: string): JsonObject[] {
  const global = objects.filter((one) => one.kind === CRD && at(one, 'spec', 'scope') === 'Cluster');
  const kinds = global.map((one) => at(one, 'spec', 'names', 'kind'));
  return objects.map((object) =>
    CLUSTER_WIDE.test(String(object.kind)) || kinds.includes(object.kind)
      ? patched(object, { metadata: { namespace: null } })
      : patched(object, { metadata: { namespace: refOf(object).namespace ?? namespace } }),
  );
}

export function isFoundation({ kind }: JsonObject): boolean {
  return kind === 'Namespace' || kind === CRD;
}

/** Pods find their settings in place, and nothing routes to a pod before it is there. */
export function inOrder(objects: JsonObject[]): JsonObject[] {
  const rank = (object: JsonObject): number => {
    const kind = String(object.kind);
    if (isFoundation(object)) return 0;
    if (WORKLOADS.includes(kind)) return 2;
    return kind === 'APIService' || WEBHOOKS.includes(kind) ? 3 : 1;
  };
  return objects.toSorted((a, b) => rank(a) - rank(b));
}

/** Without what the server and its controllers fill in, which Keelson would otherwise own and keep putting back. */
export function applicable(object: JsonObject): JsonObject {
  const { stringData } = object;
  // Server-side apply tracks no owner for `data` that came as `stringData`, and so never removes it.
  const encoded =
    object.kind === 'Secret' && isObject(stringData)
      ? Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')] as const)
      : undefined;
  const plain = patched(object, {
    status: null,
    metadata: { creationTimestamp: null, resourceVersion: null, uid: null, managedFields: null },
    ...(encoded && { stringData: null, data: Object.fromEntries(encoded) }),
    ...(object.aggregationRule !== undefined && { rules: null }),
  });
  return JSON.parse(JSON.stringify(plain)) as JsonObject;
}

function nameOf(item: Json): Json | undefined {
  return isObject(item) ? item.name : undefined;
}

/** An empty value in a manifest mostly holds the place of one that a controller writes. */
function isPlaceholder(value: Json): boolean {
  return value === null || value === '' || (typeof value === 'object' && Object.keys(value).length === 0);
}

function projectValue(live: Json, asked: Json | undefined): Json {
  if (isObject(live) && isObject(asked)) return project(live, asked);
  if (!Array.isArray(live) || !Array.isArray(asked)) return live;
  const wanted = asked.map(nameOf);
  if (wanted.includes(undefined) || new Set(wanted).size < asked.length) {
    return live.map((item, index) => projectValue(item, asked[index]));
  }
  return asked.flatMap((item) =>
    live.filter((one) => nameOf(one) === nameOf(item)).map((one) => projectValue(one, item)),
  );
}

/** The live values of the fields that were asked for. Defaults, and what others have added, are left out. */
export function project(live: JsonObject, asked: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(asked).flatMap(([key, value]) => {
      const found = at(live, key);
      return found === undefined || isPlaceholder(value) ? [] : [[key, projectValue(found, value)]];
    }),
  );
}
