import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { render, sourcesOf, wishOf } from '../../cluster/addons/render.ts';
import { moduleOf } from '../../cluster/addons/table.ts';
import { parseManifest, withEdits } from '../../cluster/addons/manifest.ts';
import { Listing, scopeOf } from '../../cluster/bundle/listing.ts';
import { startingRelease } from '../../cluster/bundle/needs.ts';
import { imagesIn } from '../../cluster/bundle/pods.ts';
import { endpointsOf, registriesOf } from '../../cluster/bundle/registries.ts';
import { placesOfFile } from '../../cluster/bundle/supply.ts';
import { runtime, tools } from '../../cluster/components.ts';
import { UPSTREAM } from '../addons/rendered.ts';
import { BUILT, site } from '../inventory/site.ts';

const IN_USE = join(process.env.KEELSON_SHARED ?? join(UPSTREAM, '..'), 'variables-in-use.tsv');
const MIRROR = 'mirror.example.com';

const names = (text: string) => text.trim().split(/\s+/);
const calico = { kube_network_plugin: 'calico' };

/** Mirror variables, with what turns their component on. */
const HONOURED: [string, object][] = [
  [
    `kubeadm_download_url kubelet_download_url kubectl_download_url containerd_download_url runc_download_url
    cni_download_url etcd_download_url crictl_download_url nerdctl_download_url dl_k8s_io_url github_url
    kube_image_repo kubeadm_image_repo docker_image_repo pod_infra_image_repo coredns_image_repo nginx_image_repo`,
    {},
  ],
  ['etcd_image_repo quay_image_repo', { etcd_deployment_type: 'kubeadm' }],
  ['haproxy_image_repo', { loadbalancer_apiserver_type: 'haproxy' }],
  ['helm_download_url get_helm_url', { helm_enabled: true }],
  ['crun_download_url', { crun_enabled: true }],
  ['youki_download_url', { youki_enabled: true }],
  ['kata_containers_download_url', { kata_containers_enabled: true }],
  [
    'gvisor_runsc_download_url gvisor_containerd_shim_runsc_download_url storage_googleapis_url',
    { gvisor_enabled: true },
  ],
  ['crio_download_url skopeo_download_url', { container_manager: 'crio' }],
  ['cri_dockerd_download_url', { container_manager: 'docker' }],
  ['calico_node_image_repo calico_cni_image_repo calico_policy_image_repo', calico],
  ['calicoctl_download_url calico_crds_download_url', calico],
  ['calico_typha_image_repo', { ...calico, typha_enabled: true }],
  ['cilium_image_repo cilium_operator_image_repo', { kube_network_plugin: 'cilium' }],
  ['flannel_image_repo flannel_init_image_repo', { kube_network_plugin: 'flannel' }],
  ['kube_router_image_repo', { kube_network_plugin: 'kube-router' }],
  ['multus_image_repo github_image_repo', { ...calico, kube_network_plugin_multus: true }],
  ['nodelocaldns_image_repo', { enable_nodelocaldns: true }],
  ['dnsautoscaler_image_repo', { enable_dns_autoscaler: true }],
  [
    'cert_manager_controller_image_repo cert_manager_cainjector_image_repo cert_manager_webhook_image_repo',
    { cert_manager_enabled: true },
  ],
  ['metallb_controller_image_repo metallb_speaker_image_repo', { metallb_enabled: true, kube_proxy_strict_arp: true }],
  ['ingress_nginx_controller_image_repo', { ingress_nginx_enabled: true }],
  ['metrics_server_image_repo', { metrics_server_enabled: true }],
  ['dashboard_image_repo dashboard_metrics_scraper_repo', { dashboard_enabled: true }],
  ['local_path_provisioner_image_repo', { local_path_provisioner_enabled: true }],
  ['local_volume_provisioner_image_repo', { local_volume_provisioner_enabled: true }],
  ['registry_image_repo', { registry_enabled: true }],
];

const REGISTRY_MIRRORS = {
  containerd_registries_mirrors: {
    containerd_registries_mirrors: [{ prefix: 'quay.io', mirrors: [{ host: `https://${MIRROR}` }] }],
  },
  containerd_registries: { containerd_registries: { 'quay.io': `https://${MIRROR}` } },
  crio_registries: {
    container_manager: 'crio',
    crio_registries: [{ prefix: 'quay.io', location: 'quay.io', mirrors: [{ location: MIRROR }] }],
  },
};

/** Those of components that Keelson lacks, with the switch that it refuses. */
const LACKED: [string, object][] = [
  ['alb_ingress_image_repo', { ingress_alb_enabled: true }],
  ['aws_ebs_csi_plugin_image_repo', { aws_ebs_csi_enabled: true }],
  [
    `cinder_csi_plugin_image_repo csi_attacher_image_repo csi_node_driver_registrar_image_repo
    csi_provisioner_image_repo csi_resizer_image_repo csi_snapshotter_image_repo`,
    { cinder_csi_enabled: true },
  ],
  ['snapshot_controller_image_repo', { csi_snapshot_controller_enabled: true }],
  ['kube_ovn_container_image_repo', { kube_network_plugin: 'kube-ovn' }],
];

const WARNED_OF = names(`
  addon_resizer_image_repo cilium_init_image_repo install_socat_image_repo calico_flexvol_image_repo
  cephfs_provisioner_image_repo flannel_cni_download_url krew_download_url netcheck_agent_image_repo
  netcheck_server_image_repo rbd_provisioner_image_repo weave_kube_image_repo weave_npc_image_repo
  crictl_image_info_command crictl_image_pull_command nerdctl_image_info_command nerdctl_image_pull_command`);

/** What hosts would download and pods would run. Where the makers' manifests are at hand, pods are read from those. */
async function fetched(vars: object) {
  const read = await site({ ...BUILT, kube_version: '1.34.3', ...vars });
  expect([...read.errors, ...read.unbuilt]).toEqual([]);
  const spec = read.unsealed(read.spec);
  const release = startingRelease(spec.cluster);
  const listing = new Listing(['amd64']);
  listing.addHosts({ spec, releases: [release] });
  const ofAddons = spec.addons!.wanted.flatMap((addon) => {
    const wish = wishOf(addon, { ...scopeOf(spec), kubernetes: release.kubernetes, nodeCount: 3 });
    const sources = sourcesOf(addon, wish, spec.addons!.mirrors);
    const copies = sources.map(({ url }) => join(UPSTREAM, url.replace('https://', '')));
    const listed = [...sources.map(({ url }) => url), ...moduleOf(addon).images(wish)];
    if (!copies.every((path) => existsSync(path))) return listed;
    const manifests = sources.map(({ url, edits }, index) => ({
      ...{ url, digest: '' },
      objects: parseManifest(withEdits(readFileSync(copies[index], 'utf8'), edits), url),
    }));
    const { objects, chart } = render(addon, { ...wish, live: [], files: {}, installed: [] }, manifests);
    return chart ? [JSON.stringify(chart.values)] : imagesIn(objects);
  });
  const urls = (name: string) =>
    placesOfFile(listing.files.get(name)!, spec.cluster.downloadOptions).map(({ url }) => url);
  const all = [...[...listing.files.keys()].flatMap(urls), ...listing.images.keys(), ...ofAddons];
  return { read, spec, release, urls, all: all.join('\n') };
}

describe('a mirror variable', () => {
  test.each(HONOURED.flatMap(([list, vars]) => names(list).map((name) => [name, vars] as const)))(
    '%s takes effect',
    async (name, vars) => {
      const value = name.endsWith('_url') ? `https://${MIRROR}/${name}` : `${MIRROR}/${name}`;
      const { all } = await fetched({ ...vars, [name]: name.includes('_crds_') ? `${value}/crds.yaml` : value });
      expect(all).toContain(value);
    },
  );

  test.each(Object.entries(REGISTRY_MIRRORS))(
    "%s reaches the runtime's files and Keelson's own pulls",
    async (_name, vars) => {
      const { spec, release } = await fetched(vars);
      const [host] = spec.hosts;
      const scope = { ...scopeOf(spec), host, release };
      expect(JSON.stringify([tools(scope).files, runtime(scope).files])).toContain(MIRROR);
      expect(endpointsOf('quay.io/a/b:1', registriesOf(host)).map(({ url }) => url)).toEqual([
        `https://${MIRROR}/v2/a/b`,
        'https://quay.io/v2/a/b',
      ]);
    },
  );

  test.each(LACKED)('%s belongs to what is refused by name', async (_list, vars) => {
    const { errors, unbuilt } = await site({ ...BUILT, ...vars });
    expect([...errors, ...unbuilt].join()).toContain(Object.keys(vars)[0]);
  });

  test('that nothing reads is warned of, with its line', async () => {
    const { warnings, errors } = await site({
      ...BUILT,
      ...Object.fromEntries(WARNED_OF.map((name) => [name, MIRROR])),
    });
    expect(errors).toEqual([]);
    expect(
      WARNED_OF.filter((name) => !warnings.some((line) => new RegExp(`main.yml:\\d+: ${name} `).test(line))),
    ).toEqual([]);
  });

  test.skipIf(!existsSync(IN_USE))('that a public inventory sets is among these', () => {
    const used = readFileSync(IN_USE, 'utf8').match(/^\w+(_download_url|_repo|_registries|_mirrors)(?=\t)/gm) ?? [];
    const covered = [
      ...[...HONOURED, ...LACKED].flatMap(([list]) => names(list)),
      ...Object.keys(REGISTRY_MIRRORS),
      ...WARNED_OF,
    ];
    expect(used.length).toBeGreaterThan(60);
    expect(used.filter((name) => !covered.includes(name))).toEqual([]);
  });
});

describe('the places of a download', () => {
  const KUBELET = 'dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet';

  test('are files_repo, the other mirrors and the site, unless the inventory points it elsewhere', async () => {
    const { urls, read } = await fetched({
      files_repo: 'http://first/',
      keelson_download_mirrors: ['https://second'],
      kubeadm_download_url: '{{ files_repo }}kubeadm-{{ kube_version }}',
    });
    expect(urls('kubelet-1.34.3-amd64')).toEqual([
      `http://first/${KUBELET}`,
      `https://second/${KUBELET}`,
      `https://${KUBELET}`,
    ]);
    expect(urls('kubeadm-1.34.3-amd64')).toEqual(['http://first/kubeadm-1.34.3']);
    expect(read.warnings).toEqual([]);
  });

  test('may be a list, whose passwords stay out of the spec', async () => {
    const { urls, read } = await fetched({
      kubelet_download_url: ['https://a/{{ kube_version }}', 'https://me:hunter2@b/{{ image_arch }}'],
      keelson_tools: ['calicoctl'],
      calico_ctl_version: '3.31.7',
      calicoctl_alternate_download_url: 'https://me:hunter2@c/{{ calico_ctl_version }}',
    });
    expect(urls('kubelet-1.34.3-amd64')).toEqual(['https://a/1.34.3', 'https://me:hunter2@b/amd64']);
    expect(urls('calicoctl-3.31.7-amd64')).toEqual([
      expect.stringContaining('github.com'),
      'https://me:hunter2@c/3.31.7',
    ]);
    expect(JSON.stringify(read.spec)).not.toContain('hunter2');
    expect((await site({ ...BUILT, kubelet_download_url: ['https://a', 'b'] })).errors.join()).toMatch(
      /:\d+: kubelet_download_url/,
    );
  });
});

test("the cache's variables say who fetches", async () => {
  const options = async (vars: object) => (await fetched(vars)).spec.cluster.downloadOptions;
  const once = { download_run_once: true };
  expect(await options({})).toEqual({ attempts: 4, validateCertificates: true });
  expect((await options(once)).cache).toEqual({ url: 'file:///tmp/kubespray_cache', fetcher: 'delegate' });
  expect((await options({ ...once, download_localhost: 'yes' })).cache?.fetcher).toBe('worker');
  expect((await options({ ...once, download_delegate: 'cp1' })).cache?.delegate).toBe('cp1');
  expect((await options({ download_force_cache: true, download_cache_dir: '/a b' })).cache).toEqual({
    url: 'file:///a%20b',
    fetcher: 'self',
  });
  expect(await options({ download_container: false, download_keep_remote_cache: true })).toMatchObject({
    pull: 'on demand',
    keepOnHosts: true,
  });
  expect((await options({ download_always_pull: true })).pull).toBe('always');
  expect((await site({ ...BUILT, ...once, download_delegate: 'w1' })).errors.join()).toContain('no control plane');
});
