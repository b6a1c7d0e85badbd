import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { rendered, type RenderSetting } from '../rendered.ts';
import { liveAgent, liveConfig } from './workloads.ts';

const ON = { kube_network_plugin: 'cilium' };
const cilium = (vars: object, setting?: RenderSetting) => rendered('cilium', { ...ON, ...vars }, setting);
const valuesOf = async (vars: object, setting?: RenderSetting) => (await cilium(vars, setting)).chart!.values;
const inventory = (vars: object) => site({ ...BUILT, ...ON, ...vars });

it("is the release that Kubespray makes, with the cluster's range", async () => {
  const { chart, problems, warnings } = await cilium({ cilium_l2announcements: false, cilium_mtu: '' });
  expect([problems, warnings]).toEqual([[], []]);
  expect(chart).toMatchObject({
    release: 'cilium',
    namespace: 'kube-system',
    chart: 'cilium',
    repository: 'https://helm.cilium.io',
    version: '1.20.1',
    values: {
      MTU: 0,
      tunnelProtocol: 'vxlan',
      kubeProxyReplacement: false,
      rollOutCiliumPods: true,
      ipv6: { enabled: false },
      ipam: {
        mode: 'cluster-pool',
        operator: { clusterPoolIPv4PodCIDRList: ['10.233.64.0/18'], clusterPoolIPv4MaskSize: 24 },
      },
      cni: { exclusive: true },
      hubble: { enabled: false, relay: { enabled: false }, ui: { enabled: false } },
      operator: { replicas: 2 },
    },
  });
});

it('has one operator on one node', async () => {
  const hosts = '[kube_control_plane]\na ip=192.0.2.1\n[etcd]\na\n[kube_node]\na\n';
  expect(await valuesOf({}, { hosts })).toMatchObject({ operator: { replicas: 1 } });
});

it('leaves the ranges of nodes to the controller manager only if it has no pool of its own', async () => {
  const flags = async (vars: object) => (await inventory(vars)).controlPlane.controllerManager.flags;
  expect(await flags({})).toMatchObject({ 'allocate-node-cidrs': 'false' });
  for (const vars of [{ cilium_ipam_mode: 'kubernetes' }, { cilium_extra_values: { ipam: { mode: 'kubernetes' } } }]) {
    expect(await flags(vars)).not.toHaveProperty('allocate-node-cidrs');
  }
});

describe('in place of kube-proxy', () => {
  it.each([
    [true, true],
    ['strict', true],
    ['partial', false],
    ['false', false],
  ])('%j means %j', async (cilium_kube_proxy_replacement, replaces) => {
    const { cluster } = await inventory({ cilium_kube_proxy_replacement });
    expect(cluster.kubeProxy === undefined).toBe(replaces);
    expect(await valuesOf({ cilium_kube_proxy_replacement })).toMatchObject({ kubeProxyReplacement: replaces });
  });

  it.each([
    [{}, '127.0.0.1', '6443'],
    [{ loadbalancer_apiserver: { address: '192.0.2.5', port: 8383 } }, '192.0.2.5', '8383'],
    [{ loadbalancer_apiserver: { address: '2001:db8::5', port: 443 } }, '2001:db8::5', '443'],
    [{ loadbalancer_apiserver_localhost: false }, '192.0.2.11', '6443'],
  ])('it reaches the API as kubelets do, with %j', async (vars, k8sServiceHost, k8sServicePort) => {
    expect(await valuesOf({ cilium_kube_proxy_replacement: true, ...vars })).toMatchObject({
      k8sServiceHost,
      k8sServicePort,
    });
  });
});

it('runs Hubble with its relay, interface and metrics', async () => {
  const vars = { cilium_enable_hubble: true, cilium_hubble_metrics: ['dns', 'drop'], cluster_name: 'k8s.test' };
  expect(await valuesOf({ ...vars, cilium_hubble_event_buffer_capacity: 8191 })).toMatchObject({
    hubble: {
      relay: { enabled: true },
      ui: { enabled: true },
      metrics: { enabled: ['dns', 'drop'], port: 9965 },
      peerService: { clusterDomain: 'k8s.test' },
      eventBufferCapacity: '8191',
      export: { static: { fileMaxBackups: 5, fileMaxSizeMb: 10 } },
    },
  });
  expect(await valuesOf({ ...vars, cilium_hubble_install: false, cilium_version: 'v1.17.3' })).toMatchObject({
    hubble: { enabled: true, relay: { enabled: false }, ui: { enabled: false }, export: { fileMaxBackups: 5 } },
  });
});

it('gives ip-masq-agent its ranges, and what it needs to start', async () => {
  const vars = { cilium_ip_masq_agent_enable: true, cilium_non_masquerade_cidrs: ['10.0.0.0/8'] };
  const values = await valuesOf(vars);
  expect(values).toMatchObject({
    ipMasqAgent: { enabled: true, config: { nonMasqueradeCIDRs: ['10.0.0.0/8'], masqLinkLocal: false } },
    bpf: { masquerade: true },
  });
  expect(values).not.toHaveProperty('nodePort');
  expect(await valuesOf({ ...vars, cilium_version: '1.18.6' })).toMatchObject({ nodePort: { enabled: true } });
  expect((await valuesOf({})).ipMasqAgent).toEqual({ enabled: false });
});

it('routes natively without a tunnel', async () => {
  const values = await valuesOf({ cilium_tunnel_mode: 'disabled', cilium_native_routing_cidr: '10.233.0.0/16' });
  expect(values).toMatchObject({ routingMode: 'native', ipv4NativeRoutingCIDR: '10.233.0.0/16' });
  expect(values).not.toHaveProperty('tunnelProtocol');
});

it('puts extra values over its own, and makes text of extra keys', async () => {
  const values = await valuesOf({
    cilium_config_extra_vars: { 'enable-endpoint-routes': true, 'bpf-lb-map-max': 131072 },
    cilium_extra_values: { operator: { replicas: 5 }, k8sServiceHostRef: { name: 'api', key: 'host' } },
  });
  expect(values).toMatchObject({
    extraConfig: { 'enable-endpoint-routes': 'true', 'bpf-lb-map-max': '131072' },
    operator: { replicas: 5, tolerations: [{ operator: 'Exists' }] },
  });
  expect(values).not.toHaveProperty('k8sServiceHost');
});

it('keeps keys out of the spec, and the IPsec key out of the values', async () => {
  const vars = {
    cilium_ipsec_enabled: true,
    cilium_ipsec_key: 'c2VjcmV0MQ==',
    cilium_extra_values: { tls: { ca: { key: 'c2VjcmV0Mg==' } }, tolerations: [{ key: 'dedicated' }] },
  };
  const spec = JSON.stringify((await inventory(vars)).spec);
  expect([spec.includes('c2VjcmV0'), spec.includes('dedicated')]).toEqual([false, true]);
  const made = await cilium(vars);
  expect(made.get('Secret/cilium-ipsec-keys').data).toEqual({ keys: 'c2VjcmV0MQ==' });
  expect(made.chart?.values).toMatchObject({
    encryption: { enabled: true, type: 'ipsec' },
    ...vars.cilium_extra_values,
  });
  expect(JSON.stringify(made.chart)).not.toContain('c2VjcmV0MQ');
});

describe('images', () => {
  it("are the chart's, with its digests, unless the inventory says otherwise", async () => {
    const made = await cilium({ cilium_operator_image_tag: 'v1.20.1-fix' });
    expect(made.chart?.values).not.toHaveProperty('image');
    expect(made.chart?.values.operator).toMatchObject({ image: { tag: 'v1.20.1-fix', useDigest: false } });
    expect(made.images).toEqual([
      'quay.io/cilium/cilium:v1.20.1',
      'quay.io/cilium/operator-generic:v1.20.1-fix',
      expect.stringMatching(/^quay.io\/cilium\/cilium-envoy:v1\./),
    ]);
  });

  it('and the chart come from mirrors, with a warning for a tag that only the chart knows', async () => {
    const chart = 'oci://mirror.test/cilium/charts/cilium';
    const made = await cilium({
      quay_image_repo: 'mirror.test',
      cilium_version: '1.19.6',
      keelson_cilium_chart_repository: chart,
    });
    expect(made.chart).toMatchObject({
      chart,
      values: { image: { repository: 'mirror.test/cilium/cilium', useDigest: false } },
    });
    expect(made.chart).not.toHaveProperty('repository');
    expect(made.problems).toMatchObject([
      { severity: 'warning', remedy: expect.stringContaining('cilium_envoy_image_tag') },
    ]);
  });
});

describe('pools and BGP', () => {
  const vars = {
    cilium_enable_bgp_control_plane: true,
    cilium_loadbalancer_ip_pools: [{ name: 'blue', cidrs: ['198.51.100.0/28'], ranges: [{ start: '203.0.113.4' }] }],
    cilium_bgp_advertisements: [{ name: 'all', labels: { advertise: 'bgp' }, spec: { advertisements: [] } }],
  };

  it.each([
    ['1.17.3', 'cilium.io/v2alpha1'],
    ['1.18.0', 'cilium.io/v2'],
  ])('are in the API version that %s serves', async (cilium_version, apiVersion) => {
    const blocks = [{ cidr: '198.51.100.0/28' }, { start: '203.0.113.4', stop: '203.0.113.4' }];
    expect((await cilium({ ...vars, cilium_version })).resources).toEqual([
      { apiVersion, kind: 'CiliumLoadBalancerIPPool', metadata: { name: 'blue' }, spec: { blocks } },
      {
        apiVersion,
        kind: 'CiliumBGPAdvertisement',
        metadata: { name: 'all', labels: { advertise: 'bgp' } },
        spec: { advertisements: [] },
      },
    ]);
  });

  it('has peering policies only up to 1.18', async () => {
    const policies = {
      cilium_enable_bgp_control_plane: true,
      cilium_bgp_peering_policies: [{ name: 'old', spec: {} }],
    };
    const old = await cilium({ ...policies, cilium_version: '1.18.6' });
    expect([old.problems, old.get('CiliumBGPPeeringPolicy/old').apiVersion]).toEqual([[], 'cilium.io/v2alpha1']);
    expect((await cilium(policies)).problems).toMatchObject([{ severity: 'error' }]);
  });
});

describe('with another plugin', () => {
  const beside = { kube_network_plugin: 'flannel', cilium_deploy_additionally: true };

  it('leaves pods, their routes and kube-proxy to that network', async () => {
    const vars = { ...beside, cilium_pool_cidr: '10.245.0.0/16', cilium_kube_proxy_replacement: true };
    expect(await valuesOf(vars)).toMatchObject({
      cni: { customConf: true, exclusive: false },
      tunnelPort: 8473,
      operator: { unmanagedPodWatcher: { restart: false } },
      ipam: { operator: { clusterPoolIPv4PodCIDRList: ['10.245.0.0/16'] } },
    });
    expect((await inventory(vars)).cluster.kubeProxy).toBeDefined();
    await expect(cilium(beside)).rejects.toThrow(/main\.yml:\d+: .*routes to 10\.233\.64\.0\/18/);
  });

  it('is chained to it if the user says so, and is the network if there is none', async () => {
    const chained = await valuesOf({ ...beside, cilium_extra_values: { cni: { chainingMode: 'flannel' } } });
    expect(chained.cni).toEqual({
      chainingMode: 'flannel',
      exclusive: false,
      logFile: '/var/run/cilium/cilium-cni.log',
    });
    expect((await valuesOf({ ...beside, kube_network_plugin: 'cni' })).cni).toMatchObject({ exclusive: true });
  });

  it("leaves Multus's configuration in place", async () => {
    expect((await valuesOf({ kube_network_plugin_multus: true })).cni).toMatchObject({ exclusive: false });
  });
});

describe('over a running Cilium', () => {
  const annotations = { 'meta.helm.sh/release-name': 'cilium' };
  const agent = liveAgent('cilium', `quay.io/cilium/cilium:v1.18.6@sha256:${'0'.repeat(64)}`, { annotations });
  const config = liveConfig('cilium-config', {
    ipam: 'cluster-pool',
    'kube-proxy-replacement': 'false',
    'routing-mode': 'tunnel',
    'cluster-pool-ipv4-cidr': '10.233.64.0/18',
    'cluster-pool-ipv4-mask-size': '24',
  });
  const over = (vars: object, live: JsonObject[] = [agent, config]) => cilium(vars, { live });

  it('keeps its version, takes the next minor, and lets the pool grow', async () => {
    expect(await over({})).toMatchObject({ version: '1.18.6', problems: [] });
    expect(
      (await over({ cilium_version: '1.19.6', cilium_pool_cidr: ['10.233.64.0/18', '10.245.0.0/16'] })).problems,
    ).toEqual([]);
  });

  it.each([
    [{ cilium_version: '1.20.1' }, 'last release of 1.19'],
    [{ cilium_version: '1.16.0' }, 'last release of 1.17'],
    [{ cilium_ipam_mode: 'kubernetes' }, 'cilium_ipam_mode: cluster-pool'],
    [{ cilium_pool_cidr: '10.245.0.0/16' }, 'cilium_pool_cidr: [10.233.64.0/18]'],
    [{ cilium_pool_mask_size: 25 }, 'cilium_pool_mask_size: 24'],
  ])('refuses %j', async (vars, remedy) => {
    expect((await over(vars)).problems).toMatchObject([{ severity: 'error', remedy: expect.stringContaining(remedy) }]);
  });

  it('warns when it takes over from kube-proxy', async () => {
    expect((await over({ cilium_kube_proxy_replacement: true })).problems).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('kube-proxy-replacement changes from false to true') },
    ]);
  });

  it('refuses one that Helm did not install', async () => {
    const { problems } = await over({}, [liveAgent('cilium', 'quay.io/cilium/cilium:v1.15.9')]);
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('not the Helm release') }]);
  });
});

it.each([
  [{ cilium_tunnel_mode: 'disabled' }, 'cilium_native_routing_cidr is not set'],
  [{ cilium_auto_direct_node_routes: true }, 'does not work with a tunnel'],
  [{ cilium_loadbalancer_mode: 'dsr', cilium_kube_proxy_replacement: true }, 'over VXLAN'],
  [{ cilium_ip_masq_agent_enable: true, cilium_enable_bpf_masquerade: false }, 'needs cilium_enable_bpf_masquerade'],
  [{ cilium_enable_hubble_ui: true }, "needs Hubble's relay"],
  [{ cilium_cluster_id: 7 }, 'still default'],
  [{ cilium_cni_exclusive: true, kube_network_plugin_multus: true }, "Multus's configuration"],
  [{ cilium_kube_proxy_replacement: true, cilium_extra_values: { kubeProxyReplacement: false } }, 'removes kube-proxy'],
  [{ cilium_pool_cidr: '10.233.0.0/20' }, 'range of Services'],
  [{ cilium_pool_cidr: '10.245.0.0/23' }, 'room for 2 nodes'],
  [{ kube_pods_subnet: '10.245.0.0/23' }, 'room for 2 nodes'],
  [{ cilium_loadbalancer_ip_pools: [{ name: 'empty' }] }, 'has no addresses'],
  [{ cilium_loadbalancer_ip_pools: [{ name: 'a', cidr: '192.0.2.0/28' }] }, 'cidr'],
  [{ cilium_encryption_enabled: true, cilium_ipsec_key: '3 rfc4106(gcm(aes)) 00 128' }, 'not in base64'],
  [{ cilium_identity_allocation_mode: 'kvstore' }, 'no etcd'],
  [{ cilium_install_extra_flags: '--set a=b' }, 'installs with Helm'],
  [{ cilium_version: '1.19.6', cilium_gateway_api_enabled: true, gateway_api_enabled: true }, 'standard channel'],
])('refuses %j, with file and line', async (vars, words) => {
  const { errors, unbuilt } = await inventory(vars);
  expect([...errors, ...unbuilt]).toEqual([expect.stringMatching(new RegExp(`main\\.yml:\\d+: .*${words}`))]);
});

it.each([
  { cilium_l2announcements: true },
  { cilium_bgp_peer_configs: [{ name: 'peer', spec: {} }] },
  { cilium_enable_hubble_metrics: true },
  { cilium_bpf_map_dynamic_size_ratio: '0.0' },
  { cilium_ip_masq_resync_interval: '5s' },
  { cilium_init_image_repo: 'mirror.test/cilium-init' },
  { cilium_cli_version: '0.18.0' },
  { cilium_tofqdns_enable_poller: true },
])('warns that %j does nothing', async (vars) => {
  const { errors, warnings } = await inventory(vars);
  expect([errors, warnings]).toEqual([
    [],
    [expect.stringMatching(new RegExp(`main\\.yml:\\d+: ${Object.keys(vars)[0]} `))],
  ]);
});
