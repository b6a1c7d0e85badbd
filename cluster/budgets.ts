import type { DisruptionBudget, LivePod } from './facts.ts';

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** In policy/v1 a budget without a selector covers nothing, and one with an empty selector covers its namespace. */
export function covers(budget: DisruptionBudget, pod: LivePod): boolean {
  if (budget.selector === undefined || budget.namespace !== pod.namespace) return false;
  const { matchLabels = {}, matchExpressions = [] } = budget.selector as Selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => pod.labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = Object.hasOwn(pod.labels, key) ? pod.labels[key] : undefined;
      const found = value !== undefined && (operator.endsWith('In') ? values.includes(value) : true);
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}

/** True when even a workload in full health has no pod to spare. */
export function neverAllowsEviction(budget: DisruptionBudget): boolean {
  return budget.expectedPods > 0 && budget.desiredHealthy >= budget.expectedPods;
}

/** Why each pod that a drain should have moved is still there. */
export function describeBlockers(pods: LivePod[], budgets: DisruptionBudget[]): string[] {
  return pods
    .filter((pod) => pod.evictable)
    .map((pod) => {
      const names = budgets
        .filter((budget) => covers(budget, pod))
        .map(({ namespace, name }) => `${namespace}/${name}`);
      const held = names.length > 0 ? `is held by disruption budget ${names.join(' and ')}` : 'was not evicted';
      return `pod ${pod.namespace}/${pod.name} ${pod.terminating ? 'has not finished terminating' : held}`;
    });
}
