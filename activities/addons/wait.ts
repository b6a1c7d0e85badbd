import { find, isCustom, label, refOf, type NamedRef } from '../../cluster/addons/objects.ts';
import { listAt } from '../../cluster/addons/patch.ts';
import { AWAITED, complaintOf, hasFailed, unreadiness } from '../../cluster/addons/readiness.ts';
import { isObject, type Json, type JsonObject } from '../../cluster/json.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { at } from '../../cluster/settings.ts';
import { notYet } from '../session.ts';
import { readLive, readSelected } from './objects.ts';
import type { Kubectl, Site } from './site.ts';

async function silentNodes(api: Kubectl): Promise<number> {
  const statuses = '--output=jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}';
  return (await api.run('read the nodes', ['get', 'nodes', statuses])).split(' ').filter((one) => one === 'Unknown')
    .length;
}

async function causeOf(api: Kubectl, workload: JsonObject): Promise<string> {
  const labels = at(workload, 'spec', 'selector', 'matchLabels');
  if (!isObject(labels)) return '';
  const selector = Object.entries(labels).map(([key, value]) => `${key}=${String(value)}`);
  const pods = await readSelected(api, 'pods', refOf(workload).namespace ?? 'default', selector.join(','));
  const refused = listAt(workload, 'status', 'conditions').find(({ type }) => type === 'ReplicaFailure')?.message;
  return pods.map(complaintOf).find(Boolean) ?? String(refused ?? '');
}

/** Throws, as a check in `until` does, unless all are ready. */
export async function checkReady(api: Kubectl, objects: JsonObject[]): Promise<void> {
  const refs = objects.map(refOf);
  const live = await readLive(api, refs);
  const failed = live.find(hasFailed);
  if (failed) throw new NeedsPerson(`${label(refOf(failed))} failed. Read its logs. Resuming runs it again.`);
  const silent = refs.some(({ kind }) => kind === 'DaemonSet') ? await silentNodes(api) : 0;
  for (const ref of refs) {
    const found = find(live, ref);
    // A Job may delete itself when it is done.
    if (!found && ref.kind !== 'Job') notYet(`${label(ref)} is gone.`);
    const reason = found && unreadiness(found, silent);
    if (reason) notYet(`${label(refOf(found))}: ${reason} ${await causeOf(api, found)}`.trim());
  }
}

export function waitForPods({ api, until }: Site, addon: string, objects: JsonObject[]): Promise<void> {
  const awaited = objects.filter((one) => AWAITED.includes(String(one.kind)) && !isCustom(refOf(one)));
  return until(`${addon} to be ready`, () => checkReady(api, awaited));
}

export function waitUntilGone({ api, until }: Site, addon: string, refs: NamedRef[]): Promise<void> {
  return until(`the objects of ${addon} to go`, async () => {
    const [left] = await readLive(api, refs);
    if (left) notYet(`${label(refOf(left))} is held by ${String(at(left, 'metadata', 'finalizers') ?? 'nothing')}.`);
  });
}

/** No pod starts while every node waits for what people install afterwards: their own network, or a cloud provider. */
export async function canRunPods(api: Kubectl, plugin: string): Promise<boolean> {
  const nodes = listAt(JSON.parse(await api.run('read the nodes', ['get', '--raw', '/api/v1/nodes'])) as Json, 'items');
  const lacksNetwork = ({ message }: JsonObject): boolean =>
    /NetworkPluginNotReady|NetworkReady=false/.test(String(message));
  const waits = (node: JsonObject): boolean =>
    (plugin === 'cni' && listAt(node, 'status', 'conditions').some(lacksNetwork)) ||
    listAt(node, 'spec', 'taints').some(({ key }) => String(key).endsWith('/uninitialized'));
  return nodes.length === 0 || !nodes.every(waits);
}
