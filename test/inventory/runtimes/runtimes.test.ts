import { expect, test } from 'vitest';
import { moduleOf } from '../../../cluster/addons/table.ts';
import { artifact } from '../../../cluster/downloads.ts';
import { releaseFor } from '../../../cluster/releases.ts';
import { runtimeOf } from '../../../cluster/runtimes/table.ts';
import { runtimeVersion } from '../../../cluster/runtimes/versions.ts';
import { filesOf } from '../../cluster/runtimes/samples.ts';
import { nodeScopeOf } from '../../cluster/facts.ts';
import { BUILT, KUBESPRAY_HOSTS, machine, site, vaulted } from '../site.ts';

const CRIO = { container_manager: 'crio' };
const DOCKER = { container_manager: 'docker' };
const GITHUB = 'https://github.com';
const GOOGLE = 'https://storage.googleapis.com';

// prettier-ignore
test.each([
  ['crio', CRIO, `${GOOGLE}/cri-o/artifacts/cri-o.arm64.v1.34.11.tar.gz`],
  ['skopeo', CRIO, `${GITHUB}/lework/skopeo-binary/releases/download/v1.16.1/skopeo-linux-arm64`],
  ['criDockerd', DOCKER, `${GITHUB}/Mirantis/cri-dockerd/releases/download/v0.3.26/cri-dockerd-0.3.26.arm64.tgz`],
  ['crun', { crun_enabled: true }, `${GITHUB}/containers/crun/releases/download/1.17/crun-1.17-linux-arm64`],
  ['youki', { youki_enabled: true }, `${GITHUB}/youki-dev/youki/releases/download/v0.5.7/youki-0.5.7-aarch64-gnu.tar.gz`],
  ['runsc', { gvisor_enabled: true }, `${GOOGLE}/gvisor/releases/release/20260817.0/aarch64/runsc`],
  ['runscShim', { gvisor_enabled: true }, `${GOOGLE}/gvisor/releases/release/20260817.0/aarch64/containerd-shim-runsc-v1`],
  ['kata', { kata_containers_enabled: true }, `${GITHUB}/kata-containers/kata-containers/releases/download/3.32.0/kata-static-3.32.0-arm64.tar.zst`],
] as const)('%s comes from its makers, with a digest', async (program, vars, url) => {
  const { cluster, errors, unbuilt } = await site({ ...BUILT, ...vars });
  expect([...errors, ...unbuilt]).toEqual([]);
  const file = artifact(cluster, program, runtimeVersion(program, { kubernetes: '1.34.3' }), 'arm64', true);
  expect(file).toMatchObject({ urls: [url], digest: expect.stringMatching(/^sha(256:\w{64}|512:\w{128})$/) });
  expect(url.split('/').at(-1)).toBe(file.publishedName);
});

test("a mirror's URL may name the machine in either of Ansible's ways", async () => {
  const { cluster, errors } = await site(`gvisor_enabled: true
gvisor_version: 20260810.0
gvisor_runsc_download_url: "https://files.example/{{ gvisor_version }}/{{ ansible_architecture }}/runsc"
gvisor_containerd_shim_runsc_download_url: "https://files.example/{{ ansible_facts['architecture'] }}/shim"`);
  expect([errors, cluster.versions.gvisor]).toEqual([[], '20260810.0']);
  const urls = (['runsc', 'runscShim'] as const).flatMap(
    (one) => artifact(cluster, one, '20260810.0', 'amd64', true).urls,
  );
  expect(urls).toEqual(['https://files.example/20260810.0/x86_64/runsc', 'https://files.example/x86_64/shim']);
});

test('hosts may differ, and a RuntimeClass keeps its pods to those that have it', async () => {
  const hosts = KUBESPRAY_HOSTS.replace('w1 ', 'w1 container_manager=crio crun_enabled=true ');
  const { spec, host, errors } = await site({ ...BUILT, youki_enabled: true }, { hosts });
  expect(errors).toEqual([]);
  expect(spec.hosts.map((one) => runtimeOf(one).name)).toEqual(['containerd', 'crio', 'containerd']);
  const selector = { 'runtime.keelson.io/crun': 'true' };
  expect([host('w1').settings.labels, host('w2').settings.labels]).toEqual([selector, {}]);
  const addon = spec.addons!.wanted.find(({ name }) => name === 'runtime-classes')!;
  const [crun, youki] = moduleOf(addon).objects!({ settings: addon.settings } as never, []);
  expect(crun).toMatchObject({ metadata: { name: 'crun' }, handler: 'crun', scheduling: { nodeSelector: selector } });
  expect(youki).not.toHaveProperty('scheduling');
});

test("a registry's password is sealed, from a vault or not", async () => {
  const auth = (password: string): string =>
    `container_manager: crio\ncrio_registry_auth:\n  - {registry: r.example, username: ops, password: ${password}}\n`;
  const files = { 'group_vars/all/vault.yml': vaulted('hidden: hunter2') };
  for (const { spec, unsealed, errors } of [
    await site(auth('hunter2')),
    await site(auth('"{{ hidden }}"'), { files }),
  ]) {
    expect(errors).toEqual([]);
    expect(JSON.stringify(spec)).not.toContain('hunter2');
    expect(unsealed(spec).hosts[0]?.settings.runtime?.crio?.credentials[0]?.password).toBe('hunter2');
  }
});

test.each<[object, string]>([
  [{ ...CRIO, crio_default_runtime: 'nope' }, 'crio_default_runtime'],
  [{ ...CRIO, crio_registries: [{ location: 'https://r.example' }] }, 'crio_registries'],
  [{ ...CRIO, crio_registries: [{ location: 'r.example' }, { location: 'r.example' }] }, 'crio_registries'],
  [{ ...CRIO, crio_insecure_registries: ['10.0.0.0/8'] }, 'crio_insecure_registries'],
  [{ ...CRIO, crio_cgroup_manager: 'cgroupfs' }, 'crio_cgroup_manager'],
  [{ ...CRIO, crio_remap_enable: true }, 'crio_remap_enable'],
  [{ ...CRIO, gvisor_enabled: true }, 'gvisor_enabled'],
  [{ ...DOCKER, docker_options: '--label="a b"' }, 'docker_options'],
  [{ ...DOCKER, docker_version: '19.03' }, 'docker_version'],
  [{ ...DOCKER, docker_cgroup_driver: 'cgroupfs' }, 'docker_cgroup_driver'],
  [{ ...DOCKER, docker_package_info: { pkgs: ['moby'] } }, 'docker_package_info'],
  [{ ...DOCKER, resolvconf_mode: 'docker_dns', dns_servers: ['192.0.2.53'] }, 'dns_servers'],
  [{ crun_enabled: true, crun_version: '1.99' }, 'crun_version'],
  [{ kata_containers_enabled: true, kata_containers_dir: '/srv/kata' }, 'kata_containers_dir'],
])('%j is refused by name, with its line', async (vars, name) => {
  const { errors, unbuilt } = await site({ ...BUILT, ...vars });
  expect([...errors, ...unbuilt]).toEqual([expect.stringMatching(new RegExp(`main\\.yml:\\d+.*${name}`))]);
});

test('the settings of a runtime that no host has change nothing', async () => {
  const vars = {
    crio_cgroup_manager: 'cgroupfs',
    crio_remap_enable: true,
    docker_orphan_clean_up: true,
    docker_version: 'x',
  };
  const { errors, unbuilt, host } = await site({ ...BUILT, ...vars });
  expect([errors, unbuilt, host('w1').settings.runtime]).toEqual([[], [], undefined]);
});

/** With this system on w1, and Debian on the rest. */
async function filesOn(id: string, vars: object) {
  const own = { ...machine('w1', '192.0.2.21'), os: { id, like: [], version: '15', name: id } };
  const machines = { cp1: machine('cp1', '192.0.2.11'), w1: own, w2: machine('w2', '192.0.2.22') };
  const { spec, errors, warnings } = await site({ ...BUILT, ...vars }, { machines });
  expect(errors).toEqual([]);
  const file = (host: string, name: string) =>
    filesOf({ ...nodeScopeOf(spec, host), release: releaseFor('1.33.4') }).find(({ path }) => path.endsWith(name))
      ?.content;
  return { file, warnings };
}

test('dockerd gets no log options on SUSE, whose daemon.json has them', async () => {
  const usual = await filesOn('sles', DOCKER);
  expect(usual.file('w1', '/docker.service')).not.toContain('log-opt');
  expect(usual.file('w2', '/docker.service')).toContain('--log-opt max-size=50m');
  expect(usual.warnings).toEqual([]);
  const { warnings } = await filesOn('sles', { ...DOCKER, docker_log_opts: '--log-opt max-size=1g' });
  expect(warnings).toEqual([expect.stringMatching(/main\.yml:\d+.*docker_log_opts has no effect on SUSE/)]);
});

test("containerd finds its own shim before Flatcar's, and its unit is as before elsewhere", async () => {
  const { file } = await filesOn('flatcar', { bin_dir: '/opt/bin' });
  expect(file('w1', '/containerd.service')).toMatch(/^Environment="?PATH=\/opt\/bin:/m);
  expect(file('w2', '/containerd.service')).not.toContain('PATH');
});

test('a signature policy in the usual place is not written over', async () => {
  const { file } = await filesOn('debian', { ...CRIO, crio_signature_policy: '/etc/crio/policy.json' });
  expect(file('w1', '/crio.conf')).toContain('signature_policy = "/etc/crio/policy.json"');
  expect(file('w1', '/etc/crio/policy.json')).toBeUndefined();
});
