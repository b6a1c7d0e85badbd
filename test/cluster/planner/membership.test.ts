import { describe, expect, test } from 'vitest';
import type { HostRecord } from '../../../cluster/facts.ts';
import { blank, blankHost, hostIn, installed, limited, memberIn, planOf, recordFor, UNREACHABLE } from '../facts.ts';
import { aMachine, aSpec } from '../specs.ts';

const spec = aSpec();
const containing = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

function cutShort(name: string, state: HostRecord['state']) {
  const host = hostIn(spec, name);
  return { ...blankHost(host), state: 'joining' as const, record: recordFor(spec, host, state) };
}

describe('blank hosts', () => {
  test('one control plane begins the cluster, and the rest join it', () => {
    const { verdict, work, problems, lines } = planOf(spec, blank(spec));
    expect([verdict, problems]).toEqual(['ready', []]);
    expect(work).toMatchObject({ init: 'node1', joins: ['node2', 'node3', 'node4', 'node5'], stages: [] });
    expect(lines[0]).toBe(
      'node1: begin the cluster as control plane, etcd member, with Kubernetes 1.33.4 on containerd 1.7.24',
    );
  });

  test('every problem of every host is reported at once', () => {
    const facts = blank(spec);
    const flaw = (name: string, flaws: Parameters<typeof blankHost>[1]) =>
      facts.hosts.set(name, blankHost(hostIn(spec, name), flaws));
    const os = { id: 'gentoo', name: 'Gentoo' };
    flaw('node1', { machine: aMachine({ os, memoryMb: 900, architecture: 'riscv64' }) });
    flaw('node2', { machine: aMachine(), listeningPorts: [22, 2379, 6443] });
    flaw('node3', { missingTools: ['curl', 'conntrack'], clockAhead: [60, 60.2] });
    facts.hosts.set('node5', UNREACHABLE);
    const { verdict, errors } = planOf(spec, facts);
    expect(verdict).toBe('refused');
    expect(errors).toEqual(
      containing(
        'node1: Keelson does not know Gentoo.',
        'node5: The connection timed out.',
        'node1: Keelson installs on amd64 and arm64, and this is riscv64.',
        'node1: It has 900 MB of memory, and needs 1500 MB.',
        'node2: It does not have the address 10.0.0.12.',
        'node2: Something listens on port 6443, 2379.',
        'node3: It lacks curl.',
        'node3: Its clock is 60 s ahead',
      ),
    );
  });

  test('ignore_assert_errors turns advice into a warning', () => {
    const lenient = aSpec({ controlPlanes: 1, workers: 0, cluster: { rollout: { ignoreAssertions: true } } });
    const hosts = new Map([['node1', blankHost(hostIn(lenient, 'node1'), { machine: aMachine({ memoryMb: 900 }) })]]);
    expect(planOf(lenient, { hosts })).toMatchObject({ verdict: 'ready', warnings: containing('900 MB') });
  });

  test('a slow answer is not taken for a wrong clock', () => {
    const facts = blank(spec);
    facts.hosts.set('node4', blankHost(hostIn(spec, 'node4'), { clockAhead: [-40, 0.1] }));
    expect(planOf(spec, facts).errors).toEqual([]);
  });

  test('two hosts with one address or one name are refused', () => {
    const twins = aSpec();
    Object.assign(hostIn(twins, 'node5'), { addresses: ['10.0.0.14'], nodeName: 'node4' });
    expect(planOf(twins, blank(twins))).toMatchObject({
      verdict: 'refused',
      errors: containing('node5: It has the same address as node4', 'node5: It has the same node name as node4'),
    });
  });

  test.each(['upgrade', 'scale'] as const)('%s does not install', (goal) => {
    expect(planOf(spec, blank(spec), { goal }).errors).toEqual(containing(`There is no cluster to ${goal}.`));
  });

  test('a release that can only be adopted is not installed', () => {
    const old = aSpec({ cluster: { versions: { kubernetes: '1.30.14' } } });
    expect(planOf(old, blank(old)).errors).toEqual(containing('does not install Kubernetes 1.30.14'));
  });
});

describe('before kubeadm init', () => {
  test('a silent control plane may hold a cluster, even outside --limit and with checks waived', () => {
    const facts = blank(spec);
    facts.hosts.set('node3', UNREACHABLE);
    expect(planOf(limited(spec, 'node1'), facts, { waived: true })).toMatchObject({
      verdict: 'blocked',
      errors: containing('while a control plane or an etcd host does not answer (node3)'),
    });
  });

  test('a worker that belongs to a cluster points to restore, even outside --limit', () => {
    const facts = blank(spec);
    facts.hosts.set('node5', memberIn(installed(spec), 'node5'));
    const { verdict, errors, work } = planOf(limited(spec, 'node1'), facts);
    expect([verdict, work.init]).toEqual(['refused', undefined]);
    expect(errors[0]).toMatch(/node5 belong to.*keelson restore/);
  });

  test('a cluster whose control planes are all silent is neither begun anew nor changed', () => {
    const { hosts } = installed(spec);
    for (const name of ['node1', 'node2', 'node3']) hosts.set(name, UNREACHABLE);
    const newer = aSpec({ cluster: { versions: { kubernetes: '1.34.3' } } });
    expect(planOf(newer, { hosts })).toMatchObject({ verdict: 'blocked', lines: [] });
  });

  test("another tool's cluster is refused, even outside --limit", () => {
    const facts = blank(spec);
    facts.hosts.set('node2', { ...blankHost(hostIn(spec, 'node2')), state: 'foreign', evidence: 'it has etcd data' });
    expect(planOf(limited(spec, 'node1'), facts).errors).toEqual(containing('node2: It belongs to a cluster that'));
  });

  test('an init that was cut off goes on where it began, whatever the order of the inventory', () => {
    const facts = blank(spec);
    facts.hosts.set('node3', { ...cutShort('node3', 'initialising'), listeningPorts: [2379, 6443] });
    const { verdict, work, changes } = planOf(spec, facts);
    expect([verdict, work.init, changes[0]?.reason]).toEqual(['ready', 'node3', 'an earlier attempt was cut short']);
  });
});

describe('a live cluster', () => {
  test('has an empty plan', () => {
    expect(planOf(spec, installed(spec))).toMatchObject({ verdict: 'ready', changes: [], problems: [] });
  });

  test('changes nothing when the inventory is in another order, or silent about versions', () => {
    const silent = { cluster: { ...spec.cluster, versions: {} }, hosts: spec.hosts.toReversed() };
    expect(planOf(silent, installed(spec)).changes).toEqual([]);
  });

  test('is not installed again', () => {
    expect(planOf(spec, installed(spec), { goal: 'install' }).errors).toEqual(containing('already hold a cluster'));
  });

  test('takes back its wiped first control plane by a join', () => {
    const facts = installed(spec);
    facts.hosts.set('node1', blankHost(hostIn(spec, 'node1')));
    const { work, changes } = planOf(spec, facts);
    expect([work.init, work.joins]).toEqual([undefined, ['node1']]);
    expect(changes[0]?.reason).toContain('the host was wiped');
  });

  test('finishes a join that was cut off', () => {
    const facts = installed(spec);
    facts.hosts.set('node2', cutShort('node2', 'joining'));
    expect(planOf(spec, facts)).toMatchObject({ verdict: 'ready', work: { joins: ['node2'] } });
  });

  test('gives a new host the live version, and routes to it on hosts outside --limit', () => {
    const grown = aSpec({ workers: 3, cluster: { versions: { kubernetes: '1.34.3' } } });
    const facts = installed(spec);
    facts.hosts.set('node6', blankHost(hostIn(grown, 'node6')));
    expect(planOf(limited(grown, 'node6'), facts, { goal: 'scale' }).work).toMatchObject({
      joins: ['node6'],
      release: { kubernetes: '1.33.4' },
      stages: [],
      refresh: ['node1', 'node2', 'node3', 'node4', 'node5'],
    });
    const upgrade = planOf(grown, facts, { goal: 'upgrade' });
    expect([upgrade.work.joins, upgrade.warnings]).toEqual([[], containing('node6: It is not in the cluster.')]);
  });

  test('never loses a node that the inventory dropped', () => {
    const { turns, warnings } = planOf(aSpec({ workers: 1 }), installed(spec));
    expect([turns, warnings]).toEqual([[], containing('Node node5 is not in the inventory')]);
  });

  test('says so when a member has no Node', () => {
    const facts = installed(spec);
    facts.cluster.nodes.pop();
    expect(planOf(spec, facts).warnings).toEqual(containing('node5: The cluster has no Node for it.'));
  });

  test('waits for a silent member, unless --limit leaves it out', () => {
    const facts = installed(spec);
    facts.hosts.set('node2', UNREACHABLE);
    expect(planOf(spec, facts).verdict).toBe('blocked');
    const without = planOf(limited(spec, 'node1', 'node3', 'node4', 'node5'), facts);
    expect(without).toMatchObject({ verdict: 'ready', changes: [], work: { etcdHosts: ['node1', 'node2', 'node3'] } });
  });

  test('refuses hosts of two clusters, and records of a newer format', () => {
    const facts = installed(spec);
    memberIn(facts, 'node4').record.format++;
    memberIn(facts, 'node5').record.clusterId = 'another';
    expect(planOf(spec, facts).errors).toEqual(containing('node4: A newer Keelson', 'node5 in another'));
  });

  test('with no API server, goes ahead only to mend a control plane', () => {
    const { hosts } = installed(spec);
    expect(planOf(spec, { hosts }).errors).toEqual(containing('No API server answers.'));
    delete memberIn({ hosts }, 'node2').manifests['kube-apiserver'];
    expect(planOf(spec, { hosts })).toMatchObject({ verdict: 'ready', lines: ['node2: start kube-apiserver'] });
  });
});
