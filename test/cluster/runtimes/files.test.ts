// What each runtime gets, and what the programs that read it say. A check is skipped where its program is missing.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { programsOf, PROGRAMS } from '../../../cluster/components.ts';
import { dockerdArguments } from '../../../cluster/runtimes/docker.ts';
import { prepareExtras } from '../../../cluster/runtimes/extras.ts';
import { RUNTIME_PROGRAMS } from '../../../cluster/runtimes/programs.ts';
import { runtimeOf } from '../../../cluster/runtimes/table.ts';
import type { NodeScope } from '../../../cluster/scope.ts';
import type { HostFile } from '../../../cluster/spec.ts';
import { contentOf, expectGolden } from '../render/golden.ts';
import { filesOf, SAMPLES, sampleScope } from './samples.ts';

const LAB = process.env.LAB ?? '/var/tmp/lab';

function find(name: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

function run(program: string, args: string[]): { status: number | null; stdout: string; stderr: string } {
  return spawnSync(program, args, { encoding: 'utf8' });
}

/** Gives the folder that stands for a host's root. */
function written(files: Pick<HostFile, 'path' | 'content'>[]): string {
  const root = mkdtempSync(join(tmpdir(), 'keelson-runtime-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const { path, content } of files) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, content);
  }
  return root;
}

function scriptsOf(scope: NodeScope): HostFile[] {
  const { cluster, host } = scope;
  const runtime = runtimeOf(host);
  const scripts = {
    beforeRestart: runtime.beforeRestart,
    afterRestart: runtime.afterRestart(scope),
    prepareExtras: prepareExtras(host),
    loadImage: runtime.loadImage(scope, '/cache/image.tar', 'registry.k8s.io/pause:3.10'),
    endPods: runtime.endPods(cluster.binDir),
    clear: runtime.clear(cluster.binDir, runtime.fixed(host)),
    ...Object.fromEntries(
      programsOf(scope).map((one) => [`unpack-${one}`, PROGRAMS[one].unpack?.('/cache/a', '/scratch')]),
    ),
  };
  return Object.entries(scripts).flatMap(([name, script]) =>
    script?.source ? [{ path: `/${name}.sh`, mode: '0755', content: `${script.source}\n` }] : [],
  );
}

describe.each(Object.keys(SAMPLES))('%s', (name) => {
  test('has these files and scripts', async () => {
    const scope = await sampleScope(name);
    await expectGolden(`runtime-${name}`, [...filesOf(scope), ...scriptsOf(scope)]);
  });

  test.skipIf(!find('shellcheck'))('passes shellcheck', async () => {
    const scripts = scriptsOf(await sampleScope(name));
    const root = written(scripts);
    const { status, stdout } = run('shellcheck', ['--shell=bash', ...scripts.map(({ path }) => root + path)]);
    expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  });

  test.skipIf(!find('systemd-analyze'))('passes systemd-analyze verify', async () => {
    // It wants each program to exist.
    const units = filesOf(await sampleScope(name))
      .filter(({ path }) => path.endsWith('.service'))
      .map((unit) => ({ ...unit, content: unit.content.replace(/^(Exec\w+=-?)\S+/gm, '$1/bin/true') }));
    const root = written(units);
    const { status, stderr } = run('systemd-analyze', ['verify', '--man=no', ...units.map(({ path }) => root + path)]);
    const ours = stderr.split('\n').filter((line) => units.some(({ path }) => line.includes(basename(path))));
    expect({ status, ours }).toEqual({ status: 0, ours: [] });
  });
});

describe.each([
  ['containerd-1.7-extras', `${LAB}/debs/usr/bin/containerd`, 'io.containerd.grpc.v1.cri'],
  ['containerd-2-extras', `${LAB}/newer/usr/bin/containerd`, 'io.containerd.cri.v1.runtime'],
])('%s', (name, containerd, plugin) => {
  test.skipIf(run(containerd, ['--version']).status !== 0)('is read by containerd', async () => {
    const root = written(filesOf(await sampleScope(name)));
    const { stdout, stderr } = run(containerd, ['--config', `${root}/etc/containerd/config.toml`, 'config', 'dump']);
    expect(stderr).not.toMatch(/unknown|ignoring|error/i);
    const runtimes = {
      crun: { options: { BinaryName: '/usr/local/bin/crun', SystemdCgroup: true } },
      youki: { options: { BinaryName: '/usr/local/bin/youki' } },
      runsc: { runtime_type: 'io.containerd.runsc.v1' },
      'kata-qemu': { runtime_type: 'io.containerd.kata-qemu.v2', privileged_without_host_devices: true },
    };
    expect(parse(stdout)).toMatchObject({ plugins: { [plugin]: { containerd: { runtimes } } } });
  });
});

const validates = run('dockerd', ['--help']).stdout?.includes('--validate');

test.skipIf(!validates).each(['docker', 'docker-everything'])('%s passes dockerd --validate', async (name) => {
  const root = written([{ path: '/daemon.json', content: '{}' }]);
  const args = [
    `--config-file=${root}/daemon.json`,
    '--validate',
    ...dockerdArguments({ ...(await sampleScope(name)), pauseImage: '' }),
  ];
  const { status, stdout, stderr } = run('dockerd', args);
  expect({ status, said: stdout + stderr }).toEqual({ status: 0, said: expect.stringContaining('configuration OK') });
  expect(run('dockerd', [...args, '--dns=nonsense']).status).not.toBe(0);
});

test.skipIf(!find('crio'))('CRI-O knows every setting in its file', async () => {
  const files = filesOf(await sampleScope('crio-everything'));
  const root = written(files);
  const args = [`--config=${root}/etc/crio/crio.conf`, `--config-dir=${root}/none`, 'config'];
  const { status, stdout, stderr } = run('crio', args);
  expect(status, stderr).toBe(0);
  // It prints what it understood, and puts a # before what is its default.
  const ours = contentOf(files, 'crio.conf');
  const keys = ours.match(/^\w+(?= = )/gm) ?? [];
  expect(keys.filter((key) => !new RegExp(`^(# )?${key} = `, 'm').test(stdout))).toEqual([]);
  const { runtimes } = (parse(ours) as { crio: { runtime: { runtimes: object } } }).crio.runtime;
  expect(parse(stdout)).toMatchObject({ crio: { root: '/data/crio', runtime: { default_runtime: 'runc', runtimes } } });
});

describe.skipIf(!find('skopeo'))("CRI-O's library", () => {
  test('reads the registries and the credentials', async () => {
    const root = written(filesOf(await sampleScope('crio-everything')));
    const conf = `--registries-conf=${root}/etc/containers/registries.conf.d/10-keelson.conf`;
    // A blocked registry is refused before any connection.
    expect(run('skopeo', [conf, 'inspect', 'docker://blocked.example.com/a']).stderr).toMatch(/is blocked in/);
    const login = run('skopeo', [
      conf,
      'login',
      `--authfile=${root}/etc/crio/config.json`,
      '--get-login',
      '10.0.0.2:5000',
    ]);
    expect(login.stdout.trim()).toBe('ops');
  });
});

test("CRI-O's password keeps its quotes and colons", async () => {
  const { auths } = JSON.parse(contentOf(filesOf(await sampleScope('crio-everything')), 'config.json'));
  expect(Buffer.from(auths['10.0.0.2:5000'].auth, 'base64').toString()).toBe('ops:a"b\\c:d');
});

test.each([
  [
    'crio',
    ['cri-o/bin/crio', 'cri-o/bin/pinns', 'cri-o/bin/conmon', 'cri-o/bin/conmonrs', 'cri-o/bin/crun', 'cri-o/bin/runc'],
    ['cri-o/bin/crictl', 'cri-o/etc/crio', 'cri-o/completions/bash/crio'],
  ],
  ['criDockerd', ['cri-dockerd/cri-dockerd'], []],
  ['youki', ['youki'], ['README.md', 'LICENSE']],
] as const)("only the programs are taken from %s's archive", (program, wanted, others) => {
  const root = written([...wanted, ...others].map((path) => ({ path: `/in/${path}`, content: path })));
  mkdirSync(`${root}/out`);
  run('tar', ['-czf', `${root}/a.tgz`, '-C', `${root}/in`, ...readdirSync(`${root}/in`)]);
  const { status, stderr } = run('bash', [
    '-ec',
    RUNTIME_PROGRAMS[program].unpack!(`${root}/a.tgz`, `${root}/out`).source,
  ]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(readdirSync(`${root}/out`).sort()).toEqual(wanted.map((path) => basename(path)).sort());
});
