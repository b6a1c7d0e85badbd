// The scripts, run by the real package managers on a root and a repository that each test makes in a folder of its own.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { sh, type Script } from '../../../cluster/shell.ts';
import { debian } from '../../../cluster/systems/debian.ts';
import {
  checkPackages,
  checkRepository,
  isVersion,
  packagePreamble,
  STILL_LOCKED,
} from '../../../cluster/systems/packages.ts';
import { redhat } from '../../../cluster/systems/redhat.ts';
import { suse } from '../../../cluster/systems/suse.ts';
import type { PackageManager } from '../../../cluster/systems/system.ts';
import { aHost } from '../specs.ts';

const where = (program: string) => spawnSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).stdout.trim();
const can = (...programs: string[]) => process.getuid?.() === 0 && programs.every(where);
const VERSIONS = ['1.33.4', '1.33.40', '1.34.1'];

function bench(manager: PackageManager, settings = {}) {
  const root = mkdtempSync(join(tmpdir(), 'keelson-packages-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const place = (path: string, content: string, mode = 0o644) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode });
  };
  /** Puts a program on the scripts' path that works on this root alone. */
  const confine = (program: string, ...options: string[]) =>
    place(`shims/${program}`, `#!/bin/bash\n${sh`exec ${[where(program), ...options]} "$@"`.source}\n`, 0o755);
  const attempt = (script: Script) => {
    const source = sh`${[packagePreamble(manager, aHost('node1', { settings }).settings), script]}`.source;
    const env = { ...process.env, LC_ALL: 'C', PATH: `${root}/shims:${process.env.PATH}` };
    const input = source.replaceAll(/ \/etc\//g, ` ${root}/etc/`);
    const { status, stdout, stderr } = spawnSync('bash', ['--norc', '-euo', 'pipefail', '-c', input], {
      env,
      encoding: 'utf8',
    });
    return { status, stdout, output: stdout + stderr };
  };
  const run = (script: Script) => {
    const { status, stdout, output } = attempt(script);
    expect(status, output).toBe(0);
    return stdout;
  };
  return { root, place, confine, attempt, run };
}

type Bench = ReturnType<typeof bench>;

function withDebs({ root, place, confine }: Bench): void {
  for (const version of VERSIONS) {
    place(
      'deb/DEBIAN/control',
      `Package: probe\nVersion: 2:${version}-1\nArchitecture: all\nMaintainer: nobody\nDescription: probe\n`,
    );
    mkdirSync(join(root, 'repository'), { recursive: true });
    execFileSync('dpkg-deb', ['-Znone', '--build', join(root, 'deb'), join(root, `repository/${version}.deb`)]);
  }
  place(
    'repository/Packages',
    execFileSync('dpkg-scanpackages', ['--multiversion', '.'], {
      cwd: join(root, 'repository'),
      encoding: 'utf8',
      stdio: 'pipe',
    }),
  );
  for (const folder of [
    'var/lib/dpkg/updates',
    'var/lib/dpkg/info',
    'var/cache/apt/archives/partial',
    'var/log/apt',
    'etc/apt/apt.conf.d',
    'etc/apt/preferences.d',
  ]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  place('var/lib/dpkg/status', '');
  // apt reads this before the machine's own settings, which it then never finds.
  place(
    'apt.conf',
    `Dir "${root}/"; Dir::State::status "${root}/var/lib/dpkg/status"; Dir::Bin::dpkg "${root}/shims/dpkg"; APT::Sandbox::User "root";`,
  );
  confine('dpkg', `--root=${root}`, `--log=${root}/dpkg.log`);
  confine('dpkg-query', `--admindir=${root}/var/lib/dpkg`);
  for (const program of ['apt-get', 'apt-cache', 'apt-mark']) {
    place(
      `shims/${program}`,
      `#!/bin/bash\n${sh`APT_CONFIG=${`${root}/apt.conf`} exec ${where(program)} "$@"`.source}\n`,
      0o755,
    );
  }
}

function buildRpm({ root, place }: Pick<Bench, 'root' | 'place'>, name: string, version: string): void {
  const header = `Name: ${name}\nEpoch: 2\nVersion: ${version}\nRelease: 1\nSummary: probe\nLicense: MIT\nBuildArch: noarch`;
  place('probe.spec', `${header}\n%description\nprobe\n%files\n`);
  const macros = [`_topdir ${root}/build`, `_rpmdir ${root}/repository`, `_dbpath ${root}/build/db`].flatMap(
    (macro) => ['--define', macro],
  );
  execFileSync('rpmbuild', ['-bb', '--nodeps', ...macros, join(root, 'probe.spec')], { stdio: 'pipe' });
}

function withRpms({ root, place, confine }: Bench): void {
  for (const version of VERSIONS) {
    buildRpm({ root, place }, 'probe', version);
  }
  execFileSync('createrepo_c', [join(root, 'repository')], { stdio: 'pipe' });
  confine('rpm', `--root=${root}`);
  place('etc/os-release', 'ID="opensuse-leap"\n');
}

function withDnf(on: Bench): void {
  withRpms(on);
  on.place('etc/dnf/plugins/versionlock.list', '');
  on.place(
    'etc/dnf/plugins/versionlock.conf',
    `[main]\nenabled=1\nlocklist=${on.root}/etc/dnf/plugins/versionlock.list\n`,
  );
  const library = execFileSync('/usr/bin/python3', ['-c', 'import dnf; print(dnf.__path__[0])'], { encoding: 'utf8' });
  on.place(
    'etc/dnf/dnf.conf',
    `[main]\npluginpath=${library.trim()}-plugins\npluginconfpath=${on.root}/etc/dnf/plugins\n`,
  );
  on.confine('dnf', `--installroot=${on.root}`, '--releasever=9', `--config=${on.root}/etc/dnf/dnf.conf`);
}

function withZypper(on: Bench): void {
  withRpms(on);
  // Debian's libzypp calls it by a name that its libsolv has dropped.
  on.place('shims/repo2solv.sh', '#!/bin/sh\nexec repo2solv "$@"\n', 0o755);
  on.confine('zypper', `--root=${on.root}`);
  // It also fails on a database with nothing in it, which no real system has.
  buildRpm(on, 'base', '1');
  on.run(sh`rpm --install ${`${on.root}/repository/noarch/base-1-1.noarch.rpm`}`);
}

describe.each([
  { name: 'apt', manager: debian.packages!, prepare: withDebs, programs: ['apt-get', 'dpkg-scanpackages'] },
  { name: 'dnf', manager: redhat.packages!, prepare: withDnf, programs: ['dnf', 'rpmbuild', 'createrepo_c'] },
  { name: 'zypper', manager: suse.packages!, prepare: withZypper, programs: ['zypper', 'rpmbuild', 'createrepo_c'] },
])('$name', ({ manager, prepare, programs }) => {
  it.runIf(can(...programs))(
    'takes a repository, and pins, holds, upgrades, goes back and removes',
    { timeout: 300_000 },
    () => {
      const on = bench(manager);
      prepare(on);
      const repository = { name: 'probes', url: `file://${on.root}/repository`, suite: './', unsigned: true };
      for (const { path, content } of manager.repositoryFiles!(repository)) on.place(path, content);
      const after = (...scripts: Script[]) => {
        on.run(sh`${scripts}`);
        return on.run(sh`${[manager.installed, manager.held]}`).replace(/^base .*\n/m, '');
      };
      const install = (version: string, downloadOnly = false) =>
        manager.install([{ name: 'probe', version }], downloadOnly);

      expect(after(install('1.33.4', true))).toBe('');
      expect(on.attempt(install('1.35.0')).status).not.toBe(0);
      expect(after(install('1.33.4'), manager.hold!(['probe'], true), manager.upgrade(false))).toBe(
        'probe 2:1.33.4-1\nprobe\n',
      );
      expect(after(manager.hold!(['probe'], false), manager.upgrade(true))).toBe('probe 2:1.34.1-1\n');
      expect(after(install('2:1.33.40-1'))).toBe('probe 2:1.33.40-1\n');
      expect(after(manager.remove(['probe']))).toBe('');
    },
  );
});

describe('a lock', () => {
  const locked = sh`busy() { [[ -e freed ]] || { touch freed; echo 'E: Could not get lock /var/lib/dpkg/lock-frontend'; return 100; }; echo done; }
sleep() { :; }`;

  it('is waited out', () => {
    const on = bench(debian.packages!);
    expect(on.run(sh`cd ${on.root}; ${locked}; patiently busy`)).toBe('Waiting for the lock of busy.\ndone\n');
  });

  it('ends the script once the time is up, even where a failure would be passed over', () => {
    const on = bench(debian.packages!, { system: { os: { packages: { lockSeconds: 0 } } } });
    const { status, output } = on.attempt(sh`cd ${on.root}; ${locked}; patiently busy || true`);
    expect([status, output.trim().split('\n').at(-1)]).toEqual([1, `${STILL_LOCKED} after 0 s.`]);
  });

  it('is not what any other failure is taken for', () => {
    expect(bench(debian.packages!).attempt(sh`patiently bash -c 'exit 100'`).status).toBe(100);
  });
});

it('gives the package manager the proxies, unless told not to', () => {
  const proxy = { http_proxy: "http://me:it's $(secret)@proxy:3128" };
  const seen = (os: object) =>
    bench(debian.packages!, { proxy, system: { os } })
      .run(sh`echo "\${http_proxy-}"`)
      .trim();
  expect(seen({})).toBe(proxy.http_proxy);
  expect(seen({ packages: { withoutProxy: true } })).toBe(process.env.http_proxy ?? '');
});

it.each([
  ['1.33.4-1.1', '1.33.4', true],
  ['1.33.40-1.1', '1.33.4', false],
  ['5:28.0.1-1~debian.12', '28.0', true],
  ['5:28.0.1-1~debian.12', '5:28.0.1-1~debian.12', true],
  ['5:28.0.1-1', '4:28.0.1-1', false],
])('%s is version %s: %s', (installed, wanted, expected) => {
  expect(isVersion(installed, wanted)).toBe(expected);
});

it('refuses names that a package manager would take for something else', () => {
  expect(() => checkPackages([{ name: '--purge' }])).toThrow("not a package's name");
  expect(() => checkPackages([{ name: 'a', version: '1 b' }])).toThrow('not a version');
  expect(() => checkRepository({ name: '../a', url: 'https://a' })).toThrow('cannot name');
  expect(() => checkRepository({ name: 'a', url: 'https://a\ngpgcheck=0' })).toThrow('line break');
});
