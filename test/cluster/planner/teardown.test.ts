import { describe, expect, test } from 'vitest';
import type { Planned } from '../../../cluster/planner/plan.ts';
import { planRemoval } from '../../../cluster/planner/removal.ts';
import { planReset } from '../../../cluster/planner/reset.ts';
import { describeProblem } from '../../../cluster/problem.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { withEtcdOn } from '../etcd-hosts.ts';
import { blankHost, hostIn, installed, limited, memberIn, planOf, UNREACHABLE, type LiveFacts } from '../facts.ts';
import { aSpec } from '../specs.ts';

const linesOf = ({ plan }: Planned, host: string) =>
  plan.changes.filter((change) => change.host === host).map(({ action }) => action);
const errorsOf = ({ plan }: Planned) =>
  plan.problems.filter(({ severity }) => severity === 'error').map(describeProblem);
const without = (spec: Spec, name: string) => ({ ...spec, hosts: spec.hosts.filter((host) => host.name !== name) });

function withDead(spec: Spec, ...names: string[]): LiveFacts {
  const facts = installed(spec);
  for (const name of names) facts.hosts.set(name, UNREACHABLE);
  for (const member of facts.etcd) member.healthy = !names.includes(member.name);
  return facts;
}

function afterRemoving(spec: Spec, name: string): LiveFacts {
  const facts = installed(without(spec, name));
  facts.cluster.objects['ConfigMap/keelson-removed'] = { data: { [name]: '2026-01-01T00:00:00.000Z' } };
  facts.hosts.set(name, blankHost(hostIn(spec, name)));
  return facts;
}

describe('remove', () => {
  test('of a worker touches only routes elsewhere', () => {
    const planned = planRemoval(aSpec(), installed(aSpec()), ['node5']);
    expect(linesOf(planned, 'node5')).toEqual(['drain', 'mark as removed', 'reset the host', 'delete its Node']);
    expect([linesOf(planned, 'node4'), linesOf(planned, 'cluster')]).toEqual([['remove routes'], []]);
  });

  test('of the dead first control plane goes through the others, and repoints everything', () => {
    const planned = planRemoval(aSpec(), withDead(aSpec(), 'node1'), ['node1']);
    expect(planned.verdict).toBe('ready');
    expect(planned.work).toMatchObject({
      controlPlanes: ['node2', 'node3'],
      departures: [{ name: 'node1', reset: false, kubelet: 'unknown', roles: { etcd: true } }],
    });
    expect(linesOf(planned, 'cluster')).toEqual(['configure kubeadm-config', 'configure cluster-info']);
    expect(linesOf(planned, 'node4')).toEqual(['configure balancer-config', 'remove routes']);
  });

  test.each([
    ['in', withEtcdOn([3, 4, 5])],
    ['gone from', withEtcdOn([4, 5])],
  ])('finds the member of an offline etcd host that is %s the inventory', (_, spec) => {
    const planned = planRemoval(spec, withDead(withEtcdOn([3, 4, 5]), 'node3'), ['node3']);
    expect(linesOf(planned, 'node3')).toEqual(['mark as removed', 'remove its etcd member']);
    expect(planned.work).toMatchObject({ repoint: ['node1'], refresh: [], departures: [{ addresses: ['10.0.0.13'] }] });
  });

  test('leads no balancer to a control plane that missed a restore', () => {
    const facts = installed(aSpec());
    memberIn(facts, 'node3').record.restored = '2026-02-01T00:00:00.000Z';
    facts.etcd = facts.etcd.filter(({ name }) => name === 'node3');
    const { verdict, work } = planRemoval(aSpec(), facts, ['node1']);
    expect([verdict, work.controlPlanes, work.etcdHosts]).toEqual(['ready', ['node3'], ['node3']]);
  });

  test('shrinks through an even count', () => {
    const six = withEtcdOn([3, 4, 5, 6, 7, 8]);
    expect(planRemoval(six, installed(six), ['node8', 'node7']).verdict).toBe('ready');
  });

  test('is refused if the rest would lose their quorum, unless the dead member goes too, and first', () => {
    const facts = withDead(aSpec(), 'node3');
    expect(errorsOf(planRemoval(aSpec(), facts, ['node1']))).toEqual([expect.stringMatching(/Not healthy: node3/)]);
    const both = planRemoval(aSpec(), facts, ['node1', 'node3']);
    expect([both.verdict, ...both.work.departures.map(({ name }) => name)]).toEqual(['ready', 'node3', 'node1']);
  });

  test.each([
    ['every control plane', ['node1', 'node2', 'node3'], {}, /keelson reset/],
    ['a name that nothing has', ['node9'], {}, /is called node9/],
    ['without a quorum', ['node5'], { etcd: undefined, cluster: undefined }, /keelson restore/],
  ])('is refused: %s', (_, names, lost, message) => {
    const planned = planRemoval(aSpec(), { ...installed(aSpec()), ...lost }, names);
    expect(errorsOf(planned)).toEqual([expect.stringMatching(message)]);
  });

  test('is refused while workers have no other way to the API', () => {
    const spec = aSpec({ cluster: { api: { localBalancer: undefined } } });
    expect(errorsOf(planRemoval(spec, installed(spec), ['node1']))).toEqual([
      expect.stringMatching(/through it alone/),
    ]);
    expect(planRemoval(spec, installed(spec), ['node2']).verdict).toBe('ready');
  });

  test.each([
    ['node2:6443', 'refused'],
    ['api.example.org:6443', 'refused'],
    ['elsewhere.example.org:6443', 'ready'],
  ])('of the control plane that kubelets may know as %s is %s', (endpoint, verdict) => {
    const spec = aSpec();
    const facts = installed(spec);
    spec.cluster.api.externalHostsEntry = { name: 'api.example.org', address: spec.hosts[1].accessAddress };
    memberIn(facts, 'node5').kubeletEndpoint = endpoint;
    expect(planRemoval(spec, facts, ['node2']).verdict).toBe(verdict);
  });

  test("of a control plane leads a peer's kubelet that uses it to its own API server", () => {
    const facts = installed(aSpec());
    memberIn(facts, 'node2').kubeletEndpoint = 'node1:6443';
    const { verdict, work, plan } = planRemoval(aSpec(), facts, ['node1']);
    expect([verdict, work.reconnect]).toEqual(['ready', ['node2']]);
    expect(plan.changes.filter(({ restarts }) => restarts?.includes('kubelet'))).toMatchObject([
      { host: 'node2', diff: '-server: node1:6443\n+server: 127.0.0.1:6443' },
    ]);
    expect(planRemoval(aSpec(), facts, ['node3']).work.reconnect).toBeUndefined();
  });

  test("of a stale Node never takes the member of a host that stays at that Node's address", () => {
    const facts = installed(aSpec());
    facts.cluster.nodes.push({ ...facts.cluster.nodes[0], name: 'old-name' });
    expect(planRemoval(aSpec(), facts, ['old-name']).work.departures[0].roles.etcd).toBe(false);
  });

  test('does not reset a host that another cluster has taken', () => {
    const facts = installed(aSpec());
    memberIn(facts, 'node5').record.clusterId = 'another';
    expect(planRemoval(aSpec(), facts, ['node5']).work.departures[0].reset).toBe(false);
  });

  test('leaves a live host as it is with reset_nodes: false', () => {
    const spec = aSpec({ cluster: { rollout: { resetRemoved: false } } });
    const planned = planRemoval(spec, installed(spec), ['node3']);
    expect(linesOf(planned, 'node3')).toEqual([
      'drain',
      'mark as removed',
      'remove its etcd member',
      'delete its Node',
    ]);
    expect(planned.plan.problems).toMatchObject([{ host: 'node3', message: expect.stringMatching(/reset_nodes/) }]);
  });

  test('minds a changed setting only if it would write it somewhere', () => {
    const facts = installed(aSpec());
    const behind = aSpec({ cluster: { versions: { kubernetes: '1.32.3' }, dnsDomain: 'other' } });
    expect(planRemoval(behind, facts, ['node5']).verdict).toBe('ready');
    const moved = aSpec({ cluster: { network: { podSubnets: ['10.9.0.0/16'] } } });
    expect(planRemoval(moved, facts, ['node5']).verdict).toBe('refused');
  });

  test('a second time has nothing to do', () => {
    expect(planRemoval(aSpec(), afterRemoving(aSpec(), 'node1'), ['node1']).plan.changes).toEqual([]);
  });
});

describe('a removed host', () => {
  const naming = (limit: string) => limited(aSpec({ cluster: { origin: { limit } } }), 'node1');

  test('stays out, even dead, and holds nothing up', () => {
    const facts = afterRemoving(aSpec(), 'node1');
    facts.hosts.set('node1', UNREACHABLE);
    expect(planOf(aSpec(), facts)).toMatchObject({
      verdict: 'ready',
      lines: [],
      warnings: [expect.stringMatching(/stays out/)],
    });
  });

  test('joins through the others when scale --limit names it, and only then', () => {
    const facts = afterRemoving(aSpec(), 'node1');
    expect(planOf(naming('node1'), facts).lines).toEqual([]);
    expect(planOf(naming('node*'), facts, { goal: 'scale' }).lines).toEqual([]);
    const { work } = planOf(naming('node9,node1'), facts, { goal: 'scale' });
    expect(work).toMatchObject({ init: undefined, joins: ['node1'], readmit: ['node1'] });
  });

  test('that comes back from the dead has to be removed again, which resets it', () => {
    const facts = afterRemoving(aSpec(), 'node1');
    facts.hosts.set('node1', memberIn(installed(aSpec()), 'node1'));
    expect(planOf(naming('node1'), facts, { goal: 'scale' }).errors).toEqual([
      expect.stringMatching(/remove node1` again/),
    ]);
    expect(linesOf(planRemoval(aSpec(), facts, ['node1']), 'node1')).toEqual(['reset the host']);
  });
});

describe('reset', () => {
  test("of the whole cluster says that it deletes etcd's data, and which hosts it cannot reach", () => {
    const spec = aSpec({ controlPlanes: 2 });
    const planned = planReset(spec, withDead(spec, 'node1'));
    expect(planned.work).toMatchObject({
      deleteData: true,
      endSchedules: true,
      attending: ['node2', 'node3', 'node4'],
    });
    expect(linesOf(planned, 'node2')).toContainEqual(expect.stringMatching(/^DELETE etcd's data/));
    expect(planned.plan).toMatchObject({
      confirmation: 'cluster.local',
      problems: [{ host: 'node1', severity: 'warning' }],
    });
  });

  test('of a part is refused while the cluster runs, and otherwise keeps the data', () => {
    const [part, facts] = [limited(aSpec(), 'node1'), installed(aSpec())];
    expect(errorsOf(planReset(part, facts))).toEqual([expect.stringMatching(/keelson remove node1/)]);
    const rescue = planReset(part, { hosts: facts.hosts });
    expect(rescue).toMatchObject({
      verdict: 'ready',
      work: { deleteData: false, endSchedules: false, attending: ['node1'] },
    });
  });

  test('is refused if the inventory lacks a member that runs, and only reports a worker that it lacks', () => {
    const part = without(aSpec(), 'node3');
    expect(errorsOf(planReset(part, installed(aSpec())))).toEqual([expect.stringMatching(/inventory lacks: node3\./)]);
    const facts = withDead(aSpec(), 'node3');
    facts.cluster.nodes.find(({ name }) => name === 'node3')!.ready = false;
    expect(planReset(without(part, 'node5'), facts)).toMatchObject({
      verdict: 'ready',
      plan: { problems: [{ message: expect.stringMatching(/not reset: node3, node5/) }] },
    });
  });

  test('is refused if no host answers, since an empty plan would pass for done', () => {
    const spec = aSpec();
    const hosts = new Map(spec.hosts.map(({ name }) => [name, UNREACHABLE]));
    expect(errorsOf(planReset(spec, { hosts }))).toEqual([expect.stringMatching(/^No host to reset answers/)]);
  });

  test('leaves alone what Keelson did not build', () => {
    const spec = aSpec({ controlPlanes: 1, workers: 1 });
    const foreign = { ...blankHost(spec.hosts[0]), state: 'foreign', evidence: 'it has a kubelet' } as const;
    const hosts = new Map([
      ['node1', foreign],
      ['node2', blankHost(spec.hosts[1])],
    ]);
    expect(planReset(spec, { hosts }).plan).toMatchObject({ changes: [], problems: [{ host: 'node1' }] });
  });
});
