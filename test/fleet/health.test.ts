import { expect, test } from 'vitest';
import { fleetLines } from '../../cli/terminal/fleet-view.ts';
import { textOf } from '../../cli/terminal/text.ts';
import { healthOf } from '../../cluster/fleet/health.ts';
import { condensed } from '../../cluster/fleet/plan.ts';
import { installed, UNREACHABLE } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';

const spec = aSpec();
const DNS = { name: 'coredns', wanted: 2, available: 2 };

test('each kind of trouble is named', () => {
  const facts = installed(spec);
  expect(healthOf(spec.hosts, facts, [DNS])).toMatchObject({ nodes: { ready: 5, all: 5 }, troubles: [] });
  facts.hosts.set('node5', UNREACHABLE);
  facts.cluster.nodes[3].ready = false;
  facts.etcd[1].healthy = false;
  expect(healthOf(spec.hosts, facts, [{ ...DNS, available: 1 }]).troubles).toEqual([
    'Unreachable: node5.',
    'Unhealthy etcd members: node2.',
    'Not Ready: node4.',
    'Short of pods in kube-system: coredns.',
  ]);
  expect(healthOf([], { hosts: new Map() }, []).troubles).toEqual([
    'The API does not answer.',
    'etcd does not answer.',
  ]);
});

test('the status has one line for each cluster, also for one that cannot be read', () => {
  const healthy = { ...healthOf(spec.hosts, installed(spec), []), versions: ['1.33.4', '1.34.3'] };
  const clusters = [
    { name: 'staging', wave: 'canary', ...healthy, inFlight: { operation: 'upgradeCluster', workflowId: 'x' } },
    { name: 'eu', wave: 'rest', error: 'No such\nfile.' },
  ];
  expect(fleetLines({ clusters }).map(textOf)).toEqual([
    'CLUSTER  WAVE    VERSION         READY  ETCD  STATE',
    'staging  canary  1.33.4, 1.34.3  5/5    3/3   Healthy. In flight: upgradeCluster.',
    'eu       rest    ?               ?      ?     No such file.',
  ]);
});

test("a cluster's part of the plan does not grow with its hosts, and keeps each different diff", () => {
  const changes = Array.from({ length: 500 }, (_, n) => ({
    host: `w${n}`,
    action: 'update',
    reason: 'why',
    diff: n === 0 ? '+a' : n === 499 ? '+b' : '@@ as on w0',
  }));
  expect(condensed('eu', { hash: 'h', changes, problems: [] }).changes).toEqual([
    { host: 'eu', action: 'update (w0, w1, w2 and 496 more)', reason: 'why', diff: '+a' },
    { host: 'eu', action: 'update (w499)', reason: 'why', diff: '+b' },
  ]);
});
