import { expect, test } from 'vitest';
import type { LiveNode } from '../../cluster/facts.ts';
import { metadataChanges, metadataPatch } from '../../cluster/node-metadata.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { installed } from './facts.ts';
import { aHost, aSpec } from './specs.ts';

const [plain] = installed(aSpec()).cluster.nodes.slice(-1) as [LiveNode];
const gpu = { key: 'gpu', value: 'yes', effect: 'NoSchedule' };
const maintenance = { key: 'maintenance', effect: 'NoExecute' };

/** As the API server merges it. A Node is patched only if there is a change. */
function applied(host: HostSpec, node: LiveNode): LiveNode {
  if (metadataChanges(host, node).length === 0) return node;
  const { metadata, spec } = metadataPatch(host, node) as unknown as Record<'metadata' | 'spec', LiveNode>;
  const labels = Object.entries({ ...node.labels, ...metadata.labels }).filter(([, value]) => value !== null);
  return { ...node, labels: Object.fromEntries(labels), annotations: metadata.annotations, taints: spec.taints };
}

test("labels and taints come and go with the inventory, and other people's stay", () => {
  const node = { ...plain, labels: { team: 'a' }, taints: [maintenance] };
  const host = aHost('node5', { settings: { labels: { zone: 'b' }, taints: ['gpu=yes:NoSchedule'] } });
  const marked = applied(host, node);
  expect([marked.labels, marked.taints]).toEqual([{ team: 'a', zone: 'b' }, [maintenance, gpu]]);
  expect(metadataChanges(host, marked)).toEqual([]);
  expect(applied(aHost('node5'), marked)).toEqual(node);
});

test('a taint that the node registered with can be dropped later', () => {
  const host = aHost('node5', { settings: { taints: ['gpu=yes:NoSchedule'] } });
  const joined = applied(host, { ...plain, annotations: {}, taints: [gpu] });
  expect(applied(aHost('node5'), joined).taints).toEqual([]);
});
