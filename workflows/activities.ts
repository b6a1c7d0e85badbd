import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

/**
 * An activity sets its own deadlines, and a missed heartbeat is what tells that its worker has died. Transient failures
 * are retried for about a minute, and then a person is asked.
 */
export const activities = proxyActivities<Activities>({
  startToCloseTimeout: '24h',
  heartbeatTimeout: '10s',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry: { initialInterval: '1s', maximumInterval: '15s', maximumAttempts: 8 },
});

/** For work whose failure changes nothing, and which must not hold up the end of an operation. */
export const briefly = proxyActivities<Activities>({
  startToCloseTimeout: '10m',
  heartbeatTimeout: '10s',
  retry: { initialInterval: '1s', maximumAttempts: 3 },
});
