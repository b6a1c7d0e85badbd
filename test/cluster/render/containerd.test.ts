import { parse } from 'smol-toml';
import { expect, it } from 'vitest';
import { containerdFiles } from '../../../cluster/render/containerd.ts';
import type { ContainerdSettings } from '../../../cluster/spec.ts';
import { aCluster, aHost } from '../specs.ts';
import { contentOf, expectGolden } from './golden.ts';

function render(version: string, containerd: Partial<ContainerdSettings> = {}, proxy = {}) {
  const host = aHost('node1', { settings: { containerd, proxy } });
  return containerdFiles(aCluster(), host, version, 'registry.k8s.io/pause:3.10');
}

const mirror = { capabilities: ['pull', 'resolve'], skipVerify: false, overridePath: false };
const EVERYTHING: Partial<ContainerdSettings> = {
  oomScore: -500,
  metricsAddress: '127.0.0.1:1338',
  runtimes: [
    { name: 'runc', type: 'io.containerd.runc.v2', options: { Root: '', SystemdCgroup: 'true' } },
    { name: 'kata', type: 'io.containerd.kata.v2', options: {} },
  ],
  runtimeOptions: {
    restrict_oom_score_adj: true,
    max_concurrent_downloads: 5,
    discard_unpacked_layers: true,
    stream_idle_timeout: '1h',
  },
  credentials: [{ registry: 'registry.example.com:5000', username: 'ops', password: 'a"b\\c\n' }],
  mirrors: [
    {
      prefix: 'docker.io',
      hosts: [
        { ...mirror, url: 'https://z.example.com' },
        { ...mirror, url: 'http://a.example.com:5000' },
      ],
    },
    {
      prefix: 'quay.io',
      server: 'https://quay.io',
      hosts: [
        {
          ...mirror,
          url: 'https://m.example.com/v2/quay',
          overridePath: true,
          ca: ['/etc/certs/ca.pem'],
          client: [['/etc/certs/client.pem', '']],
          headers: { Authorization: ['Basic b3BzOng='] },
        },
      ],
    },
  ],
  extraToml: '[debug]\nformat = "json"\n[plugins."io.containerd.gc.v1.scheduler"]\npause_threshold = 0.0\n',
};

it.each(['1.7.24', '2.1.9'])('renders containerd %s', async (version) => {
  await expectGolden(`containerd-${version}`, render(version));
  const proxy = { https_proxy: 'http://ops:p%40$s@proxy:3128', no_proxy: 'localhost,10.0.0.0/8' };
  await expectGolden(`containerd-${version}-everything`, render(version, EVERYTHING, proxy));
});

it('names the CNI folder as containerd 2.0 reads it', () => {
  expect(contentOf(render('2.0.11'), 'config.toml')).toContain('bin_dir = "/opt/cni/bin"');
});

it("keeps users' text as text", () => {
  const rootDir = '/a"\n[evil]\nb = \'\\';
  const config = parse(contentOf(render('2.1.9', { rootDir }), 'config.toml'));
  expect(config.root).toBe(rootDir);
  expect(config).not.toHaveProperty('evil');
});

it('reads extra TOML the same with CRLF and a byte-order mark', () => {
  const extraToml = `\uFEFF${EVERYTHING.extraToml!.replaceAll('\n', '\r\n')}`;
  expect(render('2.1.9', { ...EVERYTHING, extraToml })).toEqual(render('2.1.9', EVERYTHING));
});

it('says where extra TOML is broken without quoting it', () => {
  const broken = () => render('2.1.9', { extraToml: 'a = 1\npassword = hunter2' });
  expect(broken).toThrow(/^node1: containerd_extra_args is not valid TOML at its line 2, column \d+\. Correct it\.$/);
});

it.each([
  ['2.1.9', '[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "a"'],
  ['1.7.24', '[plugins."io.containerd.cri.v1.runtime"]\nenable_cdi = true'],
  ['1.7.24', 'version = 3'],
])('refuses extra TOML that containerd %s would not read', (version, extraToml) => {
  expect(() => render(version, { extraToml })).toThrow(`no effect on containerd ${version}`);
});

it.each(['..', '../../cron.d', ''])('refuses the mirror prefix %j', (prefix) => {
  expect(() => render('2.1.9', { mirrors: [{ prefix, hosts: [] }] })).toThrow('is not a registry');
});
