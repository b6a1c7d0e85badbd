/** Each job is run with the CLI, as a user would, and then the cluster is asked whether it was done. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { inventorySources, operationId } from '../../../cli/request.ts';
import { larger, NOTHING, payloadBytes, readHistories, type Histories, type Largest } from './histories.ts';
import { withRig, type CpuSeconds, type Rig } from './rig.ts';

const [FROM, TO] = ['1.33.4', '1.34.3'];
const CONTROL_PLANES = 3;
const FLEET = { shape: { controlPlanes: 1, workers: 2 }, parallel: 10 };
const QUERY_GAP_MS = 5000;

export interface Figures {
  job: string;
  size: number;
  unit: 'hosts' | 'clusters';
  seconds: number;
  cpu: CpuSeconds;
  /** Since the worker started, so an upgrade's includes its install's. */
  workerPeakBytes: number;
  histories: Histories;
  /** The workflow's `status` query, while the job runs. */
  query: { seconds: number[]; answer: Largest };
  /** The command, afterwards. */
  status: { command: string; seconds: number; lines: number };
}

type Show = (figures: Figures) => void;

async function timed<T>(action: () => Promise<T>): Promise<[result: T, seconds: number]> {
  const start = performance.now();
  return [await action(), (performance.now() - start) / 1000];
}

async function keepAsking(client: Client, workflowId: string, ended: AbortSignal): Promise<Figures['query']> {
  const query: Figures['query'] = { seconds: [], answer: NOTHING };
  const request = { namespace: 'default', execution: { workflowId }, query: { queryType: 'status' } };
  while (await sleep(QUERY_GAP_MS, true, { signal: ended }).catch(() => false)) {
    const run = await client.workflow
      .getHandle(workflowId)
      .describe()
      .catch(() => undefined);
    if (run?.status.name !== 'RUNNING') continue;
    // One that fails counts with the time that it took to fail.
    const [answer, seconds] = await timed(() => client.workflowService.queryWorkflow(request).catch(() => undefined));
    query.seconds.push(seconds);
    query.answer = larger(query.answer, { size: payloadBytes(answer), of: 'the status query' });
  }
  return query;
}

async function measure(
  rig: Rig,
  inventory: string,
  args: string[],
): Promise<Omit<Figures, 'job' | 'size' | 'unit' | 'status'>> {
  const workflowId = operationId(inventorySources({ inventory: [inventory] }));
  const [before, ended] = [rig.cpuSeconds(), new AbortController()];
  const asking = keepAsking(rig.client, workflowId, ended.signal);
  const [, seconds] = await timed(() => rig.keelson(...args, '--yes', '-i', inventory)).finally(() => ended.abort());
  const cpu = rig.cpuSeconds();
  for (const name of Object.keys(cpu) as (keyof CpuSeconds)[]) cpu[name] -= before[name];
  const faults = await rig.simulator({ ask: 'faults' });
  if (faults !== '') throw new Error(`The simulator failed:\n${faults}`);
  const histories = await readHistories(rig.client, workflowId);
  return { seconds, cpu, histories, query: await asking, workerPeakBytes: rig.workerPeakBytes() };
}

async function askStatus(rig: Rig, command: string, ...args: string[]): Promise<[text: string, Figures['status']]> {
  const [text, seconds] = await timed(() => rig.keelson(...command.split(' '), ...args));
  return [text, { command, seconds, lines: text.trimEnd().split('\n').length }];
}

export function installAndUpgrade(size: number, logs: string, show: Show): Promise<void> {
  return withRig(logs, async (rig) => {
    const shape = { controlPlanes: CONTROL_PLANES, workers: size - CONTROL_PLANES };
    const inventory = await rig.simulator({ ask: 'cluster', shape, folder: `${rig.folder}/cluster` });
    for (const [job, version] of Object.entries({ install: FROM, upgrade: TO })) {
      const wanted = ['-e', `kube_version=${version}`];
      const figures = await measure(rig, inventory, [job, ...wanted]);
      const [text, status] = await askStatus(rig, 'status', '-i', inventory, ...wanted);
      show({ job, size, unit: 'hosts', ...figures, status, workerPeakBytes: rig.workerPeakBytes() });
      if (![`${size} of ${size} Ready`, 'Drift: none.', `v${version}`].every((part) => text.includes(part)))
        throw new Error(`The ${job} has not done its work:\n${text}`);
    }
  });
}

export function upgradeFleet(size: number, logs: string, show: Show): Promise<void> {
  return withRig(logs, async (rig) => {
    const original = await rig.simulator({ ask: 'cluster', shape: FLEET.shape, folder: `${rig.folder}/cluster` });
    await rig.keelson('install', '--yes', '-i', original);
    const file = await rig.simulator({ ask: 'fleet', ...FLEET, size, folder: `${rig.folder}/fleet` });
    const figures = await measure(rig, file, ['fleet', 'upgrade', '--to', TO]);
    const [text, status] = await askStatus(rig, 'fleet status', file);
    show({
      job: 'upgrade a fleet of',
      size,
      unit: 'clusters',
      ...figures,
      status,
      workerPeakBytes: rig.workerPeakBytes(),
    });
    if (text.split('\n').filter((line) => line.includes(TO) && !line.includes(FROM)).length < size)
      throw new Error(`The fleet's upgrade has not done its work:\n${text}`);
  });
}
