import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { osOf } from '../../../activities/host/machine.ts';
import { systemFiles } from '../../../cluster/render/system.ts';
import { sh, type Script } from '../../../cluster/shell.ts';
import type { HostFile } from '../../../cluster/spec.ts';
import { NODE_TOOLS, REQUIRED_TOOLS } from '../../../cluster/systems/needs.ts';
import { packagePreamble } from '../../../cluster/systems/packages.ts';
import { choresOf, packagesToInstall, situationOf } from '../../../cluster/systems/provision.ts';
import { trustChores } from '../../../cluster/systems/setting-chores.ts';
import type { OsSettings } from '../../../cluster/systems/settings.ts';
import { sourceChores } from '../../../cluster/systems/sources.ts';
import { systemOf } from '../../../cluster/systems/table.ts';
import { timeConfigText } from '../../../cluster/systems/time.ts';
import { aCluster, aHost } from '../specs.ts';
import { machineWith, RELEASES, RUNNING, seenWith, type Release } from './hosts.ts';

const has = (program: string) => spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-systems-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

it.each(
  Object.entries({
    debian: ['debian12', 'ubuntu22', 'ubuntu24'],
    redhat: ['rhel', 'centos', 'alma', 'rocky', 'oracle', 'fedora', 'amazon'],
    suse: ['sles', 'leap', 'tumbleweed'],
    flatcar: ['flatcar'],
    coreos: ['coreos'],
    clear: ['clear'],
    unknown: ['alpine'],
  }),
)('knows the family %s by os-release', (family, releases) => {
  const found = releases.map((name) => systemOf(osOf(RELEASES[name]))?.family ?? 'unknown');
  expect(found).toEqual(releases.map(() => family));
});

it('takes any of Red Hat’s kin that boots from ostree for CoreOS, and reads a file saved on Windows', () => {
  expect(systemOf(osOf(RELEASES.centos, true))?.family).toBe('coreos');
  expect(osOf(RELEASES.ubuntu24.replaceAll('\n', '\r\n'))).toEqual(osOf(RELEASES.ubuntu24));
  expect(osOf(RELEASES.ubuntu24)).toMatchObject({ id: 'ubuntu', version: '24.04', codename: 'noble' });
});

const TIME = {
  servers: ['ntp.example.com iburst', '0.pool.ntp.org iburst'],
  restrict: ['127.0.0.1', '::1'],
  interfaces: ['ignore wildcard', 'listen eth0'],
  alwaysSteps: true,
};

const EVERYTHING: OsSettings = {
  packages: { epel: true, rhelRepositories: true, oracleRepositories: true, layered: ['ipset'] },
  time: { config: TIME, stepsAtOnce: true, zone: 'Europe/Oslo' },
  stoppedUnits: ['locksmithd.service', 'unattended-upgrades.service'],
  whenJoining: { selinux: 'permissive', stoppedUnits: ['fapolicyd.service'] },
  keepsKernel: true,
  prefersIpv4: true,
  trustedCas: ['(a certificate)'],
  subscription: {
    login: { organisation: '7', activationKey: 'key' },
    purpose: { usage: 'Production' },
    checkSeconds: 180,
  },
};

const OWN_UNITS = { ubuntu24: 'unattended-upgrades', rhel: 'fapolicyd', flatcar: 'locksmithd' };

/** All that a host of this system can be given, when it lacks everything and the inventory asks for everything. */
function everythingFor(release: Release, architecture: string): HostFile[] {
  const host = aHost('node1', {
    settings: { system: { os: EVERYTHING }, proxy: { https_proxy: 'http://proxy.example.com:3128' } },
  });
  const state = {
    lacks: ['modprobe', 'apparmor_parser', 'br_netfilter', 'container-selinux', 'tzdata'],
    units: release in OWN_UNITS ? { [`${OWN_UNITS[release]}.service`]: RUNNING } : {},
    selinux: { now: 'enforcing', atBoot: 'enforcing' } as const,
  };
  const seen = seenWith(machineWith(release, state, { architecture }), {
    missingTools: [...REQUIRED_TOOLS, ...NODE_TOOLS],
  });
  const situation = situationOf(host, seen, true)!;
  const { packages: manager } = situation.system;
  const script = (path: string, ...parts: (Script | undefined)[]): HostFile[] => {
    const content = sh`${parts.filter((part) => part !== undefined)}`.source;
    return content.trim() === '' ? [] : [{ path, mode: 'script', content: `${content}\n` }];
  };
  const chores = [...trustChores(situation), ...sourceChores(situation), ...choresOf(situation)];
  const names = packagesToInstall(situation, '1.31.0').map((name) => ({ name }));
  const pinned = [{ name: 'kubelet', version: '1.33.4' }];
  const repository = { name: 'kubernetes', url: 'https://pkgs.example.com/v1.33/' };
  return [
    ...(manager
      ? [
          ...script('before each use of the package manager', packagePreamble(manager, host.settings)),
          ...script('list', manager.installed, manager.held, manager.fingerprint),
          ...script('install what a node needs', manager.install(names, false)),
          ...(manager.format === 'swupd' ? [] : script('download a version', manager.install(pinned, true))),
          ...script('hold and release', manager.hold?.(['kubelet'], true), manager.hold?.(['kubelet'], false)),
          ...script('remove', manager.remove(['kubelet'])),
          ...script('upgrade', manager.upgrade(true)),
          ...(manager.repositoryFiles?.(repository, '(a key)\n') ?? []),
        ]
      : []),
    ...chores.flatMap(({ action, files = [], before, script: after }) => [...files, ...script(action, before, after)]),
  ];
}

describe.each<[string, Release, string]>([
  ['debian', 'ubuntu24', 'x86_64'],
  ['redhat', 'rhel', 'aarch64'],
  ['oracle', 'oracle', 'x86_64'],
  ['suse', 'tumbleweed', 'x86_64'],
  ['flatcar', 'flatcar', 'aarch64'],
  ['coreos', 'coreos', 'x86_64'],
  ['clear', 'clear', 'x86_64'],
])('%s', (name, release, architecture) => {
  const files = everythingFor(release, architecture);

  it('gets what its golden file holds', async () => {
    const text = files.map(({ path, mode, content }) => `==> ${path} (${mode})\n${content}`).join('\n');
    await expect(text).toMatchFileSnapshot(`golden/${name}.txt`);
  });

  it.runIf(has('shellcheck'))('has scripts that shellcheck accepts', () => {
    const input = files.flatMap(({ mode, content }) => (mode === 'script' ? content : [])).join('\n');
    // `sh` quotes each value, dollar signs and all, and lists may hold one word.
    const { stdout, status } = spawnSync('shellcheck', ['--shell=bash', '--exclude=SC2016,SC2041', '-'], {
      input,
      encoding: 'utf8',
    });
    expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
  });
});

describe('the daemons and managers themselves accept their files:', () => {
  const configFor = (release: Release, daemon: string): string => {
    const machine = machineWith(release);
    const service = systemOf(machine.os)!
      .timeServices(machine)
      .find((one) => one.daemon === daemon)!;
    const path = join(scratch(), 'time.conf');
    writeFileSync(path, timeConfigText(service, TIME));
    return path;
  };

  it.runIf(has('chronyd')).each<Release>(['debian12', 'rhel', 'leap'])('chronyd on %s', (release) => {
    const { status, stdout } = spawnSync('chronyd', ['-p', '-f', configFor(release, 'chrony')], { encoding: 'utf8' });
    expect(status).toBe(0);
    expect(stdout).toMatch(/server ntp.example.com iburst[^]*makestep 1.0 -1/);
  });

  it.runIf(has('apt-config'))('apt', () => {
    const path = join(scratch(), 'apt.conf');
    writeFileSync(path, everythingFor('ubuntu24', 'x86_64').find((file) => file.path.includes('apt.conf.d'))!.content);
    const { stdout } = spawnSync('apt-config', ['-c', path, 'dump', 'Unattended-Upgrade'], { encoding: 'utf8' });
    expect(stdout).toContain('Package-Blacklist:: "linux-";');
  });

  it.runIf(has('systemd-analyze'))("systemd, with Flatcar's folder of programs and rpm-ostree's proxy", () => {
    const root = scratch();
    const place = (path: string, content: string) => {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
      return join(root, path);
    };
    const [preamble, , install] = everythingFor('coreos', 'x86_64');
    const script = `systemctl() { :; }; rpm-ostree() { :; }\n${preamble.content}${install.content}`;
    spawnSync('bash', ['--norc', '-euo', 'pipefail', '-c', script.replaceAll('/run/', `${root}/run/`)]);
    expect(readFileSync(join(root, 'run/keelson-ostree.env'), 'utf8')).toContain(
      'https_proxy=http://proxy.example.com',
    );
    const floors = systemFiles(aCluster({ binDir: '/opt/bin' }), aHost()).find(({ path }) =>
      path.endsWith('.service'),
    )!;
    const units = [
      place('run/systemd/system/rpm-ostreed.service', '[Service]\nExecStart=/bin/true\n'),
      place(floors.path, floors.content),
    ];
    const { stdout, stderr, status } = spawnSync('systemd-analyze', ['verify', '--man=no', ...units], {
      encoding: 'utf8',
    });
    expect(`${stdout}${stderr}`).not.toContain(root);
    expect(status).toBe(0);
  });
});
