/** Reads, applies and deletes objects of any kind, many to a call. */
import type { ObjectRef } from '../../cluster/addons/addon.ts';
import { distinct, find, groupOf, label, refOf, stub, WEBHOOKS, type NamedRef } from '../../cluster/addons/objects.ts';
import { listAt } from '../../cluster/addons/patch.ts';
import { hasFailed } from '../../cluster/addons/readiness.ts';
import { RECORD_LABEL, recordIn, recordObject, type AddonRecord } from '../../cluster/addons/record.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { at } from '../../cluster/settings.ts';
import { tail } from '../remote.ts';
import type { Kubectl, Site } from './site.ts';

const UNKNOWN_KIND = /no matches for kind|ensure CRDs are installed|doesn't have a resource type/;

/** kubectl's own log, and its complaints about an API service whose pods are down. */
const NOISE = /^([EWI]\d{4} |Warning: |$)/;

/** No retry mends these. */
const REJECTED =
  /is invalid|failed to create typed patch|strict decoding|ValidationError|\(BadRequest\)|denied the request|denied request/;

/** These hold no state, and much of each cannot be changed in place. */
const REPLACEABLE = ['Job', 'StorageClass', 'RoleBinding', 'ClusterRoleBinding', 'IngressClass', 'PriorityClass'];

/** Not a List, which kubectl would validate itself, slowly and against the schema of a whole object. */
function asStream(objects: JsonObject[]): string {
  return objects.map((object) => JSON.stringify(object)).join('\n');
}

function objectsIn(output: string): JsonObject[] {
  if (output.trim() === '') return [];
  const result = JSON.parse(output) as JsonObject;
  return String(result.kind).endsWith('List') && 'items' in result ? listAt(result, 'items') : [result];
}

function complaints(stderr: string): string[] {
  return stderr.split('\n').filter((line) => !NOISE.test(line));
}

/** A kind that the API does not serve has no objects. */
async function get(api: Kubectl, args: string[], stdin?: string): Promise<JsonObject[]> {
  const { code, stdout, stderr } = await api.attempt(['get', '--ignore-not-found', '--output=json', ...args], stdin);
  const lines = complaints(stderr);
  if (code !== 0 && (lines.length === 0 || !lines.every((line) => UNKNOWN_KIND.test(line)))) {
    throw new Error(`Could not read the objects of add-ons. ${tail(stderr, 5)}`);
  }
  return objectsIn(stdout);
}

export async function readLive(api: Kubectl, refs: ObjectRef[]): Promise<JsonObject[]> {
  const named = distinct(refs.filter((ref): ref is NamedRef => ref.name !== undefined));
  const kinds = refs.filter(({ name }) => name === undefined);
  const found = await Promise.all([
    named.length === 0 ? [] : get(api, ['--filename=-'], asStream(named.map(stub))),
    ...kinds.map((ref) => {
      const resource = `${ref.kind}.${ref.apiVersion.replace(/.*\//, '')}.${groupOf(ref)}`;
      return get(api, [resource, ref.namespace === undefined ? '--all-namespaces' : `--namespace=${ref.namespace}`]);
    }),
  ]);
  return found.flat();
}

export function readSelected(
  api: Kubectl,
  resource: string,
  namespace: string,
  selector: string,
): Promise<JsonObject[]> {
  return get(api, [resource, `--namespace=${namespace}`, `--selector=${selector}`]);
}

/** In the `foreground`, a workload stays until its pods are gone. */
export async function deleteObjects(
  api: Kubectl,
  refs: NamedRef[],
  cascade: 'background' | 'foreground' = 'background',
): Promise<void> {
  if (refs.length === 0) return;
  const args = ['delete', '--ignore-not-found', '--wait=false', `--cascade=${cascade}`, '--filename=-'];
  await api.run(`delete ${refs.slice(0, 3).map(label).join(', ')}`, args, asStream(refs.map(stub)));
}

function isStuck({ kind, name }: NamedRef, stderr: string): boolean {
  const about = new RegExp(`\\b${kind}(\\.[\\w.]+)? "${name.replace(/\W/g, '\\$&')}" is invalid.*(\\n\\* .*)*`);
  const fixed = /immutable|cannot change roleRef|updates to \w+ are forbidden|may not be changed/;
  const [complaint = ''] = about.exec(stderr) ?? [];
  // One that is wrong in another way too would be deleted, and then not made again.
  return REPLACEABLE.includes(kind) && fixed.test(complaint) && !/: (Required|Unsupported) value/.test(complaint);
}

/** One manager for what add-ons own, so that an object can pass from one to another and leave no fields behind. */
const OWNER = 'keelson-addons';

/** For fields on objects that several add-ons may share. */
export function managerOf(addon: string): string {
  return `keelson-addon-${addon}`;
}

export async function applyObjects(api: Kubectl, addon: string, objects: JsonObject[], manager = OWNER): Promise<void> {
  if (objects.length === 0) return;
  const args = ['apply', '--server-side', '--force-conflicts', '--validate=strict', `--field-manager=${manager}`];
  const { code, stderr } = await api.attempt([...args, '--filename=-'], asStream(objects));
  if (code === 0) return;
  const lines = complaints(stderr);
  const stuck = objects.map(refOf).filter((ref) => isStuck(ref, stderr));
  const message = `The API did not take the objects of ${addon}.\n${tail(lines.join('\n'), 8)}`;
  if (stuck.length > 0) {
    await deleteObjects(api, stuck);
    throw new Error(message);
  }
  if (!REJECTED.test(stderr)) throw new Error(message);
  const remedy = /immutable/.test(stderr)
    ? 'Delete that object, which stops its pods, and resume.'
    : 'Cancel, and correct the inventory.';
  throw new NeedsPerson(`${message}\n${remedy}`);
}

/** It keeps trying, since a kind or a webhook that has just come takes some seconds to be served. */
export function put({ api, until }: Site, addon: string, objects: JsonObject[], manager?: string): Promise<void> {
  return until(`the API to take the objects of ${addon}`, () => applyObjects(api, addon, objects, manager));
}

export async function existing(api: Kubectl, objects: JsonObject[]): Promise<JsonObject[]> {
  const live = await readLive(api, objects.map(refOf));
  return objects.filter((object) => find(live, refOf(object)));
}

export function isWebhook({ kind }: JsonObject): boolean {
  return WEBHOOKS.includes(String(kind));
}

export async function readRecords(api: Kubectl): Promise<AddonRecord[]> {
  const path = `/api/v1/namespaces/kube-system/secrets?labelSelector=${RECORD_LABEL}`;
  return objectsIn(await api.run('read the records of add-ons', ['get', '--raw', path])).map(recordIn);
}

export function writeRecord(api: Kubectl, record: AddonRecord): Promise<void> {
  return applyObjects(api, record.name, [recordObject(record)]);
}

/** What Kubernetes puts into every namespace, or clears away by itself. */
function isIncidental(object: JsonObject): boolean {
  const [kind, owners] = [String(object.kind), listAt(object, 'metadata', 'ownerReferences')];
  if (['ServiceAccount default', 'ConfigMap kube-root-ca.crt'].includes(`${kind} ${refOf(object).name}`)) return true;
  if (!['Pod', 'ReplicaSet', 'Job', 'ControllerRevision', 'EndpointSlice'].includes(kind)) return false;
  // An owner of these kinds is in the namespace too, and counts for itself if it is still there.
  const local = /^(Deployment|ReplicaSet|DaemonSet|StatefulSet|Job|CronJob|Service)$/;
  return (
    owners.some((owner) => local.test(String(owner.kind))) || at(object, 'metadata', 'deletionTimestamp') !== undefined
  );
}

/** When in doubt, as while an API service is down, it is not. */
export async function isEmpty(api: Kubectl, namespace: string): Promise<boolean> {
  const served = await api.attempt(['api-resources', '--namespaced', '--verbs=list,delete', '--output=name']);
  if (served.code !== 0) return false;
  const resources = served.stdout
    .split('\n')
    .filter(
      (name) => name !== '' && !/^(events(\.events\.k8s\.io)?|leases\.coordination\.k8s\.io|endpoints)$/.test(name),
    );
  return (await get(api, [resources.join(','), `--namespace=${namespace}`])).every(isIncidental);
}

export async function deleteFailedJobs({ api }: Site, objects: JsonObject[]): Promise<boolean> {
  const failed = (await readLive(api, objects.filter(({ kind }) => kind === 'Job').map(refOf))).filter(hasFailed);
  await deleteObjects(api, failed.map(refOf));
  return failed.length > 0;
}
