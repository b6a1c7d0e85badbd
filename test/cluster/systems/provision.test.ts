import { describe, expect, test } from 'vitest';
import type { Observation } from '../../../cluster/facts.ts';
import type { Machine } from '../../../cluster/machine.ts';
import { MANAGED_NOTICE } from '../../../cluster/render/unit.ts';
import type { OsSettings } from '../../../cluster/systems/settings.ts';
import { blank, blankHost, hostIn, installed, memberIn, planOf } from '../facts.ts';
import { aSpec } from '../specs.ts';
import { machineWith, RUNNING } from './hosts.ts';

const DEFAULTS: OsSettings = { whenJoining: { selinux: 'permissive', stoppedUnits: ['fapolicyd.service'] } };
const ENFORCING = {
  selinux: { now: 'enforcing', atBoot: 'enforcing' },
  units: { 'fapolicyd.service': RUNNING },
} as const;

function plan(
  state: 'blank' | 'member',
  machine: Machine,
  os: OsSettings = {},
  more: Partial<Observation> = {},
  binDir?: string,
) {
  const spec = aSpec({ controlPlanes: 1, workers: 0, cluster: binDir ? { binDir } : {} });
  const host = hostIn(spec, 'node1');
  host.settings.system.os = os;
  const facts = state === 'blank' ? blank(spec) : installed(spec);
  const seen = state === 'blank' ? blankHost(host) : memberIn(facts, 'node1');
  facts.hosts.set('node1', { ...seen, machine: { ...machine, addresses: seen.machine.addresses }, ...more });
  const planned = planOf(spec, facts);
  return {
    ...planned,
    actions: planned.changes.map(({ action }) => action).filter((action) => !action.startsWith('begin')),
  };
}

describe('a new host', () => {
  test('that lacks nothing is not prepared at all', () => {
    const { actions, work, verdict } = plan('blank', machineWith('debian12'), DEFAULTS);
    expect([actions, work.provision, verdict]).toEqual([[], [], 'ready']);
  });

  test('gets the packages that it lacks, and waits for a person over what none can bring', () => {
    const lacking = (missingTools: string[]) => plan('blank', machineWith('leap'), {}, { missingTools });
    expect(lacking(['tar', 'conntrack'])).toMatchObject({
      verdict: 'ready',
      actions: ['install the packages tar'],
      work: { provision: ['node1'] },
    });
    expect(lacking(['tar', 'flock']).errors).toEqual([expect.stringContaining('It lacks flock.')]);
    expect(plan('blank', machineWith('flatcar'), {}, { missingTools: ['tar'] }, '/opt/bin').verdict).toBe('blocked');
  });

  test('of release 10 gets the modules of the kernel that it runs', () => {
    const machine = machineWith('rocky', { lacks: ['br_netfilter'] }, { kernel: '6.12.0-55.el10_0.x86_64' });
    expect(plan('blank', machine).actions).toEqual([
      'install the packages kernel-modules-extra-6.12.0-55.el10_0.x86_64',
    ]);
  });

  test('has SELinux and fapolicyd relaxed, which a member does not', () => {
    expect(plan('blank', machineWith('alma', ENFORCING), DEFAULTS).actions).toEqual([
      'make SELinux permissive',
      'turn off fapolicyd.service',
    ]);
    expect(plan('member', machineWith('alma', ENFORCING), DEFAULTS).actions).toEqual([]);
    expect(plan('member', machineWith('alma', ENFORCING), { selinux: 'permissive' }).actions).toEqual([
      'make SELinux permissive',
    ]);
    expect(plan('blank', machineWith('amazon', { selinux: ENFORCING.selinux }), DEFAULTS).actions).toEqual([]);
  });

  test('takes its name only when asked to', () => {
    const machine = machineWith('debian12', {}, { hostname: 'localhost' });
    expect(plan('blank', machine, { takesName: true }).actions).toEqual(['set its hostname to node1']);
    expect(plan('member', machine, { takesName: true }).actions).toEqual([]);
  });

  test.each<[string, Machine, OsSettings]>([
    ['does not know Alpine', machineWith('alpine'), {}],
    ['has systemd 219', machineWith('amazon', {}, { systemdVersion: 219 }), {}],
    ['bin_dir: /opt/bin', machineWith('flatcar'), {}],
    ['has no ntpsec', machineWith('clear'), { time: { daemon: 'ntpsec', stepsAtOnce: false } }],
  ])('is refused: %s', (message, machine, os) => {
    expect(plan('blank', machine, os)).toMatchObject({
      verdict: 'refused',
      errors: [expect.stringContaining(message)],
    });
  });

  test('of an unknown system goes ahead when allowed, and is told what is left undone', () => {
    const { verdict, warnings } = plan('blank', machineWith('alpine'), {
      allowUnknown: true,
      time: { stepsAtOnce: false },
    });
    expect(verdict).toBe('ready');
    expect(warnings).toContainEqual(expect.stringContaining('does not act on ntp_enabled'));
  });
});

test('SELinux is never made enforcing on a host whose files have no labels', () => {
  const machine = machineWith('rhel', { selinux: { now: 'disabled', atBoot: 'disabled' } });
  expect(plan('member', machine, { selinux: 'enforcing' }).verdict).toBe('blocked');
});

test('a live node is given the policy for containers, and a warning, before SELinux enforces', () => {
  const machine = machineWith('rhel', {
    selinux: { now: 'permissive', atBoot: 'permissive' },
    lacks: ['container-selinux'],
  });
  const { actions, warnings } = plan('member', machine, { selinux: 'enforcing' });
  expect(actions).toEqual(['install the packages container-selinux', 'make SELinux enforcing']);
  expect(warnings).toEqual([expect.stringContaining('under its running pods')]);
});

describe('the time', () => {
  const config = { servers: ['a.example.com iburst'], restrict: [], interfaces: [], alwaysSteps: false };
  const [kept, managed] = [{ time: { stepsAtOnce: false } }, { time: { stepsAtOnce: false, config } }];
  const withChrony = (content: string) =>
    machineWith('rocky', { units: { 'chronyd.service': RUNNING }, files: { '/etc/chrony.conf': content } });

  test("is kept by the daemon that a host has, or else by its system's usual one", () => {
    expect(plan('member', machineWith('debian12', { units: { 'ntpsec.service': RUNNING } }), kept).actions).toEqual([]);
    expect(
      plan('member', machineWith('ubuntu24', { units: { 'systemd-timesyncd.service': RUNNING } }), kept).actions,
    ).toEqual(['install the packages chrony', 'keep the time with chrony']);
    const image = { 'systemd-timesyncd.service': RUNNING, 'ntpd.service': { active: false, enabled: false } };
    expect(plan('member', machineWith('flatcar', { units: image }), kept).actions).toEqual([]);
  });

  test("someone else's file stays for as long as it says what the inventory does", () => {
    const theirs = '# Ansible managed\nserver a.example.com iburst\nmakestep 1.0 3\nlogdir /var/log/chrony\n';
    expect(plan('member', withChrony(theirs), managed).actions).toEqual([]);
    expect(plan('member', withChrony(theirs.replace('a.example', 'b.example')), managed).changes).toMatchObject([
      { restarts: ['chrony'], diff: expect.stringContaining('+server a.example.com iburst') },
    ]);
  });

  test('a file that Keelson no longer writes is given back, and a restart that was cut short is made', () => {
    expect(plan('member', withChrony(`${MANAGED_NOTICE}\n`)).actions).toEqual(['put /etc/chrony.conf back as it was']);
    expect(plan('member', withChrony(''), kept, { owed: ['system-time'] }).actions).toEqual([
      'keep the time with chrony',
    ]);
  });
});

test("a host moves to its own containerd, alone, and stays on it through the cluster's upgrade", () => {
  const spec = aSpec({ controlPlanes: 1, workers: 2 });
  const facts = installed(spec);
  hostIn(spec, 'node3').settings.own = { versions: { containerd: '1.6.20' } };
  expect(planOf(spec, facts).turns).toMatchObject([{ host: 'node3', release: { containerd: '1.6.20' } }]);

  const moved = installed(spec, { node3: { containerd: '1.6.20' } });
  expect(planOf(spec, moved).lines).toEqual([]);
  spec.cluster.versions.kubernetes = '1.34.3';
  const usual = spec.cluster.versions.containerd;
  expect(planOf(spec, moved).turns.map(({ release }) => release.containerd)).toEqual([usual, usual, '1.6.20']);
});
