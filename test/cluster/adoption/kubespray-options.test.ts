// Options that production clusters have, as Kubespray's releases and people write them.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { copyOfInputs } from '../../../activities/adoption/legacy.ts';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { unkeyed } from '../../../cluster/keyed.ts';
import type { StaticPod } from '../../../cluster/layout.ts';
import { at } from '../../../cluster/settings.ts';
import { comparePod, inContainer } from '../../../cluster/static-pods.ts';
import { fromYaml, toYaml } from '../../../cluster/yaml.ts';
import { memberIn } from '../facts.ts';
import { adopt, byHand, kubeadmPod, renderedBy, RUNTIME } from './by-hand.ts';

const [SERVER, CONTROLLER] = ['kube-apiserver', 'kube-controller-manager'] as const;

function having(pod: StaticPod, command: JsonObject, mounts: Record<string, string[]> = {}, cluster = byHand()) {
  const volumes = Object.entries(mounts).map(([name, [outside, inside = outside]]) =>
    merge(
      inContainer(pod, { volumeMounts: { [`[${name}]`]: { mountPath: inside!, readOnly: name !== 'audit-logs' } } }),
      {
        spec: { volumes: { [`[${name}]`]: { hostPath: { path: outside!, type: '' } } } },
      },
    ),
  );
  cluster.hosts.cp1.seen.manifests[pod] = unkeyed(kubeadmPod(pod, merge(inContainer(pod, { command }), ...volumes)));
  return cluster;
}

function withConfig(fields: JsonObject, cluster = byHand()) {
  const data = cluster.live.objects['ConfigMap/kubeadm-config']!.data as Record<string, string>;
  data.ClusterConfiguration = toYaml(merge(fromYaml(data.ClusterConfiguration!), fields));
  return cluster;
}

/** The flags that the pod has once its manifest is next written. */
function nextFlags({ after, scopeOn }: Awaited<ReturnType<typeof adopt>>, pod: StaticPod): JsonObject {
  const { kept } = comparePod(scopeOn('cp1'), memberIn(after, 'cp1'), pod);
  return at(merge(renderedBy(scopeOn('cp1'), pod), kept), 'spec', 'containers', `[${pod}]`, 'command') as JsonObject;
}

describe("the one flag for the size of a node's range", () => {
  const sized = (size: string) =>
    withConfig({ networking: { podSubnet: '10.244.0.0/16' } }, having(CONTROLLER, { '--node-cidr-mask-size': size }));

  test.each([24, 25])("of %i gives way to its family's, beside which the controller manager exits", async (size) => {
    const adopted = await adopt({ kube_network_node_prefix: size }, sized(`${size}`));
    const masks = Object.entries(nextFlags(adopted, CONTROLLER)).filter(([flag]) => flag.includes('mask'));
    expect([adopted.errors, adopted.next.lines, masks]).toEqual([[], [], [['--node-cidr-mask-size-ipv4', `${size}`]]]);
  });

  test('is kept where the inventory is silent, and refused where it says otherwise', async () => {
    expect(nextFlags(await adopt({}, sized('25')), CONTROLLER)['--node-cidr-mask-size']).toBe('25');
    const { errors } = await adopt({ kube_network_node_prefix: 24 }, sized('25'));
    expect(errors.join()).toContain('Correct kube_network_node_prefix');
  });
});

describe('the flags of authentication', () => {
  const oidc = { '--oidc-issuer-url': 'https://id.example.org', '--oidc-client-id': 'k8s' };
  const cluster = () => having(SERVER, { '--anonymous-auth': 'True', ...oidc });

  test('give way to the file that takes over their work, and the plan shows it', async () => {
    const stated = { kube_oidc_auth: true, kube_oidc_url: 'https://id.example.org', kube_oidc_client_id: 'k8s' };
    const adopted = await adopt({ remove_anonymous_access: true, ...stated }, cluster());
    const flags = Object.keys(nextFlags(adopted, SERVER)).filter((flag) => /auth|oidc/.test(flag));
    expect([adopted.next.errors, flags]).toEqual([[], ['--authentication-config']]);
    expect(adopted.next.changes.map(({ diff }) => diff).join()).toContain('---anonymous-auth: True');
  });

  test.each([
    ['1.30.14', []],
    ['1.31.14', []],
    ['1.33.4', [expect.stringContaining('Kubernetes 1.31.14 would not start with')]],
  ])('are not moved to that file for a release that cannot read it, from 1.30 to %s', async (version, errors) => {
    const old = JSON.parse(JSON.stringify(byHand()).replaceAll('1.33.4', '1.30.14'));
    const { later } = await adopt({ remove_anonymous_access: true, kube_version: '1.30.14' }, old);
    const all = (await later({ kube_version: version })).errors;
    expect(all.filter((error) => error.includes('anonymous'))).toEqual(errors);
  });

  test('stop the plan where nothing would do their work', async () => {
    const { next } = await adopt({ remove_anonymous_access: true }, cluster());
    expect(next.errors.join()).toContain('has --oidc-issuer-url, --oidc-client-id, and would not start');
  });
});

describe("Kubespray's volumes", () => {
  const [policies, plugins] = ['/etc/kubernetes/audit-policy', '/etc/kubernetes/admission-controls'];
  const vars = {
    ...{ kubernetes_audit: true, audit_log_maxage: 3, audit_log_maxbackups: 4, audit_log_maxsize: 5 },
    kube_apiserver_enable_admission_plugins: ['PodSecurity'],
    kube_apiserver_admission_control_config_file: true,
    kube_pod_security_use_default: true,
  };
  function hardened(policyFolder = policies) {
    const flags = {
      '--audit-policy-file': `${policies}/apiserver-audit-policy.yaml`,
      '--audit-log-path': '/var/log/audit/kube-apiserver-audit.log',
      ...{ '--audit-log-maxage': '3', '--audit-log-maxbackup': '4', '--audit-log-maxsize': '5' },
      '--enable-admission-plugins': 'PodSecurity',
      '--admission-control-config-file': '/etc/kubernetes/admission-controls.yaml',
    };
    const cluster = having(SERVER, flags, {
      'audit-policy': [policyFolder, policies],
      'audit-logs': ['/var/log/kubernetes/audit', '/var/log/audit'],
      'admission-control-configs': [plugins, '/etc/kubernetes'],
    });
    cluster.hosts.cp1.files[`${policies}/apiserver-audit-policy.yaml`] = 'kind: Policy\n';
    cluster.hosts.cp1.files[`${plugins}/admission-controls.yaml`] = 'kind: AdmissionConfiguration\n';
    return cluster;
  }

  test('for audit and admission mean what the inventory says, and stay for the files beside', async () => {
    const { next, warnings } = await adopt(vars, hardened());
    expect(next.changes).toEqual([]);
    expect(warnings).toContain(`volumes[admission-control-configs].hostPath.path: ${plugins}`);
  });

  test("go to a control plane that joins, without the files that are the inventory's", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
    for (const name of ['ours', 'theirs']) writeFileSync(join(folder, name), name);
    const donor = { read: async (_what, { source }) => execFileSync('bash', ['-c', source], { encoding: 'utf8' }) };
    const { source } = await copyOfInputs(donor, [folder], [], [join(folder, 'ours')]);
    rmSync(folder, { recursive: true });
    const input = Buffer.from(/'([^']+)'/.exec(source)![1]!, 'base64');
    expect(execFileSync('tar', ['-tz'], { input, encoding: 'utf8' })).toBe(`${folder.slice(1)}/theirs\n`);
  });

  test('differ where they lead to another file', async () => {
    expect((await adopt(vars, hardened('/srv/policies'))).next.lines).toEqual(['cp1: configure kube-apiserver']);
  });
});

describe('an endpoint that only /etc/hosts names', () => {
  const name = 'lb-apiserver.kubernetes.local';
  const entry = { name, address: '192.0.2.100' };

  test.each([{}, { loadbalancer_apiserver: { address: entry.address, port: 8443 } }])(
    'stays, and is written there on a host that joins: %j',
    async (vars) => {
      const cluster = byHand();
      const server = `server: https://${name}:8443`;
      Object.assign(cluster.live.objects['ConfigMap/cluster-info']!.data!, { kubeconfig: server });
      Object.assign(cluster.live.objects['ConfigMap/kube-proxy']!.data!, { 'kubeconfig.conf': server });
      cluster.hosts.cp1.seen.certificateNames.push(name, ...('loadbalancer_apiserver' in vars ? [entry.address] : []));
      for (const host of Object.values(cluster.hosts)) {
        host.seen.kubeletEndpoint = `${name}:8443`;
        host.files['/etc/hosts'] = `127.0.0.1 localhost\n${entry.address} ${name}\n`;
      }
      const { next, spec } = await adopt(vars, cluster);
      expect([next.changes, spec.cluster.api.externalHostsEntry]).toEqual([[], entry]);
    },
  );
});

test("a kept setting is reported without the password in a URL or a component's environment", async () => {
  const cluster = withConfig({ apiServer: { extraEnvs: [{ name: 'AWS_SECRET_ACCESS_KEY', value: 'hunter2' }] } });
  cluster.hosts.w1.files[RUNTIME] += 'registry.mirrors.x.endpoint = ["https://me:hunter2@mirror.example.org"]\n';
  const { warnings } = await adopt({}, cluster);
  expect(warnings).toContain('extraEnvs[AWS_SECRET_ACCESS_KEY].value: (hidden)');
  expect(warnings).toContain('https://(hidden)@mirror.example.org');
  expect(warnings).not.toContain('hunter2');
});

test("a static pod that is not the cluster's own is named", async () => {
  const cluster = byHand();
  cluster.hosts.cp1.probes.kubeadm = 'etcd.yaml\nkube-apiserver.yaml\nkube-vip.yaml\n';
  expect((await adopt({}, cluster)).warnings).toContain('cp1: /etc/kubernetes/manifests also has kube-vip.yaml.');
});
