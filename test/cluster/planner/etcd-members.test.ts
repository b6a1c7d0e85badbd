import { describe, expect, test } from 'vitest';
import { withEtcdOn } from '../etcd-hosts.ts';
import { blank, blankHost, hostIn, installed, limited, memberIn, planOf, recordFor, UNREACHABLE } from '../facts.ts';
import { aSpec } from '../specs.ts';

const three = () => withEtcdOn([3, 4, 5]);

describe('a new cluster with etcd as a service', () => {
  test('is not begun while an etcd host is silent, or without one', () => {
    const facts = blank(three());
    expect(planOf(three(), facts).work).toMatchObject({ init: 'node1', etcdHosts: ['node3', 'node4', 'node5'] });
    expect(planOf(limited(three(), 'node1'), facts).errors).toEqual([expect.stringMatching(/needs an etcd host/)]);
    facts.hosts.set('node5', UNREACHABLE);
    expect(planOf(limited(three(), 'node1', 'node3'), facts).errors).toEqual([expect.stringMatching(/may hold one/)]);
  });

  test('goes on from an etcd that an unfinished install built, and from no other', () => {
    const [spec, facts] = [three(), blank(three())];
    facts.hosts.set('node3', memberIn(installed(spec), 'node3'));
    expect(planOf(spec, facts).errors).toContainEqual(expect.stringMatching(/^No control plane holds/));

    const first = hostIn(spec, 'node1');
    facts.hosts.set('node1', { ...blankHost(first), state: 'joining', record: recordFor(spec, first, 'initialising') });
    expect(planOf(spec, facts)).toMatchObject({
      errors: [],
      work: { init: 'node1', joins: ['node2', 'node4', 'node5'] },
    });
  });
});

describe('a running etcd', () => {
  test('needs nothing, in whatever order the inventory lists it', () => {
    expect(planOf(withEtcdOn([5, 3, 4]), installed(three()))).toMatchObject({ lines: [], errors: [], warnings: [] });
  });

  test('takes a new setting and a new version one member at a time, after a snapshot', () => {
    const spec = three();
    spec.cluster.versions.etcd = '3.5.30';
    hostIn(spec, 'node4').settings.etcd!.flags['max-wals'] = '7';
    const { batches, turns, work, changes } = planOf(spec, installed(three()));
    expect(batches).toEqual([['node3', 'node4', 'node5']]);
    expect(turns.map(({ interrupts, drain }) => [interrupts, drain])).toEqual(Array(3).fill([true, false]));
    expect(work.snapshot).toBe(true);
    expect(changes.find(({ action }) => action === 'configure etcd')?.diff).toContain('+ETCD_MAX_WALS="7"');
  });

  test('a member that is stopped is started', () => {
    const facts = installed(three());
    memberIn(facts, 'node4').activeUnits = [];
    expect(planOf(three(), facts).lines).toEqual(['node4: start etcd']);
  });

  test.each([
    ['scale', ['node1'], []],
    ['apply', [], ['node1']],
  ] as const)('%s tells the API server of new members once, and restarts no old one', (goal, repoint, rolled) => {
    const facts = installed(withEtcdOn([3]));
    for (const name of ['node4', 'node5']) facts.hosts.set(name, blankHost(hostIn(three(), name)));
    const { work, turns } = planOf(three(), facts, { goal });
    expect(work).toMatchObject({ joins: ['node4', 'node5'], repoint });
    expect(turns.map(({ host }) => host)).toEqual(rolled);
  });

  test('a wiped member is replaced, and no API server restarts', () => {
    const facts = installed(three());
    facts.hosts.set('node4', blankHost(hostIn(three(), 'node4')));
    facts.etcd.find(({ name }) => name === 'node4')!.healthy = false;
    expect(planOf(three(), facts).errors).toEqual([]);
    expect(planOf(three(), facts).changes).toMatchObject([{ host: 'node4', reason: expect.stringMatching(/wiped/) }]);
  });

  test('a new host that does not answer is not taken for a member', () => {
    const facts = installed(three());
    facts.hosts.set('node6', UNREACHABLE);
    expect(planOf(limited(withEtcdOn([3, 4, 5, 6]), 'node1'), facts).lines).toEqual([]);
  });

  test('a member that the inventory lacks is reported', () => {
    expect(planOf(withEtcdOn([3, 4]), installed(three())).warnings).toEqual([
      expect.stringMatching(/keelson remove node5/),
    ]);
  });

  test('a dead member that the inventory has dropped must be removed before another joins', () => {
    const [spec, facts] = [withEtcdOn([4, 5, 6]), installed(three())];
    facts.hosts.set('node6', blankHost(hostIn(spec, 'node6')));
    expect(planOf(spec, facts, { goal: 'scale' }).errors).toEqual([]);
    facts.etcd.find(({ name }) => name === 'node3')!.healthy = false;
    expect(planOf(spec, facts, { goal: 'scale' }).errors).toEqual([expect.stringMatching(/keelson remove node3/)]);
  });

  test("a member's name cannot change", () => {
    const spec = three();
    hostIn(spec, 'node3').settings.etcd!.memberName = 'etcd1';
    expect(planOf(spec, installed(three())).errors).toEqual([expect.stringMatching(/member name cannot change/)]);
  });
});

test('while a member is down a worker may join, and another member may not', () => {
  const spec = aSpec();
  const facts = installed(spec);
  facts.hosts.set('node1', UNREACHABLE).set('node5', blankHost(hostIn(spec, 'node5')));
  expect(planOf(spec, facts, { goal: 'scale' }).verdict).toBe('ready');
  facts.hosts.set('node3', blankHost(hostIn(spec, 'node3')));
  expect(planOf(spec, facts, { goal: 'scale' }).errors).toEqual([
    expect.stringMatching(/^node3: .*keelson remove node1/),
  ]);
});
