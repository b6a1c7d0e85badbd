import { defaultPayloadConverter } from '@temporalio/common';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { aboutWorkflow, labelOf, stepSummary } from '../../workflows/display/summaries.ts';
import { installed } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, startStage, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

test('an upgrade shows its plan and progress, and each of its activities has a summary', async () => {
  const layout = { controlPlanes: 1, workers: 1 };
  const run = await stage.play({
    type: 'upgradeCluster',
    spec: aSpec({ ...layout, cluster: { versions: { kubernetes: '1.34.3' } } }),
    facts: installed(aSpec(layout)),
    on: { 'drainNode node2': failing('NeedsPerson', 'A budget | holds [it](http://x).', 1) },
  });
  await run.question();
  const { currentDetails } = await run.handle.query<{ currentDetails: string }>('__temporal_workflow_metadata');
  expect(currentDetails).toContain(
    '**Waiting for a person**\n\n> **drain node2**: A budget \\| holds \\[it\\](http://x).',
  );
  expect(currentDetails).toMatch(
    /\| node2\u2003\| drain\u2003\| waiting\u2003\|.*\n\| node1\u2003\| uncordon\u2003\| done/,
  );
  expect(currentDetails).toMatch(/### Plan \w+\n\nKubernetes 1\.33\.4 → 1\.34\.3\n\n\| Hosts/);

  await run.tell('resume');
  await run.result();
  const scheduled = (await run.handle.fetchHistory()).events!.filter((one) => one.activityTaskScheduledEventAttributes);
  const summaries = scheduled.map(({ userMetadata }) => defaultPayloadConverter.fromPayload(userMetadata!.summary!));
  expect(summaries).toEqual(
    expect.arrayContaining([
      'read the hosts and plan',
      'drain node2',
      'run kubeadm upgrade on node1',
      'move node2 to 1.34.3',
      'wait until node2 is Ready',
      'release the lease',
    ]),
  );
});

test.each([
  ['prepare the host', 'prepare node4'],
  ['put it back as it was', 'put node4 back as it was'],
  ['delete its Node', "delete node4's Node"],
  ['join the cluster', 'join node4 to the cluster'],
  [labelOf('somethingNew'), 'something new on node4'],
])('"%s" reads "%s"', (label, summary) => {
  expect(stepSummary(label, 'node4')).toBe(summary);
});

test('a summary fits the limit of the server, whatever the input', () => {
  const inventory = { git: 'https://ada:hunter2@git.test/ops.git', path: 'prod' };
  expect(aboutWorkflow('upgradeCluster', { inventory, to: '1.34.3', by: 'ada' }).staticSummary).toBe(
    'Upgrade https://git.test/ops.git//prod to 1.34.3 (ada)',
  );
  expect(aboutWorkflow('planCluster', null).staticSummary).toBe('Plan');
  const wide = aboutWorkflow('applyCluster', { inventory: '集'.repeat(500), by: '"'.repeat(500) });
  expect(Buffer.byteLength(JSON.stringify(wide.staticSummary))).toBeLessThan(220);
});
