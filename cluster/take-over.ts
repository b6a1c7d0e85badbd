/** On an adopted cluster, what others installed beside Kubernetes stays theirs until the inventory hands it over. */
import type { Findings } from './planner/findings.ts';
import type { ClusterSpec } from './spec.ts';

/** What can be handed over, beside the add-ons and the tools. */
export const OTHER_PARTS = ['coredns', 'renewal'] as const;

export function isWithheld({ adopted, takeOver = [] }: ClusterSpec, name: string): boolean {
  return adopted !== undefined && !takeOver.includes(name) && !takeOver.includes('all');
}

export function reportWithheld(names: string[], findings: Findings): void {
  if (names.length === 0) return;
  findings.warn(
    `These stay as they were found, and their variables have no effect: ${[...new Set(names)].join(', ')}.`,
    'To have Keelson manage one, add its name to `keelson_take_over`.',
  );
}
