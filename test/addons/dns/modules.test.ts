import { describe, expect, it } from 'vitest';
import { foundationsOf } from '../../../activities/certificates/publish.ts';
import type { AddonRecord } from '../../../cluster/addons/record.ts';
import { corefile } from '../../../cluster/render/corefile.ts';
import { baseKubeletConfig } from '../../../cluster/render/kubelet-config.ts';
import { at, compare } from '../../../cluster/settings.ts';
import { wantedParts } from '../../../cluster/shared-objects.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { asked, HAS_UPSTREAM, rendered } from '../rendered.ts';

const CACHE = { enable_nodelocaldns: true };
const SCALED = { enable_dns_autoscaler: true };
const DUAL = { dns_mode: 'coredns_dual' };
const TOLERATION = { key: 'dedicated', operator: 'Exists' };
const podOf = (workload) => workload.spec.template.spec;

it.each([
  [{}, ['10.233.0.3'], []],
  [DUAL, ['10.233.0.3', '10.233.0.4'], ['coredns-secondary']],
  [{ ...DUAL, ...CACHE, ...SCALED }, ['169.254.25.10'], ['coredns-secondary', 'nodelocaldns', 'dns-autoscaler']],
  [{ ...CACHE, ...SCALED, deploy_coredns: false }, ['169.254.25.10'], ['nodelocaldns']],
  [{ ...SCALED, dns_mode: 'manual', manual_dns_server: '192.0.2.53,192.0.2.54' }, ['192.0.2.53', '192.0.2.54'], []],
  [{ ...CACHE, ...SCALED, dns_mode: 'none' }, [], []],
])('with %j, pods ask %j', async (vars, servers, modules) => {
  const { cluster, host, spec, errors, unbuilt } = await site({ ...BUILT, ...vars });
  expect([...errors, ...unbuilt]).toEqual([]);
  expect(baseKubeletConfig(cluster, host('w1')).clusterDNS).toEqual(servers);
  expect(spec.addons?.wanted.map(({ name }) => name)).toEqual(modules);
});

describe.skipIf(!HAS_UPSTREAM)('NodeLocal DNSCache', () => {
  it("fills in the maker's manifest", async () => {
    const { objects, get, images } = await rendered('nodelocaldns', CACHE);
    expect(JSON.stringify(objects)).not.toContain('__PILLAR__');
    expect(images).toEqual(['registry.k8s.io/dns/k8s-dns-node-cache:1.26.7']);
    expect(podOf(get('DaemonSet/nodelocaldns'))).toMatchObject({
      serviceAccountName: at(get('ServiceAccount/nodelocaldns'), 'metadata', 'name'),
      hostNetwork: true,
      containers: [
        {
          image: images[0],
          args: '-localip 169.254.25.10 -conf /etc/Corefile -upstreamsvc kube-dns -health-port 9254'.split(' '),
          livenessProbe: { httpGet: { host: '169.254.25.10', port: 9254 } },
          resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '200Mi' } },
        },
      ],
    });
  });

  it('renders every setting of its Corefile', async () => {
    const { get } = await rendered('nodelocaldns', {
      ...CACHE,
      ...DUAL,
      upstream_dns_servers: ['192.0.2.53'],
      dns_upstream_forward_extra_opts: { policy: 'sequential' },
      old_dns_domains: ['old.local'],
      dns_etchosts: '192.0.2.9 registry.example\n',
      nodelocaldns_bind_metrics_host_ip: true,
      nodelocaldns_additional_configs: 'log\n',
      nodelocaldns_external_zones: [{ zones: ['corp.example'], nameservers: ['192.0.2.54'] }],
    });
    await expect(at(get('ConfigMap/nodelocaldns'), 'data', 'Corefile')).toMatchFileSnapshot('golden/Corefile.cache');
    const { containers, volumes } = podOf(get('DaemonSet/nodelocaldns'));
    expect(containers[0].env).toEqual([
      { name: 'NODE_ADDRESS', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } },
    ]);
    expect(volumes.at(-1).configMap.items).toContainEqual({ key: 'hosts', path: 'hosts' });
  });

  it('runs a secondary that shares no declared port and no selector, and stops later', async () => {
    const { get } = await rendered('nodelocaldns', {
      ...CACHE,
      enable_nodelocaldns_secondary: true,
      nodelocaldns_ds_nodeselector: 'pool: a',
      keelson_nodelocaldns_extra_tolerations: [TOLERATION],
    });
    const [first, second] = ['nodelocaldns', 'nodelocaldns-second'].map((name) => podOf(get(`DaemonSet/${name}`)));
    expect(first.containers[0].ports.map(({ containerPort }) => containerPort)).toEqual([53, 53, 9253]);
    expect(second.containers[0]).toMatchObject({
      ports: [{ containerPort: 9255 }],
      lifecycle: { preStop: { sleep: { seconds: 5 } } },
    });
    expect(second.volumes.at(-1).configMap.items).toEqual([{ key: 'Corefile-second', path: 'Corefile.base' }]);
    expect(at(get('ConfigMap/nodelocaldns'), 'data', 'Corefile-second')).toContain('health 169.254.25.10:9256');
    expect(at(get('DaemonSet/nodelocaldns-second'), 'spec', 'selector', 'matchLabels')).toEqual({
      'k8s-app': 'node-local-dns-second',
    });
    for (const pod of [first, second]) {
      expect(pod.containers[0].args).toContain('-skipteardown');
      expect([pod.nodeSelector, pod.tolerations.at(-1)]).toEqual([
        { 'kubernetes.io/os': 'linux', pool: 'a' },
        TOLERATION,
      ]);
    }
  });

  it('keeps the version that somebody else installed', async () => {
    const live = [
      (await rendered('nodelocaldns', { ...CACHE, nodelocaldns_version: '1.25.0' })).get('DaemonSet/nodelocaldns'),
    ];
    expect((await rendered('nodelocaldns', CACHE, { live })).images).toEqual([
      'registry.k8s.io/dns/k8s-dns-node-cache:1.25.0',
    ]);
  });

  it('refuses to move from under running pods', async () => {
    const live = [(await rendered('nodelocaldns', CACHE)).get('DaemonSet/nodelocaldns')];
    expect((await rendered('nodelocaldns', CACHE, { live })).problems).toEqual([]);
    const { problems } = await rendered('nodelocaldns', { ...CACHE, nodelocaldns_ip: '169.254.20.10' }, { live });
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('at 169.254.25.10') }]);
  });
});

describe.skipIf(!HAS_UPSTREAM)('the autoscaler', () => {
  const linear = async (vars: object) =>
    JSON.parse(
      String(
        at(
          (await rendered('dns-autoscaler', { ...SCALED, ...vars })).get('ConfigMap/dns-autoscaler'),
          'data',
          'linear',
        ),
      ),
    );

  it('asks for no more replicas than can be placed', async () => {
    expect(await linear({})).toEqual({
      coresPerReplica: 256,
      nodesPerReplica: 16,
      min: 2,
      max: 3,
      preventSinglePointFailure: true,
    });
    expect(await linear({ dns_min_replicas: 5 })).toMatchObject({ min: 3, max: 3 });
    expect(await linear({ dns_min_replicas: 1, dns_nodes_per_replica: 0.5 })).toEqual({
      coresPerReplica: 256,
      nodesPerReplica: 0.5,
      min: 1,
      preventSinglePointFailure: false,
    });
  });

  it('runs once for each CoreDNS, where it is told to', async () => {
    const vars = {
      ...SCALED,
      ...DUAL,
      dns_autoscaler_extra_tolerations: [TOLERATION],
      dns_autoscaler_deployment_nodeselector: 'pool: a',
    };
    const { get, objects } = await rendered('dns-autoscaler', vars);
    expect(JSON.stringify(objects)).not.toMatch(/kube-dns-autoscaler|k8s\.gcr\.io|\{\{|default-params/);
    for (const suffix of ['', '-secondary']) {
      const { containers, tolerations, nodeSelector } = podOf(get(`Deployment/dns-autoscaler${suffix}`));
      expect(containers[0].image).toBe('registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.10.3');
      expect(containers[0].command.slice(-2)).toEqual([
        '--configmap=dns-autoscaler',
        `--target=Deployment/coredns${suffix}`,
      ]);
      expect([tolerations.at(-1), nodeSelector.pool]).toEqual([TOLERATION, 'a']);
    }
  });
});

it.each([
  [SCALED, []],
  [{}, [{ path: ['Deployment/coredns', 'spec', 'replicas'], from: 3, to: 2, cause: 'edited' }]],
])('with %j, another number of replicas is the changes %j', async (vars, changes) => {
  const { around } = await asked(vars);
  const { spec } = await site({ ...BUILT, ...vars });
  const release = { kubernetes: '1.34.3', etcd: '3.6.5', containerd: '2.1.5', runc: '1.3.4', cniPlugins: '1.8.0' };
  const { coredns } = wantedParts({ ...around, release, nodes: spec.hosts }, 'api:6443');
  const at2 = structuredClone(coredns);
  const at3 = structuredClone(coredns);
  Object.assign(at(at2, 'Deployment/coredns', 'spec')!, { replicas: 2 });
  Object.assign(at(at3, 'Deployment/coredns', 'spec')!, { replicas: 3 });
  expect(compare(coredns, { asked: coredns, got: at2, kept: {} }, at3).changes).toEqual(changes);
});

it('gives the second CoreDNS its own names, pods and address', async () => {
  const { objects, get } = await rendered('coredns-secondary', { ...DUAL, skydns_server_secondary: '10.233.0.9' });
  expect(objects.filter((one) => !String(at(one, 'metadata', 'name')).endsWith('-secondary'))).toEqual([]);
  expect(get('Service/kube-dns-secondary').spec).toMatchObject({
    clusterIP: '10.233.0.9',
    selector: { 'k8s-app': 'kube-dns-secondary' },
  });
  expect(get('Deployment/coredns-secondary')).toHaveProperty('spec.replicas', 2);
  const moved = await rendered(
    'coredns-secondary',
    { ...DUAL, ...SCALED },
    { live: [get('Service/kube-dns-secondary')] },
  );
  expect(moved.get('Deployment/coredns-secondary')).not.toHaveProperty('spec.replicas');
  expect(moved.problems).toMatchObject([{ severity: 'error' }]);
});

it("renders the user's passages in CoreDNS's Corefile", async () => {
  const { around } = await asked({
    coredns_additional_configs: 'whoami\n',
    coredns_additional_error_config: 'consolidate 5m ".* i/o timeout$" warning\n',
    coredns_rewrite_block: 'rewrite stop {\n  name regex (.*)\\.my\\.domain {1}.svc.cluster.local\n}\n',
    coredns_default_zone_cache_block: 'cache 60\n',
    coredns_kubernetes_extra_domains: 'a.local b.local',
    coredns_kubernetes_extra_opts: ['ttl 10'],
    enable_coredns_reverse_dns_lookups: false,
    enable_coredns_k8s_endpoint_pod_names: true,
    enable_coredns_k8s_external: true,
    old_dns_domains: ['old.local'],
  });
  await expect(corefile(around.cluster)).toMatchFileSnapshot('golden/Corefile');
});

it.each([
  [{ ...CACHE, nodelocaldns_health_port: 9253 }, 'are both 9253'],
  [{ ...CACHE, nodelocaldns_ip: 'fd00::10' }, 'no address of that family'],
  [{ ...CACHE, nodelocaldns_additional_configs: '}\n. {' }, 'CoreDNS cannot take'],
  [{ ...CACHE, nodelocaldns_external_zones: [{ zones: ['a'], nameservers: [] }] }, 'needs both zones and nameservers'],
  [{ ...SCALED, dns_nodes_per_replica: 0, dns_cores_per_replica: 0 }, 'are both 0'],
  [{ ...DUAL, skydns_server: '10.233.0.4' }, 'Both CoreDNS'],
  [{ ...DUAL, skydns_server_secondary: '10.0.0.4' }, 'outside'],
  [{ coredns_rewrite_block: 'rewrite stop {' }, 'CoreDNS cannot take'],
])('refuses %j', async (vars, words) => {
  const { errors } = await site({ ...BUILT, ...vars });
  expect(errors).toEqual([expect.stringMatching(/^group_vars\/all\/main.yml:\d+: /)]);
  expect(errors[0]).toContain(words);
});

it('restarts for a new CA what other pods need, if it talks to the API', () => {
  const record = (name: string, phase: string, ...kinds: string[]) => ({
    name,
    phase,
    objects: kinds.map((kind) => ({ asked: { apiVersion: 'apps/v1', kind, metadata: { name, namespace: 'n' } } })),
  });
  const records = [
    record('flannel', 'network', 'ConfigMap', 'DaemonSet'),
    record('nodelocaldns', 'dns', 'DaemonSet'),
    record('dns-autoscaler', 'dns', 'Deployment'),
    record('argocd', 'addons', 'Deployment'),
  ];
  expect(foundationsOf(records as unknown as AddonRecord[]).map(({ kind, name }) => `${kind}/${name}`)).toEqual([
    'DaemonSet/flannel',
    'Deployment/dns-autoscaler',
  ]);
});
