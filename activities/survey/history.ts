/** The hosts' own logs of operations, which outlive any Temporal server. */
import { z } from 'zod';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson, type Problem } from '../../cluster/problem.ts';
import type { History, PastOperation } from '../../cluster/report.ts';
import { sh } from '../../cluster/shell.ts';
import { hideInProblem } from '../define.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, remote, type Attempt } from '../session.ts';

const MOST_ENTRIES = 1000;

const entry = z.object({
  operation: z.string(),
  workflowId: z.string(),
  planHash: z.string(),
  approvedBy: z.array(z.string()),
  outcome: z.string(),
  started: z.string(),
  ended: z.string(),
});

function parseLine(line: string): PastOperation | undefined {
  try {
    return entry.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** An operation is logged on each host that it held. A host that was replaced has lost its part, so all are merged. */
export function mergeLogs(logs: ReadonlyMap<string, string>): History {
  const operations = new Map<string, PastOperation>();
  const problems: Problem[] = [];
  for (const [host, log] of logs) {
    const entries = log
      .split('\n')
      .filter((line) => line.trim() !== '')
      .map(parseLine);
    for (const one of entries) if (one) operations.set(`${one.started} ${one.workflowId}`, one);
    if (entries.includes(undefined)) {
      problems.push({ severity: 'warning', host, message: `${KEELSON.log} has lines that do not parse.` });
    }
  }
  const sorted = [...operations.values()].sort((a, b) => a.started.localeCompare(b.started));
  return { operations: sorted.slice(-MOST_ENTRIES), problems };
}

export async function readHistory(attempt: Attempt, secrets: Secrets): Promise<History> {
  const hosts = await secrets.unseal((await secrets.inventory()).spec().spec.hosts);
  const script = sh`[[ ! -e ${KEELSON.log} ]] || tail -n ${MOST_ENTRIES} ${KEELSON.log}`;
  const logs = new Map<string, string>();
  const silent: Problem[] = [];
  await Promise.all(
    hosts.map((host) =>
      remote(attempt, host)
        .read('read its log of operations', script)
        .then(
          (log) => logs.set(host.name, log),
          (error: unknown) => silent.push(hideInProblem({ severity: 'warning', message: messageOf(error) }, secrets)),
        ),
    ),
  );
  if (logs.size === 0) throw new NeedsPerson(`No host answers.\n${silent[0]?.message}`);
  const { operations, problems } = mergeLogs(logs);
  return { operations, problems: [...silent, ...problems] };
}
