import type { History } from '../../cluster/report.ts';
import { elapsed, oneLine, table, toMinute } from './text.ts';

export function historyLines({ operations }: History): string[] {
  if (operations.length === 0) return ['The hosts that answer know of no operation.'];
  const rows = operations.map(({ started, ended, operation, outcome, approvedBy, planHash }) =>
    [
      toMinute(started),
      elapsed(Date.parse(ended) - Date.parse(started)),
      operation,
      outcome,
      planHash,
      approvedBy.join(', '),
    ].map(oneLine),
  );
  return table([['STARTED', 'TOOK', 'OPERATION', 'OUTCOME', 'PLAN', 'APPROVED BY'], ...rows]);
}
