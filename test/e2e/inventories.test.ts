// Inventories of other shapes than the lab's own. Each installs its own cluster of one control plane and one worker.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { beforeEach, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { create, etcdctl, expectPodsToTalk, get, nodes, WEB_POD, webService } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const HOSTS = [1, 2];
let keelson: Keelson;
const inventoryWith = (vars: object) => lab.inventory({ controlPlanes: [1], workers: [2], vars });

function write(folder: string, files: Record<string, string | object>): void {
  for (const [name, content] of Object.entries(files)) {
    const text = typeof content === 'string' ? content : stringify(content, { version: '1.1' });
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** A stuck install ends soon, with its cause, and not after Keelson's usual patience. */
async function install(...args: string[]): Promise<void> {
  await keelson.succeed('apply', '--yes', '-e', 'keelson_health_timeout=90', ...args);
}

beforeEach(async ({ onTestFailed }) => {
  onTestFailed(async () => {
    const journal = `kubectl get nodes,pods,csr -A -o wide --request-timeout=5s 2>&1 || true
      journalctl -u kubelet -u containerd -u 'keelson-*' -n 40 -o cat --no-pager | cut -c 1-400
      tail -n 6 /var/log/pods/*/*/*.log 2>&1 | cut -c 1-400`;
    for (const host of HOSTS) console.error(`node${host}:\n${await lab.on(host, journal).catch(String)}`);
  });
  keelson = new Keelson();
  await lab.reset(2);
  return () => keelson.stop();
});

/** As with ansible-kubeadm, the network is the user's to install. */
const OWN_NETWORK = `#!/bin/bash -e
me=\${KEELSON_NODE#node}; peer=$((3 - me))
ip route replace 10.200.$peer.0/24 via 10.77.0.1$peer
mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/10-own.conflist <<JSON
{"cniVersion": "1.0.0", "name": "own", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "10.200.$me.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
`;

test('an ansible-kubeadm inventory installs, with its own groups, variables, defaults and hooks', async () => {
  const folder = inventoryWith({});
  const labVariables = Object.entries(parse(readFileSync(join(folder, 'group_vars/all/cluster.yml'), 'utf8')));
  const mirror = labVariables.filter(([name]) => /(_url|_version|_image_tag)$|^containerd_/.test(name));
  write(folder, {
    'hosts.ini': `[masters]\nfirst ansible_host=${lab.address(1)}\n[kube_workers]\nsecond ansible_host=${lab.address(2)}\n`,
    'group_vars/all/cluster.yml': {
      ...Object.fromEntries(mirror),
      kube_cp_group: 'masters',
      kube_control_plane_cidr: '10.77.0.0/24',
      kubelet_node_ip_cidr: '10.77.0.0/24',
      apiserver_proxy_port: 7444,
      kubeadm_ignore_preflight_errors: ['NumCPU'],
      repo_refresh_time: 3600,
      kubeproxy_config: { conntrack: { maxPerCore: 0 } },
    },
    'group_vars/masters.yml': {
      cluster_config: {
        networking: { serviceSubnet: '10.100.0.0/16' },
        apiServer: { extraArgs: { 'event-ttl': '2h' }, certSANs: ['api.example.org'] },
      },
      kubelet_config: {
        maxPods: 55,
        evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
        imageGCHighThresholdPercent: 100,
      },
    },
    'kubeadm.post_run.d/network': OWN_NETWORK,
  });
  const inventory = ['-i', join(folder, 'hosts.ini')];
  expect((await keelson.succeed('validate', ...inventory)).output).toContain('ansible-kubeadm');
  await install(...inventory);

  // Nodes take their hosts' own names, and kubeadm is told of no range for pods.
  expect(Object.keys(await nodes())).toEqual(['node1', 'node2']);
  const { spec, status } = await get(1, 'node node2');
  expect([spec.podCIDR, status.capacity.pods]).toEqual([undefined, '55']);
  expect((await get(1, 'service kube-dns -n kube-system')).spec.clusterIP).toBe('10.100.0.10');
  expect(await lab.on(1, 'pgrep -a -x kube-apiserver')).toContain('--event-ttl=2h');
  expect(await lab.on(1, 'pgrep -a -x kube-scheduler')).toContain(`--bind-address=${lab.address(1)}`);
  expect(await lab.on(1, 'openssl x509 -noout -text -in /etc/kubernetes/pki/apiserver.crt')).toContain(
    'api.example.org',
  );
  expect(await lab.on(2, 'grep server: /etc/kubernetes/kubelet.conf')).toContain('https://127.0.0.1:7444');
  expect(await lab.on(2, 'ss -Hltnp sport = :7444')).toContain('haproxy');
  await expectPodsToTalk(1, 2);
  expect((await keelson.plan(...inventory)).changes).toEqual([]);
});

/** The settings of Kubespray's hardening guide, but for etcd as a service. */
const HARDENING = {
  authorization_modes: ['Node', 'RBAC'],
  kube_apiserver_request_timeout: '120s',
  kube_apiserver_service_account_lookup: true,
  kubernetes_audit: true,
  audit_log_path: '/var/log/kube-apiserver-log.json',
  audit_log_maxage: 30,
  audit_log_maxbackups: 10,
  audit_log_maxsize: 100,
  tls_min_version: 'VersionTLS12',
  tls_cipher_suites: [
    'TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256',
    'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256',
    'TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305',
  ],
  kube_encrypt_secret_data: true,
  kube_encryption_resources: ['secrets'],
  kube_encryption_algorithm: 'secretbox',
  kube_apiserver_enable_admission_plugins: `EventRateLimit AlwaysPullImages ServiceAccount NamespaceLifecycle
    NodeRestriction LimitRanger ResourceQuota MutatingAdmissionWebhook ValidatingAdmissionWebhook PodNodeSelector
    PodSecurity`.split(/\s+/),
  kube_apiserver_admission_control_config_file: true,
  kube_apiserver_admission_event_rate_limits: {
    namespaces: { type: 'Namespace', qps: 50, burst: 100, cache_size: 2000 },
    users: { type: 'User', qps: 50, burst: 100 },
  },
  kube_profiling: false,
  remove_anonymous_access: true,
  kube_controller_manager_bind_address: '127.0.0.1',
  kube_controller_terminated_pod_gc_threshold: 50,
  kube_controller_feature_gates: ['RotateKubeletServerCertificate=true'],
  kube_scheduler_bind_address: '127.0.0.1',
  kubelet_authorization_mode_webhook: true,
  kubelet_authentication_token_webhook: true,
  kube_read_only_port: 0,
  kubelet_rotate_server_certificates: true,
  kubelet_protect_kernel_defaults: true,
  kubelet_event_record_qps: 1,
  kubelet_rotate_certificates: true,
  kubelet_streaming_connection_idle_timeout: '5m',
  kubelet_make_iptables_util_chains: true,
  kubelet_feature_gates: ['RotateKubeletServerCertificate=true'],
  kubelet_seccomp_default: true,
  kubelet_systemd_hardening: true,
  kubelet_secure_addresses: `localhost link-local {{ kube_pods_subnet }} ${HOSTS.map(lab.address).join(' ')}`,
  kube_owner: 'root',
  kube_cert_group: 'root',
  kube_pod_security_use_default: true,
  kube_pod_security_default_enforce: 'restricted',
};

/** Each part means something to a shell, systemd, YAML or TOML. */
const AWKWARD_LINE = 'it\'s "$(touch /ran)" `touch /ran`; ${HOME} %h \\n | & > * #: é';
const AWKWARD_TEXT = `${AWKWARD_LINE}\nEOF\n'\ntouch /ran\n---\n[next]\n`;
const AWKWARD_KEY = '\'"$(touch /ran)` \\ ;#:'.padEnd(32, 'k');
const AWKWARD = {
  kubelet_custom_flags: [`--provider-id=${AWKWARD_LINE}`],
  kube_kubeadm_controller_extra_args: { 'cluster-name': AWKWARD_LINE },
  kubeadm_patches: [{ target: 'kube-scheduler', patch: { metadata: { annotations: { note: AWKWARD_TEXT } } } }],
  containerd_registry_auth: [{ registry: 'registry.example.org', username: 'ops', password: AWKWARD_TEXT }],
  kube_encrypt_token: AWKWARD_KEY,
};

async function expectAwkwardValuesAsText(): Promise<void> {
  expect((await get(1, 'node node2')).spec.providerID).toBe(AWKWARD_LINE);
  const flags = await lab.on(1, 'cat /proc/$(pgrep kube-controller)/cmdline');
  expect(flags.split('\0')).toContain(`--cluster-name=${AWKWARD_LINE}`);
  expect((await get(1, 'pod kube-scheduler-node1 -n kube-system')).metadata.annotations.note).toBe(AWKWARD_TEXT);
  const { plugins } = parseToml(await lab.on(2, 'containerd config dump'));
  expect(plugins['io.containerd.grpc.v1.cri'].registry.configs['registry.example.org'].auth.password).toBe(
    AWKWARD_TEXT,
  );
  expect(await lab.on(1, 'cat /etc/kubernetes/pki/secrets_encryption.yaml')).toContain(btoa(AWKWARD_KEY));
  for (const host of HOSTS) expect(await lab.on(host, 'find / -maxdepth 1 -name ran')).toBe('');
}

test('a hardened inventory installs, and quotes, newlines and shell syntax in its values arrive as text', async () => {
  const folder = inventoryWith({ ...AWKWARD, etcd_metrics_port: 2381, etcd_metrics_service_labels: { team: 'db' } });
  write(folder, { 'group_vars/k8s_cluster/hardening.yml': HARDENING });
  await install('-i', folder);

  // At once: the install must not end before the kubelets have certificates that the API server trusts.
  for (const host of HOSTS) {
    const [pod] = (await get(1, `pods -n kube-system -l k8s-app=kube-proxy --field-selector spec.nodeName=node${host}`))
      .items;
    expect(await lab.on(1, `kubectl logs -n kube-system ${pod.metadata.name}`)).toContain('iptables');
  }
  expect(await lab.on(1, 'pgrep -a -x kube-apiserver')).toContain('--kubelet-certificate-authority=');

  await lab.on(1, 'kubectl create secret generic kept --from-literal word=swordfish');
  const stored = await etcdctl(1, 'get /registry/secrets/default/kept');
  expect(stored).toContain('k8s:enc:secretbox:v1:');
  expect(stored).not.toContain('swordfish');
  expect(atob((await get(1, 'secret kept')).data.word)).toBe('swordfish');

  const audited = await lab.on(1, `grep '"name":"kept"' /var/log/kubernetes/audit/kube-apiserver-log.json`);
  expect(JSON.parse(audited.split('\n')[0])).toMatchObject({ verb: 'create', level: 'Metadata' });

  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'as-root' }, spec: WEB_POD };
  await expect(create(1, pod)).rejects.toThrow('violates PodSecurity "restricted');
  const anonymously = (path: string) =>
    lab.on(2, `curl -sk -o /dev/null -w '%{http_code}' https://${lab.address(1)}:6443${path}`);
  expect(await anonymously('/api/v1/namespaces/kube-public/configmaps/cluster-info')).toBe('401');
  expect(await anonymously('/livez')).toBe('200');

  const [metrics] = (await get(1, 'services -n kube-system -l team=db')).items;
  const scrape = `curl -fsS -m 5 http://${metrics.spec.clusterIP}:2381/metrics`;
  expect(await until("etcd's metrics", () => lab.on(2, scrape), 30)).toContain('etcd_server_has_leader 1');

  await expectAwkwardValuesAsText();
  expect((await keelson.plan('-i', folder)).changes).toEqual([]);
});

test('a dual-stack inventory installs, and pods talk over both families', async () => {
  for (const host of HOSTS) await lab.on(host, `ip -6 address add fd77::${host}/64 dev eth0 nodad`);
  const folder = inventoryWith({ ipv6_stack: true });
  // The worker's address is left to be found.
  write(folder, { 'host_vars/node1.yml': { ip6: 'fd77::1' } });
  await install('-i', folder);

  for (const host of HOSTS) {
    const { addresses } = (await get(1, `node node${host}`)).status;
    expect(addresses.map(({ address }) => address)).toEqual([lab.address(host), `fd77::${host}`, `node${host}`]);
  }
  await expectPodsToTalk(1, 2);
  const service = webService('server');
  await create(1, { ...service, spec: { ...service.spec, ipFamilyPolicy: 'RequireDualStack' } });
  const { podIPs } = (await get(1, 'pod server')).status;
  const targets = [
    ...podIPs.map(({ ip }) => [ip, 8080]),
    ...(await get(1, 'service server')).spec.clusterIPs.map((ip) => [ip, 80]),
  ];
  expect(targets.map(([ip]) => ip.includes(':'))).toEqual([false, true, false, true]);
  for (const [ip, port] of targets) {
    const url = `http://${ip.includes(':') ? `[${ip}]` : ip}:${port}`;
    expect(await until(url, () => lab.on(1, `kubectl exec client -- timeout 4 wget -qO- '${url}'`), 30)).toBe(
      'hello\n',
    );
  }
  expect((await keelson.plan('-i', folder)).changes).toEqual([]);
});
