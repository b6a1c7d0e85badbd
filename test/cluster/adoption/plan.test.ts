import { parse } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { inheritedFlags, inheritedRuntime, legacyOf, siblingsOf } from '../../../cluster/adoption/legacy.ts';
import { sameMeaning } from '../../../cluster/adoption/meaning.ts';
import { kubelet, runtime } from '../../../cluster/components.ts';
import { driftOf } from '../../../cluster/drift.ts';
import { localEndpoint } from '../../../cluster/endpoints.ts';
import type { Json, JsonObject } from '../../../cluster/json.ts';
import { unkeyed } from '../../../cluster/keyed.ts';
import { at, revise } from '../../../cluster/settings.ts';
import { liveParts, wantedParts } from '../../../cluster/shared-objects.ts';
import { comparePod, inContainer } from '../../../cluster/static-pods.ts';
import { KUBEADM_HOSTS, KUBESPRAY_HOSTS } from '../../inventory/site.ts';
import { hostIn, memberIn } from '../facts.ts';
import { adopt, byHand, kubeadmPod, RUNTIME } from './by-hand.ts';

const CRI = 'io.containerd.grpc.v1.cri';
const diffs = ({ changes }: { changes: { host: string; diff?: string }[] }) =>
  changes.map(({ host, diff }) => `${host} ${diff}`);

function withServer(fields: JsonObject, cluster = byHand()) {
  cluster.hosts.cp1.seen.manifests['kube-apiserver'] = unkeyed(
    kubeadmPod('kube-apiserver', inContainer('kube-apiserver', fields)),
  );
  return cluster;
}

function tuned() {
  const cluster = withServer({ command: { '--event-ttl': '7h', '--enable-admission-plugins': 'AlwaysPullImages' } });
  cluster.hosts.cp1.seen.certificateNames.push('api.example.org');
  for (const [name, host] of Object.entries(cluster.hosts)) {
    const { address } = host.seen.machine.addresses[0]!;
    Object.assign(host.seen.kubeletConfig, { maxPods: 77, providerID: `metal://${name}`, healthzBindAddress: address });
    host.commands.kubelet!.push('--max-open-files', '5000', ...(name === 'w1' ? ['--node-labels=gpu=yes'] : []));
    host.files[RUNTIME] += 'max_concurrent_downloads = 7\nregistry.configs.x.auth.auth = "hunter2"\n';
  }
  return cluster;
}

describe('an inventory that says nothing', () => {
  test.each([
    ['Kubespray', KUBESPRAY_HOSTS],
    ['ansible-kubeadm', `${KUBEADM_HOSTS}w2 ansible_host=192.0.2.22\n`],
  ])("changes nothing, with %s's defaults", async (_dialect, hosts) => {
    const { errors, next, warnings, changes } = await adopt({}, byHand(), hosts);
    expect([errors, next.errors, next.lines]).toEqual([[], [], []]);
    expect(warnings).not.toMatch(/kubelet|kube-proxy|kube-apiserver|containerd|certificate has/);
    expect(changes.filter(({ restarts }) => restarts)).toEqual([]);
    expect(changes.filter(({ host }) => host === 'cp1').map(({ action }) => action)).toEqual([
      expect.stringMatching(/^adopt the kubelet 1.33.4, containerd 1.7.24, etcd, kube-apiserver/),
      'link runc into /usr/local/bin',
      'install etcdctl and etcdutl 3.5.21',
    ]);
  });

  test('adds no default at an upgrade either', async () => {
    const { changes } = await (await adopt()).later({ kube_version: '1.34.3' });
    const added = changes.flatMap(({ diff = '' }) => diff.split('\n')).filter((line) => line.startsWith('+'));
    expect(added.filter((line) => !/v1\.34\.3|pause:3\.10\.1/.test(line))).toEqual([]);
    expect(added.length).toBeGreaterThan(3);
  });
});

describe('an inventory that states something', () => {
  test('is true if it means what the hosts have', async () => {
    const cluster = withServer({ command: { '--event-ttl': '3h0m0s', '--feature-gates': 'B=False,A=True' } });
    const vars = {
      event_ttl_duration: '180m',
      kube_apiserver_feature_gates: ['A=true', 'B=false'],
      kube_proxy_mode: 'iptables',
      kubelet_max_pods: 110,
    };
    expect((await adopt(vars, cluster)).next.lines).toEqual([]);
  });

  test.each<[object, string[]]>([
    [{ event_ttl_duration: '2h' }, ['cp1 +--event-ttl: 2h']],
    [{ kube_profiling: false }, Array(3).fill('cp1 +--profiling: false')],
    [{ kube_proxy_mode: 'nftables' }, [expect.stringContaining('+mode: nftables')]],
    [{ supplementary_addresses_in_ssl_keys: ['k8s.example.org'] }, ['cp1 +k8s.example.org: true']],
    [{ kubelet_max_pods: 50 }, ['cp1', 'w1', 'w2'].map((name) => `${name} +maxPods: 50`)],
    [{ node_labels: { a: 'b' } }, ['cp1', 'w1', 'w2'].map((name) => `${name} +labels.a: b`)],
    [{ containerd_debug_level: 'warn' }, Array(3).fill(expect.stringContaining('+level = "warn"'))],
    [
      { kubelet_custom_flags: ['--v=4'] },
      Array(3).fill(expect.stringContaining('+ExecStart=/usr/local/bin/kubelet $ARGS --v=4')),
    ],
  ])('shows just what is not true: %j', async (vars, expected) => {
    const { errors, next } = await adopt(vars);
    expect([errors, diffs(next)]).toEqual([[], expected]);
  });

  test('can later insist on a default that was waived', async () => {
    const cluster = byHand();
    cluster.hosts.w1.seen.kubeletConfig.rotateCertificates = false;
    const { next, later, warnings } = await adopt({}, cluster);
    expect([next.lines, warnings]).toEqual([[], expect.stringContaining('rotateCertificates: false')]);
    const insisting = await later({ kubelet_config_extra_args: { rotateCertificates: true } });
    expect(insisting.lines).toEqual(['w1: configure kubelet']);
  });

  test.each<[object, string]>([
    [{ kube_service_addresses: '10.233.0.0/18' }, 'The range of Services is 10.96.0.0/12, and 10.233.0.0/18'],
    [{ kube_pods_subnet: '10.244.0.0/16' }, 'The range of pods is none'],
    [{ dns_domain: 'example.internal' }, 'Correct dns_domain'],
    [{ etcd_deployment_type: 'host' }, "etcd's deployment is stacked"],
    [{ kube_cert_dir: '/etc/kubernetes/ssl' }, 'Correct kube_cert_dir'],
    [{ kube_encrypt_secret_data: true }, 'does not encrypt Secrets'],
    [{ containerd_storage_dir: '/data' }, 'Correct containerd_storage_dir'],
  ])('is refused where the cluster could never follow: %j', async (vars, words) => {
    const { verdict, errors } = await adopt(vars);
    expect([verdict, errors.join('\n')]).toEqual(['refused', expect.stringContaining(words)]);
  });
});

test.each<[string, (cluster: ReturnType<typeof byHand>) => unknown, string]>([
  ['of another cluster', ({ hosts }) => (hosts.w2.authority = 'theirs'), 'w2: It belongs to another cluster'],
  ['under another name', ({ hosts }) => (hosts.w1.nodeName = 'w1.example.org'), 'kube_override_hostname'],
  ['with another runtime', ({ live }) => (live.nodes[1]!.runtime = 'cri-o://1.33.0'), 'It runs cri-o'],
  ['with a runtime file of the first format', ({ hosts }) => (hosts.w1.files[RUNTIME] = '[plugins.cri]'), 'version 1'],
  ['in mid-upgrade', ({ hosts }) => (hosts.cp1.programs.kubeadm!.version = '1.34.3'), 'Its kubeadm is 1.34.3'],
  ['in the wrong group', ({ hosts }) => (hosts.w1.seen.manifests = hosts.cp1.seen.manifests), 'It is a control plane'],
])('a host %s is not adopted', async (_case, spoil, words) => {
  const cluster = byHand();
  spoil(cluster);
  expect((await adopt({}, cluster)).errors.join('\n')).toContain(words);
});

describe('what the inventory does not explain', () => {
  test('is reported without its secrets, and changes nothing', async () => {
    const { next, warnings } = await adopt({}, tuned());
    expect(next.lines).toEqual([]);
    const settings = [
      '--event-ttl: 7h',
      'AlwaysPullImages',
      'maxPods: 77',
      '--max-open-files: 5000',
      'api.example.org',
    ];
    for (const setting of [...settings, 'max_concurrent_downloads: 7']) expect(warnings).toContain(setting);
    expect(warnings).not.toContain('hunter2');
  });

  test('outlasts an upgrade', async () => {
    const { after, scopeOn, work } = await adopt({}, tuned());
    const [seen, release] = [memberIn(after, 'cp1'), { ...work.release, kubernetes: '1.34.3', containerd: '2.1.4' }];
    const scope = { ...scopeOn('cp1'), release };
    const command = { '--event-ttl': '7h', '--enable-admission-plugins': 'AlwaysPullImages' };
    expect(comparePod(scope, seen, 'kube-apiserver').kept).toEqual(inContainer('kube-apiserver', { command }));
    expect(driftOf(kubelet(scope), release, seen).files).toEqual([]);

    const [change, ...others] = driftOf(runtime(scope), release, seen).files;
    expect([change?.wanted?.mode, others]).toEqual(['0600', []]);
    const registry = { configs: { x: { auth: { auth: 'hunter2' } } } };
    expect(parse(change!.wanted!.content)).toEqual({
      version: 2,
      plugins: { [CRI]: { sandbox_image: 'registry.k8s.io/pause:3.10.1', max_concurrent_downloads: 7, registry } },
    });

    const { settings, objects } = after.cluster!;
    const wanted = wantedParts({ ...scope, nodes: [scope.host] }, '192.0.2.11:6443')['kubeadm-config'];
    const { got } = revise(wanted, settings['kubeadm-config'], liveParts({ objects })['kubeadm-config']);
    expect(got).toMatchObject({ kubernetesVersion: 'v1.34.3', apiServer: { certSANs: ['api.example.org'] } });
  });

  test("stays among kubeadm's certificate names when the inventory's change", async () => {
    const { after, scopeOn, specFor } = await adopt();
    const scope = scopeOn('cp1', await specFor({ supplementary_addresses_in_ssl_keys: ['new.example.org'] }));
    const wanted = wantedParts({ ...scope, nodes: [scope.host] }, '192.0.2.11:6443')['kubeadm-config'];
    const once = revise(wanted, after.cluster!.settings['kubeadm-config'], liveParts(after.cluster!)['kubeadm-config']);
    const { got } = revise(wanted, once, once.got);
    expect(at(got, 'apiServer', 'certSANs')).toEqual(['api.example.org', 'new.example.org']);
  });

  test('can be a pause image, which no release moves, beside a runc that a new version has to be named for', async () => {
    const cluster = byHand();
    cluster.hosts.w1.files[RUNTIME] = cluster.hosts.w1.files[RUNTIME]!.replace('3.10', '3.8');
    const { later, warnings } = await adopt({}, cluster);
    expect(warnings).toMatch(/w1: containerd has .*pause:3\.8/);
    const { changes } = await later({ kube_version: '1.34.3', runc_version: '1.2.6' });
    const { diff } = changes.find(({ host, action }) => host === 'w1' && action === 'configure containerd')!;
    expect(diff).toContain('+BinaryName = "/usr/local/bin/runc"');
    expect(diff).not.toContain('pause');
  });

  test("can be an audit policy, which stays when the API server's other files change", async () => {
    const [cluster, policy] = [byHand(), '/etc/kubernetes/audit-policy/apiserver-audit-policy.yaml'];
    cluster.hosts.cp1.files[policy] = 'kind: Policy\nrules: [{level: None}]\n';
    const { later, warnings } = await adopt({ kubernetes_audit: true }, cluster);
    expect(warnings).toContain(`${policy} is not what Keelson would write`);
    const written = async (vars: object) => diffs(await later(vars)).join('\n');
    expect(await written({ kube_apiserver_tracing: true })).not.toContain(`@@ ${policy}`);
    expect(await written({ audit_policy_custom_rules: '- level: Metadata' })).toContain(`@@ ${policy}`);
  });

  test('can be keys for encryption at rest, which a restore then insists on', async () => {
    const cluster = withServer({
      command: { '--encryption-provider-config': '/etc/kubernetes/pki/secrets_encryption.yaml' },
    });
    cluster.hosts.cp1.seen.encryptionConfig = {
      resources: [{ resources: ['secrets'], providers: [{ aescbc: { keys: [] } }] }],
    };
    const { next, after } = await adopt({}, cluster);
    expect([next.lines, next.errors]).toEqual([[], []]);
    expect(memberIn(after, 'cp1').record.fixed['encryption at rest']).toBe('aescbc of secrets');
  });

  test('can bind the API server to one address, where Keelson then asks it', async () => {
    const cluster = withServer({ command: { '--bind-address': '192.0.2.11' } });
    cluster.hosts.cp1.seen.certificateNames.push('127.0.0.1');
    const { next, specFor } = await adopt({}, cluster);
    const more = '[kube_control_plane]\ncp2 ansible_host=192.0.2.12\ncp3 ansible_host=192.0.2.13\n';
    const spec = await specFor({}, `${KUBESPRAY_HOSTS}${more}`);
    const endpoints = ['cp1', 'cp2'].map((name) => localEndpoint(spec.cluster, hostIn(spec, name)));
    expect([next.lines, endpoints]).toEqual([[], ['192.0.2.11:6443', '192.0.2.12:6443']]);
  });

  test('is not mounted twice when the inventory has it under another name', async () => {
    const cluster = withServer({ volumeMounts: { '[theirs]': { mountPath: '/data', readOnly: true } } });
    const volume = { name: 'ours', hostPath: '/data', mountPath: '/data' };
    const { next, after } = await adopt({ apiserver_extra_volumes: [volume] }, cluster);
    expect([next.lines, memberIn(after, 'cp1').settings['kube-apiserver']?.kept]).toEqual([[], {}]);
  });

  test('goes to a joining node as far as its siblings agree, in its own name', async () => {
    const cluster = tuned();
    const { after, specFor, scopeOn } = await adopt({}, cluster);
    const spec = await specFor({}, `${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.23 containerd_debug_level=warn\n`);
    const [scope, members] = [scopeOn('w3', spec), spec.hosts.slice(0, 3)];
    expect(siblingsOf([scope.host], members)).toEqual({ w3: ['w1', 'w2'] });

    const siblings = members.slice(1).map((host) => ({ host, seen: memberIn(after, host.name) }));
    expect(legacyOf(scope, siblings).kubelet?.kept).toEqual({ maxPods: 77, healthzBindAddress: '192.0.2.23' });
    expect(inheritedFlags(scope.host, siblings)).toEqual(['--max-open-files=5000']);
    const theirs = parse(`${cluster.hosts.w1.files[RUNTIME]}[debug]\nlevel = "debug"`) as JsonObject;
    const table = inheritedRuntime(scope, [theirs, theirs], theirs);
    expect([at(table, 'plugins', CRI, 'max_concurrent_downloads'), table.debug]).toEqual([7, { level: 'warn' }]);
  });
});

test.each<[string, Json, Json | undefined, boolean]>([
  ['--profiling', 'false', 'False', true],
  ['--profiling', 'false', undefined, false],
  ['--profiling', 'true', undefined, true],
  ['--event-ttl', '1h30m', '90m0s', true],
  ['--event-ttl', '1h', '1m', false],
  ['--etcd-servers', 'a,b', 'b,a', true],
  ['--authorization-mode', 'Node,RBAC', 'RBAC,Node', false],
  ['maxPods', 60, '60', true],
  ['failSwapOn', false, undefined, false],
])('%s: %j against %j is the same: %s', (name, wanted, live, expected) => {
  expect(sameMeaning([name], wanted, live)).toBe(expected);
});
