/** What finished workflows found out about each cluster. It is read from the server, so a restart forgets nothing. */
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { decodeFromPayloadsAtIndex } from '@temporalio/common/lib/internal-non-workflow/index.js';
import { matters, type CertificateReport } from '../../cluster/certificates/expiry.ts';
import type { ClusterReport, LastBackup } from '../../cluster/report.ts';
import { clusterIn } from '../../workflows/display/summaries.ts';

const TYPES = ['inspectCluster', 'reportDrift', 'inspectCertificates', 'backupCluster', 'resetCluster'];
const LOOK_BACK_MS = 30 * 86_400_000;
/** The server's list lags behind the truth. */
const OVERLAP_MS = 5 * 60_000;
const MOST_RUNS = 500;

/** Times are in milliseconds. */
export interface ClusterFacts {
  inspected?: number;
  drift?: number;
  expires?: number;
  backedUp?: number;
}

type Result = Partial<ClusterReport & CertificateReport & { backup: LastBackup; obstacles: string[] }>;

export function factsIn(result: Result, closed: number): ClusterFacts {
  const { drift, obstacles = [], nearestExpiry, lastBackup, backup, certificates } = result;
  // A look that was kept from the cluster finds no drift either.
  const compared = drift !== undefined && (drift.length > 0 || obstacles.length === 0);
  const expiries = [nearestExpiry ?? [], certificates?.filter(matters) ?? []].flat();
  const taken = (backup ?? lastBackup)?.takenAt;
  return {
    ...(compared && { drift: drift.length, inspected: closed }),
    ...(expiries.length > 0 && { expires: Math.min(...expiries.map(({ expires }) => Date.parse(expires))) }),
    ...(taken && { backedUp: Date.parse(taken) }),
  };
}

export class Clusters {
  readonly facts = new Map<string, ClusterFacts>();
  /** When each run that was read ended. */
  readonly #read = new Map<string, number>();
  #since = Date.now() - LOOK_BACK_MS;

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  async refresh(): Promise<void> {
    const query = [
      `TaskQueue = '${this.taskQueue}' AND ExecutionStatus = 'Completed'`,
      `WorkflowType IN (${TYPES.map((type) => `'${type}'`).join(', ')})`,
      `CloseTime > '${new Date(this.#since).toISOString()}'`,
    ].join(' AND ');
    const runs: WorkflowExecutionInfo[] = [];
    for await (const run of this.client.workflow.list({ query })) {
      if (!this.#read.has(run.runId) && runs.push(run) >= MOST_RUNS) break;
    }
    for (const run of runs.sort((a, b) => Number(a.closeTime) - Number(b.closeTime))) {
      await this.#learnFrom(run);
      this.#read.set(run.runId, Number(run.closeTime));
    }
    this.#since = Math.max(this.#since, Number(runs.at(-1)?.closeTime ?? 0) - OVERLAP_MS);
    for (const [runId, closed] of this.#read) if (closed < this.#since) this.#read.delete(runId);
  }

  async #learnFrom({ workflowId, runId, type, closeTime }: WorkflowExecutionInfo): Promise<void> {
    const { events } = await this.client.workflow.getHandle(workflowId, runId).fetchHistory();
    const converter = this.client.options.loadedDataConverter;
    const [input, result] = await Promise.all(
      [
        events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads,
        events?.at(-1)?.workflowExecutionCompletedEventAttributes?.result?.payloads,
        // One whose key has been retired tells nothing, and must not hide the others.
      ].map((payloads) => decodeFromPayloadsAtIndex<Result | undefined>(converter, 0, payloads).catch(() => undefined)),
    );
    const cluster = clusterIn(input);
    if (cluster === undefined || !result) return;
    const whole = !(input as { limit?: unknown }).limit;
    if (type === 'resetCluster' && whole) this.facts.delete(cluster);
    const facts = whole || type === 'backupCluster' ? factsIn(result, Number(closeTime)) : {};
    if (Object.keys(facts).length > 0) this.facts.set(cluster, { ...this.facts.get(cluster), ...facts });
  }
}
