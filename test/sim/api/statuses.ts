/** What workloads and disruption budgets report of their pods. */
import { same, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { isReady, isSelected, type ApiObject } from './objects.ts';
import { isCurrent, isLeaving, suits } from './pods.ts';
import type { Store } from './store.ts';

export const REPLICATED = ['Deployment', 'StatefulSet'];

export function podsOf(store: Store, workload: ApiObject): ApiObject[] {
  return store.podsOf(workload).filter((pod) => !isLeaving(pod));
}

/** Counts of zero are left out, as the API leaves them out. */
function report(store: Store, object: ApiObject, counts: Record<string, number>, always: JsonObject = {}): void {
  const given = Object.entries(counts).filter(([, count]) => count > 0);
  const status = { observedGeneration: object.metadata.generation ?? 0, ...Object.fromEntries(given), ...always };
  if (!same(object.status, status)) store.save(object.kind, { ...object, status });
}

export function reportWorkload(store: Store, workload: ApiObject): void {
  const pods = podsOf(store, workload);
  const [ready, updated] = [pods.filter(isReady).length, pods.filter((pod) => isCurrent(pod, workload)).length];
  if (workload.kind !== 'DaemonSet') {
    const counts = { replicas: pods.length, updatedReplicas: updated, readyReplicas: ready, availableReplicas: ready };
    return report(store, workload, counts);
  }
  const wanted = store.all('Node').filter((node) => suits(at(workload, 'spec', 'template', 'spec'), node)).length;
  const always = { desiredNumberScheduled: wanted, numberReady: ready };
  report(store, workload, { updatedNumberScheduled: updated, numberAvailable: ready }, always);
}

export function covers(budget: ApiObject, pod: ApiObject): boolean {
  const selector = at(budget, 'spec', 'selector');
  return (
    budget.metadata.namespace === pod.metadata.namespace && !!selector && isSelected(selector, pod.metadata.labels)
  );
}

export function reportBudget(store: Store, budget: ApiObject): void {
  const pods = store.all('Pod').filter((pod) => covers(budget, pod) && !isLeaving(pod));
  const count = (field: string): number | undefined => {
    const value = at(budget, 'spec', field) as string | number | undefined;
    return typeof value === 'string' ? Math.ceil((parseInt(value, 10) * pods.length) / 100) : value;
  };
  const desiredHealthy = count('minAvailable') ?? Math.max(0, pods.length - (count('maxUnavailable') ?? 0));
  const currentHealthy = pods.filter(isReady).length;
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  report(store, budget, {}, { expectedPods: pods.length, desiredHealthy, currentHealthy, disruptionsAllowed });
}
