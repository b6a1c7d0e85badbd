import { describe, expect, it, vi } from 'vitest';
import { baseKubeletConfig } from '../../../cluster/render/kubelet-config.ts';
import { KUBEADM_HOSTS, site } from '../site.ts';

const SHA = 'ab'.repeat(32);

describe('downloads', () => {
  it.each([
    ['1.33.4', 'https://m/v{{ kube_version }}/{{ image_arch }}/kubeadm'],
    ['v1.33.4', 'https://m/{{ kube_version }}/{{ image_arch }}/kubeadm'],
    ['v1.33.4', 'https://m/v{{ kube_version }}/{{ host_architecture }}/kubeadm'],
  ])('have placeholders, with kube_version %s and %s', async (kube_version, kubeadm_download_url) => {
    const { downloads } = (await site({ kube_version, kubeadm_download_url })).cluster;
    expect(downloads.kubeadm.urls).toEqual(['https://m/v{version}/{arch}/kubeadm']);
    expect(downloads.kubelet.urls).toEqual(['https://dl.k8s.io/release/v{version}/bin/linux/{arch}/kubelet']);
  });

  it('follow an inventory from the time when every version had a v', async () => {
    const { cluster } = await site({
      kube_version: 'v1.31.4',
      etcd_download_url: 'https://m/etcd-{{ etcd_version }}.tgz',
    });
    expect(cluster.downloads.etcd.urls).toEqual(['https://m/etcd-v{version}.tgz']);
  });

  it('take digests in either form', async () => {
    const { downloads } = (
      await site({
        runc_checksums: { amd64: { 'v1.2.3': SHA, '1.0.0': 0 }, arm: {} },
        etcd_binary_checksum: `sha256:${SHA}`,
      })
    ).cluster;
    expect([downloads.runc.digests, downloads.etcd.digest]).toEqual([
      { amd64: { '1.2.3': `sha256:${SHA}` } },
      `sha256:${SHA}`,
    ]);
  });

  it('survive a version that cannot be evaluated', async () => {
    const { errors, cluster } = await site({ runc_version: '{{ nowhere }}' });
    expect(errors).toEqual([expect.stringContaining('nowhere')]);
    expect(cluster.downloads.runc.urls[0]).toMatch(/download\/v\{version\}\/runc.\{arch\}$/);
  });
});

describe("the API's endpoints", () => {
  it('an external balancer replaces the local one, and its name gets a hosts entry', async () => {
    const { api } = (
      await site({
        loadbalancer_apiserver: { address: '192.0.2.1', port: 8383 },
        apiserver_loadbalancer_domain_name: 'api.example',
      })
    ).cluster;
    expect(api).toEqual({
      port: 6443,
      externalEndpoint: 'api.example:8383',
      externalHostsEntry: { name: 'api.example', address: '192.0.2.1' },
      certificateNames: ['api.example', '192.0.2.1'],
    });
  });

  it('the three are kept apart', async () => {
    const { api } = (
      await site({
        kube_apiserver_endpoint: 'https://[2001:db8::1]',
        kube_apiserver_cluster_internal_endpoint: 'https://in.example:6443',
      })
    ).cluster;
    expect(api).toMatchObject({
      externalEndpoint: '[2001:db8::1]:443',
      inClusterEndpoint: 'in.example:6443',
      localBalancer: { port: 6443 },
    });
  });

  it('one on loopback is the local balancer', async () => {
    const { api } = (await site({ control_plane_endpoint: '127.0.0.1:9443' }, { hosts: KUBEADM_HOSTS })).cluster;
    expect([api.externalEndpoint, api.localBalancer?.port]).toEqual([undefined, 9443]);
  });
});

describe('kube-proxy', () => {
  it('gets its settings in the section of its mode', async () => {
    const { cluster } = await site({
      kube_proxy_masquerade_all: true,
      kube_proxy_strict_arp: true,
      kubeproxy_config: { kind: 'x', mode: 'nftables' },
    });
    expect(cluster.kubeProxy).toEqual({
      mode: 'nftables',
      nftables: { masqueradeAll: true },
      ipvs: { strictARP: true },
    });
  });

  it.each([{ kube_proxy_remove: true }, { kubeadm_init_phases_skip: ['addon/coredns', 'addon/kube-proxy'] }])(
    'is left out by %j, and CoreDNS is not',
    async (vars) => {
      const { cluster } = await site(vars);
      expect([cluster.kubeProxy, cluster.dns.deploy]).toEqual([undefined, true]);
    },
  );
});

it('points kubelets at manual resolvers', async () => {
  const { cluster, host } = await site({
    enable_nodelocaldns: false,
    dns_mode: 'manual',
    manual_dns_server: '192.0.2.53,192.0.2.54',
  });
  expect([cluster.dns.deploy, baseKubeletConfig(cluster, host('w1')).clusterDNS]).toEqual([
    false,
    ['192.0.2.53', '192.0.2.54'],
  ]);
});

it("reads both tools' variables for rollouts", async () => {
  const { rollout } = (
    await site({
      upgrade_worker_serial: [1, '20%'],
      serial: 5,
      drain_timeout: '1m30s',
      drain_fallback_enabled: true,
      upgrade_node_pause_seconds: 30,
      pause_after_drain_and_node_upgrade: true,
      system_upgrade: true,
      keelson_upgrade_path: ['v1.33.4'],
    })
  ).cluster;
  expect(rollout).toMatchObject({
    workerBatches: [1, '20%'],
    upgradePath: ['1.33.4'],
    drain: { timeoutSeconds: 90, fallback: { retries: 0 } },
    pauses: { beforeDrain: { seconds: 30 }, beforeUpgrade: undefined, beforeUncordon: 'person' },
    systemUpgrade: { reboot: 'on-upgrade' },
    healthTimeoutSeconds: 240,
  });
});

it("takes CoreDNS's image, and whether it and kube-proxy run, from cluster_config", async () => {
  const dns = { imageRepository: 'r.example/dns', imageTag: 'v1.2.3', disabled: true };
  const { cluster, errors } = await site({ cluster_config: { dns, proxy: { disabled: true } } });
  expect([errors, cluster.kubeProxy, cluster.dns.deploy]).toEqual([[], undefined, false]);
  expect(cluster.images.coredns).toEqual({ repository: 'r.example/dns/coredns', tag: 'v1.2.3' });
});

it("gives etcd's metrics a Service that leads to the members alone", async () => {
  const { cluster } = await site({ etcd_metrics_port: 2381, etcd_metrics_service_labels: { release: 'monitoring' } });
  expect(cluster.etcd.metricsService).toEqual({
    labels: { release: 'monitoring' },
    port: 2381,
    members: [{ name: 'cp1', address: '192.0.2.11' }],
  });
});

describe('hooks', () => {
  it('are found in all three forms, in order', async () => {
    const paths = ['kubeadm.plugins.d/z/post_run/1', 'kubeadm.plugins.d/a/post_run/2', 'kubeadm.post_run.d/0', 'mine'];
    const ignored = ['kubeadm.plugins.d/.off/post_run/1', 'kubeadm.plugins.d/a/post_run/inner/1'];
    const executables = Object.fromEntries([...paths, ...ignored].map((path) => [path, `#!/bin/sh\n# ${path}`]));
    const { cluster, folder, warnings } = await site(
      { kubeadm_hooks_post_run: ['mine'] },
      { executables, files: { 'kubeadm.post_run.d/notes.txt': '' } },
    );
    expect(cluster.hooks.map(({ event, kind, path }) => [event, kind, path])).toEqual(
      paths.map((path) => ['post_run', 'executable', `${folder}/${path}`]),
    );
    expect([new Set(cluster.hooks.map(({ sha256 }) => sha256)).size, warnings]).toEqual([4, []]);
  });

  it('that would never run get a warning', async () => {
    const { warnings } = await site(
      {},
      { executables: { 'kubeadm.post_rum.d/a': '#!/bin/sh' }, files: { 'kubeadm.pre_run.d/b': '#!/bin/sh' } },
    );
    expect(warnings).toEqual([expect.stringContaining('no hook "post_rum"'), expect.stringContaining('chmod +x')]);
  });

  it('of Ansible tasks need ansible-playbook', async () => {
    const files = { 'kubeadm.pre_run.d/a.yml': '[]' };
    const { folder } = await site({}, { executables: { 'bin/ansible-playbook': '' } });
    try {
      vi.stubEnv('PATH', folder);
      expect((await site({}, { files })).errors).toEqual([
        expect.stringMatching(/a.yml: .*ansible-playbook is not on the PATH/),
      ]);
      vi.stubEnv('PATH', `${folder}/bin`);
      expect(await site({}, { files })).toMatchObject({ errors: [], cluster: { hooks: [{ kind: 'ansible' }] } });
    } finally {
      vi.unstubAllEnvs();
    }
  });
});
