import { CRD, find, label, refOf } from '../../cluster/addons/objects.ts';
import { listAt } from '../../cluster/addons/patch.ts';
import { AWAITED, complaintOf, unreadiness } from '../../cluster/addons/readiness.ts';
import { isObject, type JsonObject } from '../../cluster/json.ts';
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

async function waitFor({ api, until }: Site, what: string, objects: JsonObject[]): Promise<void> {
  if (objects.length === 0) return;
  const refs = objects.map(refOf);
  await until(what, async () => {
    const live = await readLive(api, refs);
    const silent = refs.some(({ kind }) => kind === 'DaemonSet') ? await silentNodes(api) : 0;
    for (const ref of refs) {
      const found = find(live, ref);
      // A Job may delete itself when it is done.
      if (!found && ref.kind !== 'Job') notYet(`${label(ref)} is gone.`);
      const reason = found && unreadiness(found, silent);
      if (reason) notYet(`${label(refOf(found))}: ${reason} ${await causeOf(api, found)}`.trim());
    }
  });
}

export function waitForDefinitions(site: Site, addon: string, objects: JsonObject[]): Promise<void> {
  return waitFor(
    site,
    `the CRDs of ${addon}`,
    objects.filter(({ kind }) => kind === CRD),
  );
}

export function waitForPods(site: Site, addon: string, objects: JsonObject[]): Promise<void> {
  return waitFor(
    site,
    `${addon} to be ready`,
    objects.filter(({ kind }) => AWAITED.includes(String(kind))),
  );
}
