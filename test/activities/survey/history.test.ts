import { expect, test } from 'vitest';
import { mergeLogs } from '../../../activities/survey/history.ts';
import { historyLines } from '../../../cli/terminal/history-view.ts';

const line = (day: number, operation: string, approvedBy: string[]) =>
  JSON.stringify({
    ...{ format: 1, operation, workflowId: 'prod', planHash: `hash${day}`, approvedBy, outcome: 'done' },
    ...{ started: `2026-01-0${day}T10:00:00.000Z`, ended: `2026-01-0${day}T10:04:07.000Z` },
  });

test("the hosts' logs become one list, whatever each has lost", () => {
  const [install, restore] = [line(1, 'applyCluster', ['ops']), line(2, 'restoreCluster', ['first', 'sec\nond'])];
  const history = mergeLogs(
    new Map([
      ['replaced', `${restore}\n`],
      ['worker', `${install}\r\n\n{"format":1,"opera\n${restore}\n`],
      ['blank', ''],
    ]),
  );
  expect(historyLines(history)).toEqual([
    'STARTED               TOOK  OPERATION       OUTCOME  PLAN   APPROVED BY',
    '2026-01-01 10:00 UTC  4:07  applyCluster    done     hash1  ops',
    '2026-01-02 10:00 UTC  4:07  restoreCluster  done     hash2  first, sec ond',
  ]);
  expect(history.problems).toMatchObject([{ severity: 'warning', host: 'worker' }]);
});
