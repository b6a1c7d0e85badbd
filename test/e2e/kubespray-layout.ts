// A cluster laid out as Kubespray 2.30 leaves one with etcd on the host, made with plain kubeadm and a shell.
// node1 and node2 are control planes, node3 is etcd's third member and no node, and node4 is a worker behind haproxy.
import { stringify } from 'yaml';
import { create } from './cluster.ts';
import { lab, until } from './lab.ts';

const [VERSION, FILES, TOKEN] = ['1.33.4', 'http://10.77.0.1:8080', 'abcdef.0123456789abcdef'];
const [SSL, ETCD_SSL] = ['/etc/kubernetes/ssl', '/etc/ssl/etcd/ssl'];
export const [PLANES, MEMBERS] = [
  [1, 2],
  [1, 2, 3],
];
const NODES = [...PLANES, 4];
const each = (hosts: number[], action: (n: number) => Promise<unknown>) => Promise.all(hosts.map(action));
const yaml = (...documents: object[]) => documents.map((one) => stringify(one)).join('---\n');
const file = (path: string, text: string) => `install -D -m 640 /dev/stdin ${path} <<'END'\n${text.trim()}\nEND`;

const unit = (name: string, ...service: string[]) =>
  file(
    `/etc/systemd/system/${name}.service`,
    ['[Service]', ...service, 'Restart=always', '[Install]', 'WantedBy=multi-user.target'].join('\n'),
  );

/** Without it, each restart of an API server waits 30 s for its watches. */
const QUICK_STOP = { 'shutdown-watch-termination-grace-period': '1s' };

/** What the inventory has to say for it to be true of that cluster. */
export const LAYOUT_VARS = {
  etcd_deployment_type: 'host',
  kube_network_plugin: 'cni',
  loadbalancer_apiserver_type: 'haproxy',
  loadbalancer_apiserver_healthcheck_port: 8081,
  kube_kubeadm_apiserver_extra_args: QUICK_STOP,
  auto_renew_certificates: true,
  enable_dns_autoscaler: true,
  resolvconf_mode: 'host_resolvconf',
  upstream_dns_servers: ['10.77.0.1'],
};

/** With `kube_network_plugin: cni` the network is the user's, on joining hosts too. */
export function connectPods(n: number): Promise<string> {
  const ipam = { type: 'host-local', subnet: `10.233.${100 + n}.0/24`, routes: [{ dst: '0.0.0.0/0' }] };
  const others = [1, 2, 3, 4, 5].filter((other) => other !== n);
  return lab.on(
    n,
    `${file('/etc/cni/net.d/10-pods.conflist', JSON.stringify({ cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] }))}
     ln -sfnT /opt/cni/bin /usr/lib/cni
     ${others.map((other) => `ip route replace 10.233.${100 + other}.0/24 via ${lab.address(other)}`).join('\n')}`,
  );
}

function prepare(n: number): Promise<string> {
  const runtime = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:3.10"
restrict_oom_score_adj = true
registry.config_path = "/etc/containerd/certs.d"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }`;
  const mirrors = ['registry.k8s.io', 'quay.io', 'docker.io'].map((prefix) =>
    file(
      `/etc/containerd/certs.d/${prefix}/hosts.toml`,
      `server = "https://${prefix}"\n[host."http://10.77.0.1:5000"]\ncapabilities = ["pull", "resolve"]`,
    ),
  );
  const flags = `KUBELET_ADDRESS="--node-ip=${lab.address(n)}"
KUBELET_HOSTNAME="--hostname-override=node${n}"
KUBELET_ARGS="--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
--config=/etc/kubernetes/kubelet-config.yaml \\
--kubeconfig=/etc/kubernetes/kubelet.conf"`;
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    address: lab.address(n),
    authentication: { x509: { clientCAFile: `${SSL}/ca.crt` } },
    cgroupDriver: 'systemd',
    clusterDNS: ['10.233.0.3'],
    clusterDomain: 'cluster.local',
    containerRuntimeEndpoint: 'unix:///var/run/containerd/containerd.sock',
    evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
    imageGCHighThresholdPercent: 100,
    kubeletCgroups: '/system.slice/kubelet.service',
    rotateCertificates: true,
    staticPodPath: '/etc/kubernetes/manifests',
  };
  return lab.on(
    n,
    `cd /usr/local/bin; mkdir -p /opt/cni/bin ${SSL} /etc/kubernetes/manifests; ln -s ${SSL} /etc/kubernetes/pki
for name in kubeadm kubelet ${PLANES.includes(n) ? 'kubectl' : ''}; do curl -fsSO ${FILES}/dl.k8s.io/release/v${VERSION}/bin/linux/amd64/$name; done
curl -fsSo runc ${FILES}/github.com/opencontainers/runc/releases/download/v1.1.15/runc.amd64; chmod +x *
curl -fsS ${FILES}/github.com/containerd/containerd/releases/download/v1.7.24/containerd-1.7.24-linux-amd64.tar.gz | tar -xzC /usr/local
curl -fsS ${FILES}/github.com/containernetworking/plugins/releases/download/v1.1.1/cni-plugins-linux-amd64-v1.1.1.tgz | tar -xzC /opt/cni/bin
${[file('/etc/containerd/config.toml', runtime), ...mirrors].join('\n')}
${file('/etc/kubernetes/kubelet.env', flags)}
${file('/etc/kubernetes/kubelet-config.yaml', yaml(kubelet))}
${unit('containerd', 'Type=notify', 'ExecStart=/usr/local/bin/containerd', 'Delegate=yes', 'KillMode=process')}
${unit('kubelet', 'EnvironmentFile=-/etc/kubernetes/kubelet.env', 'ExecStart=/usr/local/bin/kubelet \\\n\t$KUBELET_ADDRESS \\\n\t$KUBELET_HOSTNAME \\\n\t$KUBELET_ARGS', 'RestartSec=2')}
sysctl -qw net.ipv4.ip_forward=1; systemctl -q enable kubelet; systemctl -q enable --now containerd`,
  );
}

/** Every member gets every host's pairs, and each pair names every member. */
async function issueEtcdCertificates(): Promise<void> {
  const names = ['DNS:localhost', 'IP:127.0.0.1', ...MEMBERS.map((n) => `IP:${lab.address(n)}`)].join();
  await lab.on(
    1,
    `install -d -m 700 ${ETCD_SSL}; cd ${ETCD_SSL}; exec 2>/dev/null
     openssl req -x509 -newkey rsa:2048 -nodes -keyout ca-key.pem -out ca.pem -days 36500 -subj /CN=etcd-ca
     for name in {member,admin,node}-node{1,2,3}; do
       openssl req -new -newkey rsa:2048 -nodes -keyout $name-key.pem -subj /CN=etcd-$name |
         openssl x509 -req -CA ca.pem -CAkey ca-key.pem -days 36500 -out $name.pem \\
           -extfile <(printf '%s\\n' extendedKeyUsage=clientAuth,serverAuth subjectAltName=${names})
     done`,
  );
  await copyFromFirst(ETCD_SSL, [2, 3]);
}

async function copyFromFirst(paths: string, hosts: number[]): Promise<void> {
  const stdin = await lab.on(1, `tar -cP ${paths} | base64`);
  await each(hosts, (n) => lab.on(n, 'base64 -d | tar -xP', { stdin }));
}

function startEtcd(n: number): Promise<string> {
  const url = (host: number, port: number) => `https://${lab.address(host)}:${port}`;
  const tls = (prefix: string) => ({
    [`${prefix}_TRUSTED_CA_FILE`]: `${ETCD_SSL}/ca.pem`,
    [`${prefix}_CERT_FILE`]: `${ETCD_SSL}/member-node${n}.pem`,
    [`${prefix}_KEY_FILE`]: `${ETCD_SSL}/member-node${n}-key.pem`,
    [`${prefix}_CLIENT_CERT_AUTH`]: 'True',
  });
  const settings = {
    ETCD_NAME: `etcd${n}`,
    ETCD_DATA_DIR: '/var/lib/etcd',
    ETCD_INITIAL_CLUSTER: MEMBERS.map((member) => `etcd${member}=${url(member, 2380)}`).join(),
    ETCD_INITIAL_CLUSTER_STATE: 'new',
    ETCD_INITIAL_ADVERTISE_PEER_URLS: url(n, 2380),
    ETCD_LISTEN_PEER_URLS: url(n, 2380),
    ETCD_ADVERTISE_CLIENT_URLS: url(n, 2379),
    ETCD_LISTEN_CLIENT_URLS: `${url(n, 2379)},https://127.0.0.1:2379`,
    ETCD_ELECTION_TIMEOUT: 5000,
    ETCD_HEARTBEAT_INTERVAL: 250,
    ETCD_AUTO_COMPACTION_RETENTION: 8,
    ETCD_SNAPSHOT_COUNT: 100000,
    ETCD_MAX_WALS: 5,
    ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK: 'True',
    ...tls('ETCD'),
    ...tls('ETCD_PEER'),
    ETCDCTL_ENDPOINTS: 'https://127.0.0.1:2379',
    ETCDCTL_CACERT: `${ETCD_SSL}/ca.pem`,
    ETCDCTL_CERT: `${ETCD_SSL}/admin-node${n}.pem`,
    ETCDCTL_KEY: `${ETCD_SSL}/admin-node${n}-key.pem`,
  };
  const lines = Object.entries(settings).map((pair) => pair.join('='));
  return lab.on(
    n,
    `curl -fsS ${FILES}/github.com/etcd-io/etcd/releases/download/v3.5.16/etcd-v3.5.16-linux-amd64.tar.gz |
  tar -xzC /usr/local/bin --strip-components=1 --wildcards '*/etcd' '*/etcdctl' '*/etcdutl'
${file('/etc/etcd.env', lines.join('\n'))}
${unit('etcd', 'Type=notify', 'NotifyAccess=all', 'EnvironmentFile=/etc/etcd.env', 'ExecStart=/usr/local/bin/etcd')}
systemctl -q enable --now etcd; sed -i s/STATE=new/STATE=existing/ /etc/etcd.env`,
  );
}

function init(): Promise<string> {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const flags = (all: object) => ({ extraArgs: Object.entries(all).map(([name, value]) => ({ name, value })) });
  const scheduler = '/etc/kubernetes/kubescheduler-config.yaml';
  const config = yaml(
    { apiVersion, kind: 'InitConfiguration', bootstrapTokens: [{ token: TOKEN }], skipPhases: ['addon/coredns'] },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      clusterName: 'cluster.local',
      kubernetesVersion: `v${VERSION}`,
      controlPlaneEndpoint: `${lab.address(1)}:6443`,
      certificatesDir: SSL,
      networking: { serviceSubnet: '10.233.0.0/18', podSubnet: '10.233.64.0/18' },
      dns: { disabled: true },
      etcd: {
        external: {
          endpoints: MEMBERS.toReversed().map((n) => `https://${lab.address(n)}:2379`),
          caFile: `${ETCD_SSL}/ca.pem`,
          certFile: `${ETCD_SSL}/node-node1.pem`,
          keyFile: `${ETCD_SSL}/node-node1-key.pem`,
        },
      },
      apiServer: {
        ...flags({ 'bind-address': '::', profiling: 'False', 'apiserver-count': '3', ...QUICK_STOP }),
        certSANs: ['localhost', '127.0.0.1', '::1', ...PLANES.map(lab.address)],
      },
      scheduler: {
        ...flags({ config: scheduler }),
        extraVolumes: [{ name: 'kubescheduler-config', hostPath: scheduler, mountPath: scheduler, readOnly: true }],
      },
    },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      mode: 'iptables',
      conntrack: { maxPerCore: 0 },
    },
  );
  const scheduling = {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig: '/etc/kubernetes/scheduler.conf' },
  };
  return lab.on(
    1,
    `${file('/etc/kubernetes/kubeadm-config.yaml', config)}
${file(scheduler, yaml(scheduling))}
kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --ignore-preflight-errors=all
kubectl -n kube-system get cm kube-proxy -o yaml | sed 's|server: .*|server: https://127.0.0.1:6443|' | kubectl replace -f -
kubectl -n kube-system delete pod -l k8s-app=kube-proxy --wait=false`,
  );
}

function placeBalancer(n: number): Promise<string> {
  const config = `defaults
  mode tcp
  timeout connect 5s
  timeout client 5m
  timeout server 15m
frontend healthz
  bind 0.0.0.0:8081
  mode http
  monitor-uri /healthz
frontend kube_api_frontend
  bind 127.0.0.1:6443
  default_backend kube_api_backend
backend kube_api_backend
  option redispatch 1
${PLANES.map((plane) => `  server node${plane} ${lab.address(plane)}:6443 check inter 2s`).join('\n')}`;
  const container = {
    name: 'haproxy',
    image: 'docker.io/library/haproxy:lab',
    resources: { requests: { cpu: '25m', memory: '32M' } },
    livenessProbe: { httpGet: { path: '/healthz', port: 8081 } },
    volumeMounts: [{ name: 'etc-haproxy', mountPath: '/usr/local/etc/haproxy/', readOnly: true }],
  };
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'haproxy', namespace: 'kube-system', labels: { 'k8s-app': 'kube-haproxy' } },
    spec: {
      hostNetwork: true,
      containers: [container],
      volumes: [{ name: 'etc-haproxy', hostPath: { path: '/etc/haproxy' } }],
    },
  };
  return lab.on(
    n,
    `${file('/etc/haproxy/haproxy.cfg', config)}\n${file('/etc/kubernetes/manifests/haproxy.yml', yaml(pod))}`,
  );
}

function join(n: number): Promise<string> {
  const how = `--token ${TOKEN} --discovery-token-unsafe-skip-ca-verification --ignore-preflight-errors=all`;
  return lab.on(n, `kubeadm join ${lab.address(1)}:6443 ${how} ${PLANES.includes(n) ? '--control-plane' : ''}`);
}

function finish(n: number): Promise<string> {
  const ofControlPlane = `install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config
${file('/etc/systemd/system/k8s-certs-renew.service', '[Service]\nType=oneshot\nExecStart=/usr/local/bin/kubeadm certs renew all')}
${file('/etc/systemd/system/k8s-certs-renew.timer', '[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=multi-user.target')}
systemctl -q enable --now k8s-certs-renew.timer`;
  return lab.on(
    n,
    `sed -i 's|server: .*|server: https://${PLANES.includes(n) ? '127.0.0.1' : 'localhost'}:6443|' /etc/kubernetes/*.conf
${PLANES.includes(n) ? ofControlPlane : ''}
printf '%s\\n' 'nameserver 10.233.0.3' 'options timeout:1 attempts:1' >>/etc/resolv.conf
systemctl restart kubelet`,
  );
}

/** The Service is not called kube-dns. The lab has no image for the autoscaler, so that has no pods. */
function deployDns(): Promise<string> {
  const metadata = (name: string) => ({ name, namespace: 'kube-system' });
  const deployment = (name: string, app: string, replicas: number, spec: object) => ({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: metadata(name),
    spec: {
      replicas,
      selector: { matchLabels: { 'k8s-app': app } },
      template: { metadata: { labels: { 'k8s-app': app } }, spec },
    },
  });
  const rbac = 'rbac.authorization.k8s.io';
  const role = { apiGroup: rbac, kind: 'ClusterRole', name: 'system:coredns' };
  const resources = ['endpoints', 'services', 'pods', 'namespaces', 'endpointslices'];
  const Corefile = '.:53 {\n  ready\n  kubernetes cluster.local\n}\n';
  return create(
    1,
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadata('coredns') },
    {
      apiVersion: `${rbac}/v1`,
      kind: role.kind,
      metadata: { name: role.name },
      rules: [{ apiGroups: ['', 'discovery.k8s.io'], resources, verbs: ['list', 'watch'] }],
    },
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: role.name },
      roleRef: role,
      subjects: [{ kind: 'ServiceAccount', ...metadata('coredns') }],
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('coredns'), data: { Corefile } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: metadata('coredns'),
      spec: {
        clusterIP: '10.233.0.3',
        selector: { 'k8s-app': 'kube-dns' },
        ports: [
          { name: 'dns', port: 53, protocol: 'UDP' },
          { name: 'dns-tcp', port: 53, protocol: 'TCP' },
        ],
      },
    },
    deployment('coredns', 'kube-dns', 2, {
      serviceAccountName: 'coredns',
      dnsPolicy: 'Default',
      tolerations: [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }],
      containers: [
        {
          name: 'coredns',
          image: 'registry.k8s.io/coredns/coredns:v1.12.0',
          args: ['-conf', '/etc/coredns/Corefile'],
          readinessProbe: { httpGet: { path: '/ready', port: 8181 }, periodSeconds: 1 },
          volumeMounts: [{ name: 'config-volume', mountPath: '/etc/coredns' }],
        },
      ],
      volumes: [{ name: 'config-volume', configMap: { name: 'coredns' } }],
    }),
    deployment('dns-autoscaler', 'dns-autoscaler', 0, { containers: [{ name: 'autoscaler', image: 'absent' }] }),
  );
}

export async function buildLayout(): Promise<void> {
  await lab.reset(5);
  await each(NODES, async (n) => [await prepare(n), await connectPods(n)]);
  await issueEtcdCertificates();
  await each(MEMBERS, startEtcd);
  await init();
  await copyFromFirst(
    `${SSL}/{{,front-proxy-}ca.{crt,key},sa.{key,pub}} /etc/kubernetes/kubescheduler-config.yaml`,
    [2],
  );
  await placeBalancer(4);
  await each([2, 4], join);
  await each(NODES, finish);
  await until('the API to take CoreDNS', deployDns);
}
