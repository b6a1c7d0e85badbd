import type { JsonObject } from '../json.ts';
import { at } from '../settings.ts';
import { CRD } from './objects.ts';
import { listAt } from './patch.ts';

export const AWAITED = ['Deployment', 'DaemonSet', 'StatefulSet', 'Job', 'APIService'];

function lacks(object: JsonObject, type: string): string | undefined {
  const condition = listAt(object, 'status', 'conditions').find((one) => one.type === type);
  return condition?.status === 'True'
    ? undefined
    : `it is not ${type.toLowerCase()}. ${String(condition?.message ?? '')}`.trim();
}

export function hasFailed(object: JsonObject): boolean {
  return object.kind === 'Job' && lacks(object, 'Failed') === undefined;
}

/** Why an object is not ready yet, if it is not. `silentNodes` are down, and their pods are not waited for. */
export function unreadiness(object: JsonObject, silentNodes = 0): string | undefined {
  if (at(object, 'metadata', 'deletionTimestamp') !== undefined) return 'it is being deleted.';
  if (object.kind === 'Namespace') return undefined;
  if (object.kind === CRD) return lacks(object, 'Established');
  if (object.kind === 'APIService') return lacks(object, 'Available');
  if (object.kind === 'Job') return at(object, 'spec', 'suspend') === true ? undefined : lacks(object, 'Complete');

  const count = (field: string): number => Number(at(object, 'status', field) ?? 0);
  if (count('observedGeneration') < Number(at(object, 'metadata', 'generation'))) {
    return 'its controller has not seen the change.';
  }
  const strategy = at(object, 'spec', 'updateStrategy');
  const rolls =
    at(object, 'spec', 'paused') !== true &&
    at(strategy, 'type') !== 'OnDelete' &&
    !at(strategy, 'rollingUpdate', 'partition');
  const everywhere = object.kind === 'DaemonSet';
  const wanted = everywhere ? count('desiredNumberScheduled') - silentNodes : Number(at(object, 'spec', 'replicas'));
  const updated = count(everywhere ? 'updatedNumberScheduled' : 'updatedReplicas');
  const available = count(everywhere ? 'numberAvailable' : 'availableReplicas');
  // A node that is down uses up a DaemonSet's allowance, and its rollout then stalls through no fault of its own.
  if (rolls && updated < wanted && !(everywhere && silentNodes > 0)) return `${updated} of its ${wanted} pods are new.`;
  if (available < wanted) return `${available} of its ${wanted} pods are ready.`;
  return object.kind === 'Deployment' && rolls && count('replicas') > updated
    ? 'an old pod still stands in for a new one.'
    : undefined;
}

/** What keeps a pod from running, in its own words. */
export function complaintOf(pod: JsonObject): string | undefined {
  const waiting = ['initContainerStatuses', 'containerStatuses']
    .flatMap((list) => listAt(pod, 'status', list))
    .map((status) => at(status, 'state', 'waiting'));
  const failed = listAt(pod, 'status', 'conditions').filter(({ status }) => status === 'False');
  const cause = [...waiting, ...failed].find((one) => at(one, 'message'));
  return cause === undefined
    ? undefined
    : `Pod ${String(at(pod, 'metadata', 'name'))}: ${String(at(cause, 'message'))}`;
}
