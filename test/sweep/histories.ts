/** Adds a recording's histories to those that `npm test` replays. */
import { existsSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { Client } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import type { Recording } from './studio.ts';

/** Both name the machine that ran it. */
const BLANKED = ['stackTrace', 'identity'];

/** One for each workflow type in it. None replaces another. Gives the names of the files. */
export async function keepHistories(client: Client, { name, scenario, handle, steps }: Recording): Promise<string[]> {
  const runs = new Map(steps.map(({ info }) => [info.workflowType, info.workflowExecution!]));
  runs.set(scenario.workflow, await handle.describe());
  const files = [];
  for (const [type, { workflowId, runId }] of runs) {
    const history = JSON.parse(historyToJSON(await client.workflow.getHandle(workflowId, runId).fetchHistory()));
    const stem = `simulated-${name}${type === scenario.workflow ? '' : `-${type}`}`;
    const url = (file: string): URL => new URL(`../histories/${file}`, import.meta.url);
    let file = `${stem}.json.gz`;
    for (let number = 2; existsSync(url(file)); number++) file = `${stem}-${number}.json.gz`;
    writeFileSync(url(file), gzipSync(JSON.stringify(history, (key, value) => (BLANKED.includes(key) ? '' : value))));
    files.push(file);
  }
  return files;
}
