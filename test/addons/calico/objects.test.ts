import { describe, expect, test } from 'vitest';
import { listAt } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { HAS_UPSTREAM, rendered, type Made, type RenderSetting } from '../rendered.ts';
import { BIRD, CALICO, containerOf, ETCD, etcdAuthorityFiles, resource, variablesOf } from './support.ts';

const made = (vars: object = {}, setting?: RenderSetting) => rendered('calico', { ...CALICO, ...vars }, setting);
const agentOf = (all: Made, name = 'calico-node') => containerOf(all.get('DaemonSet/calico-node'), name);
const cniOf = (all: Made) => JSON.parse(String(at(all.get('ConfigMap/calico-config'), 'data', 'cni_network_config')));
const podOf = (all: Made, id: string) => at(all.get(id), 'spec', 'template', 'spec');
const kindsOf = (all: Made) => all.objects.map(({ kind }) => kind);

describe.skipIf(!HAS_UPSTREAM)("Calico's objects", { timeout: 60_000 }, () => {
  test('by default: VXLAN, no BIRD, and one pool that is in place before calico-node starts', async () => {
    const all = await made();
    expect(all.get('IPPool/default-pool').spec).toEqual({
      cidr: '10.233.64.0/18',
      blockSize: 26,
      ipipMode: 'Never',
      vxlanMode: 'Always',
      natOutgoing: true,
    });
    expect(kindsOf(all).indexOf('IPPool')).toBeLessThan(kindsOf(all).indexOf('DaemonSet'));
    expect(at(all.get('ConfigMap/calico-config'), 'data', 'calico_backend')).toBe('vxlan');
    expect(JSON.stringify(agentOf(all))).not.toContain('-bird-');
    const variables = variablesOf(agentOf(all));
    expect(variables).toMatchObject({
      NO_DEFAULT_POOLS: 'true',
      IP_AUTODETECTION_METHOD: 'can-reach=$(NODEIP)',
      FELIX_DEFAULTENDPOINTTOHOSTACTION: 'RETURN',
      FELIX_USAGEREPORTINGENABLED: 'false',
      FELIX_IPV6SUPPORT: 'false',
    });
    const order = Object.keys(variables);
    expect(order.indexOf('NODEIP')).toBeLessThan(order.indexOf('IP_AUTODETECTION_METHOD'));
    expect(agentOf(all).resources).toEqual({ requests: { cpu: '150m', memory: '64M' }, limits: { memory: '500M' } });
    expect([all.problems, all.warnings]).toEqual([[], []]);
  });

  test('IP-in-IP keeps the probes of BIRD', async () => {
    const all = await made({ ...BIRD, calico_ipip_mode: 'CrossSubnet', calico_node_readinessprobe_timeout: 30 });
    expect(all.get('IPPool/default-pool').spec).toMatchObject({ ipipMode: 'CrossSubnet', vxlanMode: 'Never' });
    expect(agentOf(all).readinessProbe).toMatchObject({
      exec: { command: ['/bin/calico-node', '-felix-ready', '-bird-ready'] },
      timeoutSeconds: 30,
    });
  });

  test('tunnels that Felix was told about follow all pools', async () => {
    const live = [
      resource('FelixConfiguration', 'default', { ipipEnabled: false, vxlanEnabled: false }),
      resource('IPPool', 'other', { cidr: '10.9.0.0/16', ipipMode: 'Always' }),
    ];
    const felix = async (setting?: RenderSetting) => (await made({}, setting)).get('FelixConfiguration/default').spec;
    expect(await felix({ live })).toMatchObject({ ipipEnabled: true, vxlanEnabled: true });
    expect(await felix()).not.toHaveProperty('ipipEnabled');
  });

  test('dual stack has a pool, an address, encryption and advertised Services for each family', async () => {
    const all = await made({
      ...BIRD,
      ipv6_stack: true,
      calico_wireguard_enabled: true,
      calico_advertise_cluster_ips: true,
    });
    expect(all.get('IPPool/default-pool-ipv6').spec).toMatchObject({
      cidr: 'fd85:ee78:d8a6:8607::1:0/112',
      blockSize: 122,
      natOutgoing: false,
    });
    expect(variablesOf(agentOf(all))).toMatchObject({ IP: 'autodetect', IP6: 'autodetect', FELIX_IPV6SUPPORT: 'true' });
    expect(cniOf(all).plugins[0].ipam).toEqual({ type: 'calico-ipam', assign_ipv4: 'true', assign_ipv6: 'true' });
    expect(all.get('FelixConfiguration/default').spec).toMatchObject({
      wireguardEnabled: true,
      wireguardEnabledV6: true,
    });
    expect(at(all.get('BGPConfiguration/default'), 'spec', 'serviceClusterIPs')).toEqual([
      { cidr: '10.233.0.0/18' },
      { cidr: 'fd85:ee78:d8a6:8607::1000/116' },
    ]);
  });

  test('IPv6 alone asks for no IPv4 address, and gives BIRD an id', async () => {
    const hosts = '[kube_control_plane]\ncp1 ip6=2001:db8::11\n[etcd]\ncp1\n[kube_node]\ncp1\n';
    const all = await made({ ...BIRD, ipv4_stack: false, ipv6_stack: true }, { hosts });
    expect(variablesOf(agentOf(all))).toMatchObject({ IP: 'none', IP6: 'autodetect', CALICO_ROUTER_ID: 'hash' });
    expect(cniOf(all).plugins[0].ipam).toMatchObject({ assign_ipv4: 'false', assign_ipv6: 'true' });
    expect(kindsOf(all).filter((kind) => kind === 'IPPool')).toHaveLength(1);
  });

  test.each([
    [{}, 0, '0'],
    [{ calico_mtu: 1450 }, 1450, '1450'],
    [{ calico_veth_mtu: 1440 }, 1440, '1440'],
    [{ calico_mtu: 1500, calico_veth_mtu: 1440 }, 1440, '1440'],
    [{ calico_mtu: 1400, calico_veth_mtu: 1450 }, 1400, '1450'],
  ])('%o gives pods an MTU of %i, and tunnels %s', async (vars, pods, tunnels) => {
    const all = await made(vars);
    expect(cniOf(all).plugins[0].mtu).toBe(pods);
    expect(variablesOf(agentOf(all))).toMatchObject({ FELIX_VXLANMTU: tunnels, FELIX_IPINIPMTU: tunnels });
  });

  test('a change to the CNI configuration restarts the pods that install it', async () => {
    const plain = await made();
    const all = await made({
      calico_cni_log_file_path: false,
      calico_allow_ip_forwarding: true,
      calico_feature_control: { floating_ips: true },
    });
    expect(cniOf(all).plugins[0]).toMatchObject({
      container_settings: { allow_ip_forwarding: true },
      feature_control: { floating_ips: true },
      policy: { type: 'k8s' },
    });
    expect(cniOf(all).plugins[0]).not.toHaveProperty('log_file_path');
    expect(all.get('DaemonSet/calico-node')).not.toEqual(plain.get('DaemonSet/calico-node'));
  });

  test('host-local addresses are not migrated away, and Typha knows of them', async () => {
    const all = await made({ ...BIRD, calico_ipam_host_local: true, typha_enabled: true });
    expect(cniOf(all).plugins[0].ipam).toEqual({ type: 'host-local', ranges: [[{ subnet: 'usePodCidr' }]] });
    expect(agentOf(all, 'upgrade-ipam')).toEqual({});
    expect(variablesOf(agentOf(all)).USE_POD_CIDR).toBe('true');
    expect(variablesOf(containerOf(all.get('Deployment/calico-typha'), 'calico-typha')).USE_POD_CIDR).toBe('true');
  });

  test('Typha has its replicas, its metrics, and a certificate at each end', async () => {
    const all = await made({
      typha_enabled: true,
      typha_replicas: 3,
      typha_secure: true,
      typha_prometheusmetricsenabled: true,
    });
    expect(at(all.get('Deployment/calico-typha'), 'spec', 'replicas')).toBe(3);
    expect(listAt(all.get('Service/calico-typha'), 'spec', 'ports').map(({ port }) => port)).toEqual([5473, 9093]);
    expect(variablesOf(agentOf(all))).toMatchObject({ FELIX_TYPHACN: 'typha-server' });
    expect(listAt(podOf(all, 'DaemonSet/calico-node'), 'volumes')).toContainEqual({
      name: 'typha-tls',
      secret: { secretName: 'calico-typha-client' },
    });
    expect(Object.keys(all.get('Secret/calico-typha-server').data as JsonObject)).toEqual([
      'ca.crt',
      'tls.crt',
      'tls.key',
    ]);
  });

  test('with eBPF, Calico reaches the API without its Service', async () => {
    const all = await made({
      calico_bpf_enabled: true,
      loadbalancer_apiserver: { address: '192.0.2.5', port: 8443 },
      apiserver_loadbalancer_domain_name: 'api.example.org',
      kube_apiserver_node_port_range: '20000-22767',
    });
    expect(all.get('ConfigMap/kubernetes-services-endpoint').data).toEqual({
      KUBERNETES_SERVICE_HOST: 'api.example.org',
      KUBERNETES_SERVICE_PORT: '8443',
    });
    expect(at(all.get('FelixConfiguration/default'), 'spec', 'bpfEnabled')).toBe(true);
    expect(variablesOf(agentOf(all)).FELIX_KUBENODEPORTRANGES).toBe('20000:22767');
  });

  test("the controllers keep the maker's tolerations, and leave load balancers alone", async () => {
    const extra = { key: 'infra', operator: 'Exists' };
    const all = await made({
      policy_controller_extra_tolerations: [extra],
      calico_policy_controller_deployment_nodeselector: 'role: infra',
    });
    const id = 'Deployment/calico-kube-controllers';
    expect(listAt(podOf(all, id), 'tolerations')).toEqual(
      expect.arrayContaining([extra, { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }]),
    );
    expect(at(podOf(all, id), 'nodeSelector')).toEqual({ role: 'infra' });
    expect(variablesOf(containerOf(all.get(id), 'calico-kube-controllers')).ENABLED_CONTROLLERS).toBe('node');
  });

  test('without network policy there are no controllers', async () => {
    const all = await made({ enable_network_policy: false });
    expect(kindsOf(all)).not.toContain('Deployment');
    expect(cniOf(all).plugins[0]).not.toHaveProperty('policy');
  });

  test("the user's environment wins, but for what would keep calico-node from starting", async () => {
    const all = await made({ calico_node_extra_envs: { FELIX_VXLANMTU: 1300, CALICO_IPV4POOL_CIDR: '10.0.0.0/8' } });
    expect(variablesOf(agentOf(all))).toMatchObject({ FELIX_VXLANMTU: '1300', CALICO_IPV4POOL_CIDR: '' });
    expect(all.warnings).toEqual([expect.stringContaining('CALICO_IPV4POOL_CIDR has no effect')]);
  });

  test.each([{ typha_enabled: true }, ETCD])('every image of %o is listed, and comes from the mirror', async (vars) => {
    const all = await made(
      { ...vars, quay_image_repo: 'mirror.example', calico_cni_version: 'v3.31.6' },
      { files: etcdAuthorityFiles() },
    );
    const used = all.objects
      .flatMap((one) =>
        ['initContainers', 'containers'].flatMap((list) => listAt(one, 'spec', 'template', 'spec', list)),
      )
      .map(({ image }) => image);
    expect(new Set(used)).toEqual(new Set(all.images));
    expect(all.images.slice(0, 2)).toEqual(['mirror.example/calico/node:v3.31.7', 'mirror.example/calico/cni:v3.31.6']);
    expect(all.images.filter((image) => !image.startsWith('mirror.example/'))).toEqual([]);
  });

  describe('under etcd', () => {
    const files = etcdAuthorityFiles();
    const commandsOf = (all: Made): string[] =>
      ['initContainers', 'containers']
        .flatMap((list) => listAt(podOf(all, 'Job/calico-configure'), list))
        .map(({ args }) => (args as string[]).slice(0, -1).join(' '));
    const copyOf = (all: Made) => all.get('ConfigMap/calico-resources');

    test('nothing of its own is in the API, and a Job makes what is missing and patches the rest', async () => {
      const all = await made(ETCD, { files });
      expect(kindsOf(all).filter((kind) => /IPAMConfig|IPPool|CustomResource/.test(String(kind)))).toEqual([]);
      expect(at(all.get('ConfigMap/calico-config'), 'data', 'etcd_endpoints')).toBe('https://192.0.2.11:2379');
      expect(variablesOf(agentOf(all)).NODENAME).toEqual({ fieldRef: { fieldPath: 'spec.nodeName' } });
      expect(commandsOf(all).map((command) => command.replace(/ --patch=.*/, ''))).toEqual([
        'create --filename=/calico-resources/settings.json --skip-exists',
        'patch FelixConfiguration default',
        'patch BGPConfiguration default',
        'patch IPPool default-pool',
      ]);
    });

    test('what the inventory drops is taken away, and the Job then stays as it is', async () => {
      const peering = { peer_with_router: true, peers: [{ router_id: '192.0.2.1', as: 64600, scope: 'global' }] };
      const vars = { ...BIRD, ...ETCD };
      const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'w1' } };
      const first = await made(
        { ...vars, ...peering, local_as: 64513, calico_pool_blocksize: 24, calico_advertise_cluster_ips: true },
        { files, live: [node] },
      );
      expect(commandsOf(first).filter((command) => command.startsWith('patch Node'))).toEqual([
        'patch Node w1 --patch={"spec":{"bgp":{"asNumber":64513,"routeReflectorClusterID":null}}}',
      ]);

      const second = await made(vars, { files, live: [node, copyOf(first)] });
      const commands = commandsOf(second).join('\n');
      expect(commands).toContain('"serviceClusterIPs":null');
      expect(commands).toContain('"blockSize":24');
      expect(commands).toContain('patch Node w1 --patch={"spec":{"bgp":{"asNumber":null,');
      expect(commands).toContain('delete --filename=/calico-resources/dropped-peers.json --skip-not-exists');
      expect(at(copyOf(second), 'data', 'dropped-peers.json')).toContain('global-192.0.2.1');

      expect((await made(vars, { files, live: [node, copyOf(second)] })).objects).toEqual(second.objects);
    });
  });
});
