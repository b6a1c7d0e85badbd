import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { beforeAll, expect, test } from 'vitest';
import { bundlePath } from '../../workers/bundle.ts';
import { sinks } from '../../workers/monitoring/metrics.ts';
import * as workflows from '../../workflows/index.ts';

interface Event {
  eventType: string;
  workflowExecutionStartedEventAttributes?: { workflowType: { name: string }; workflowId: string };
  activityTaskScheduledEventAttributes?: { activityType: { name: string } };
}

const FOLDER = new URL('../histories/', import.meta.url);
const names = readdirSync(FOLDER).filter((name) => name.endsWith('.json.gz'));

function eventsIn(name: string): Event[] {
  return JSON.parse(gunzipSync(readFileSync(new URL(name, FOLDER))).toString()).events;
}

/** As a new worker finds an operation in flight: its history ends with a task that is yet to be answered. */
function inFlight(events: Event[]): Event[][] {
  const ends = events.flatMap(({ eventType }, index) =>
    /WORKFLOW_?TASK_?STARTED/i.test(eventType) ? [index + 1] : [],
  );
  return [0.1, 0.5, 0.9].map((share) => events.slice(0, ends[Math.floor(ends.length * share)]));
}

async function replayErrors(histories: Event[][]): Promise<(Error | undefined)[]> {
  // Children's ids are made from their parent's.
  const workflowId = histories[0]![0]!.workflowExecutionStartedEventAttributes!.workflowId;
  const runs = histories.map((events) => ({ workflowId, history: { events } }));
  const errors = [];
  for await (const { error } of Worker.runReplayHistories(
    { workflowBundle: { codePath: bundlePath() }, sinks },
    runs,
  )) {
    errors.push(error);
  }
  return errors;
}

beforeAll(() => void Runtime.install({ logger: new DefaultLogger('ERROR') }));

test('each workflow type has a history', () => {
  const kept = names.map((name) => eventsIn(name)[0]?.workflowExecutionStartedEventAttributes?.workflowType.name);
  const lacking = Object.keys(workflows).filter((type) => !kept.includes(type));
  expect(lacking, 'Add one with `npm run test:sweep -- --keep SCENARIO`').toEqual([]);
});

test.each(names)('%s replays, whole and in flight', async (name) => {
  const events = eventsIn(name);
  const histories = [events, ...inFlight(events)];
  expect(await replayErrors(histories)).toEqual(histories.map(() => undefined));
});

test('a history that the runbooks could not have made does not replay', async () => {
  const events = eventsIn(names[0]!);
  const scheduled = events.findLast((event) => event.activityTaskScheduledEventAttributes);
  scheduled!.activityTaskScheduledEventAttributes!.activityType.name = 'somethingElse';
  expect(await replayErrors([events])).toMatchObject([{ name: 'DeterminismViolationError' }]);
});
