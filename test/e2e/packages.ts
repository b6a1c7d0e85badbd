// Signed apt repositories laid out as pkgs.k8s.io is, and a cluster from them laid out as ansible-kubeadm leaves it.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { minorOf } from '../../cluster/releases.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { lab } from './lab.ts';

const SERVED = join(lab.filesDir, 'packages');
const URL = 'http://10.77.0.1:8080/packages';
const DEBIAN = join(lab.filesDir, '../debs');
const KEYRING = '/etc/apt/keyrings/kubernetes-apt-keyring.gpg';

const pathOf = (kubernetes: string): string => `core:/stable:/v${minorOf(kubernetes)}/deb`;

interface Deb {
  name: string;
  version: string;
  depends?: string;
  /** By their paths in the package. */
  copies?: Record<string, string>;
  texts?: Record<string, string>;
  /** The service that its script restarts, as the packages of the retired repository and Debian's own do. */
  restarts?: string;
}

const unit = (service: string): string =>
  `[Service]\n${service}\nRestart=always\n[Install]\nWantedBy=multi-user.target\n`;

const KUBEADM_DROP_IN = `[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
`;

function kubernetesDebs(kubernetes: string, folder: string): Deb[] {
  const [version, minor] = [`${kubernetes}-1.1`, minorOf(kubernetes)];
  const program = (name: string): Deb => ({ name, version, copies: { [`usr/bin/${name}`]: join(folder, name) } });
  return [
    { name: 'cri-tools', version: `${minor}.0-1.1` },
    { name: 'kubernetes-cni', version: '1.1.1-1.1', copies: { 'opt/cni/bin': join(DEBIAN, 'usr/lib/cni') } },
    program('kubectl'),
    {
      ...program('kubeadm'),
      depends: `cri-tools (>= ${minor}.0), kubelet (>= 1.19.0)`,
      texts: { 'usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf': KUBEADM_DROP_IN },
      restarts: 'kubelet',
    },
    {
      ...program('kubelet'),
      depends: 'kubernetes-cni',
      texts: { 'usr/lib/systemd/system/kubelet.service': unit('ExecStart=/usr/bin/kubelet\nRestartSec=3') },
      restarts: 'kubelet',
    },
  ];
}

const fromDebian = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, join(DEBIAN, path)]));

const SYSTEM_DEBS: Deb[] = [
  {
    name: 'containerd.io',
    version: '1.7.24-1',
    copies: {
      ...fromDebian('usr/bin/containerd', 'usr/bin/containerd-shim-runc-v2', 'usr/bin/ctr'),
      ...fromDebian('usr/bin/runc'),
    },
    texts: {
      'usr/lib/systemd/system/containerd.service': unit(
        'Type=notify\nExecStart=/usr/bin/containerd\nDelegate=yes\nKillMode=process',
      ),
    },
    restarts: 'containerd',
  },
  {
    name: 'haproxy',
    version: '3.0.0-1',
    copies: fromDebian('usr/sbin/haproxy'),
    texts: {
      'usr/lib/systemd/system/haproxy.service': unit(
        'Type=notify\nExecStart=/usr/sbin/haproxy -Ws -f /etc/haproxy/haproxy.cfg\nExecReload=/bin/kill -USR2 $MAINPID\nKillMode=mixed',
      ),
    },
    restarts: 'haproxy',
  },
];

function pack({ name, version, depends, copies = {}, texts = {}, restarts }: Deb): Script {
  const fields = { Package: name, Version: version, Architecture: 'amd64', Depends: depends };
  const control = Object.entries({ ...fields, Maintainer: 'Tests <tests@example.org>', Description: name })
    .map(([field, value]) => (value ? `${field}: ${value}\n` : ''))
    .join('');
  const postinst = `#!/bin/sh\nsystemctl daemon-reload\nsystemctl enable ${restarts}\nsystemctl restart ${restarts} || true\n`;
  const written = { ...texts, 'DEBIAN/control': control, ...(restarts && { 'DEBIAN/postinst': postinst }) };
  return sh`root=$scratch/root; rm -rf "$root"
${Object.entries(copies).map(([path, from]) => sh`mkdir -p "$(dirname "$root"/${path})"; cp -rL ${from} "$root"/${path}`)}
${Object.entries(written).map(([path, text]) => sh`mkdir -p "$(dirname "$root"/${path})"; printf %s ${text} >"$root"/${path}`)}
find "$root" -name postinst -exec chmod 755 {} +
dpkg-deb --root-owner-group -Znone --build "$root" . >/dev/null`;
}

function repository(path: string, debs: Deb[]): Script {
  return sh`mkdir -p ${join(SERVED, path)}; cd ${join(SERVED, path)}
${debs.map(pack)}
for deb in *.deb; do
  dpkg-deb --field "$deb"; printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c 1-64)"
done >Packages
printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru -d yesterday)" "$(sha256sum <Packages | cut -c 1-64)" "$(stat -c %s Packages)" |
  gpg --batch --digest-algo SHA512 --clearsign >InRelease
gpg --export >key.gpg`;
}

export function removeRepositories(): void {
  rmSync(SERVED, { recursive: true, force: true });
}

/** `releases` gives the folder of each version's programs. */
export async function serveRepositories(releases: Record<string, string>): Promise<void> {
  removeRepositories();
  const scratch = mkdtempSync(join(tmpdir(), 'debs-'));
  mkdirSync(join(scratch, 'gpg'), { mode: 0o700 });
  const script = sh`umask 022; scratch=${scratch}; export GNUPGHOME=$scratch/gpg
trap 'gpgconf --kill gpg-agent; rm -rf "$scratch"' EXIT
gpg --batch --quiet --passphrase '' --quick-generate-key tests@example.org ed25519 sign never
${repository('system', SYSTEM_DEBS)}
${Object.entries(releases).map(([version, folder]) => repository(pathOf(version), kubernetesDebs(version, folder)))}`;
  await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', script.source]);
}

const write = (path: string, text: string): Script => sh`mkdir -p "$(dirname ${path})"; printf %s ${text} >${path}`;

/** A network of the user's own, for hosts 1 to 3. */
export async function layNetwork(node: number): Promise<void> {
  const ipam = { type: 'host-local', subnet: `10.244.${node}.0/24`, routes: [{ dst: '0.0.0.0/0' }] };
  const config = JSON.stringify({ cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] });
  const routes = [1, 2, 3]
    .filter((n) => n !== node)
    .map((n) => sh`ip route replace ${`10.244.${n}.0/24`} via ${lab.address(n)}`);
  await lab.on(node, sh`${[write('/etc/cni/net.d/10-pods.conflist', config), ...routes]}`.source);
}

const HAPROXY = `defaults
    mode tcp
    timeout connect 2s
    timeout client 1h
    timeout server 1h

frontend api
    bind 127.0.0.1:7443
    default_backend api

backend api
  server node1 "${lab.address(1)}:6443" check inter 10s fastinter 2s downinter 2s
`;

const CONTAINERD = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:3.10"
restrict_oom_score_adj = true
registry.config_path = "/etc/containerd/certs.d"
cni.bin_dir = "/opt/cni/bin"
containerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { SystemdCgroup = true } }
`;

async function installPackages(node: number, kubernetes: string): Promise<void> {
  const source = (path: string): string => `deb [signed-by=${KEYRING}] ${URL}/${path}/ /\n`;
  const pin = (name: string, version: string): Script =>
    write(`/etc/apt/preferences.d/50-${name}`, `package: ${name}\nPin: version ${version}\nPin-Priority: 1001\n`);
  const steps = [
    write('/etc/haproxy/haproxy.cfg', HAPROXY),
    write('/etc/containerd/config.toml', CONTAINERD),
    write('/etc/containerd/certs.d/registry.k8s.io/hosts.toml', '[host."http://10.77.0.1:5000"]\n'),
    write('/etc/apt/sources.list.d/kubernetes.list', source(pathOf(kubernetes))),
    write('/etc/apt/sources.list.d/system.list', source('system')),
    write('/etc/default/kubelet', 'KUBELET_EXTRA_ARGS=--max-pods=77\n'),
    ...['kubeadm', 'kubelet', 'kubectl'].map((name) => pin(name, `${kubernetes}-1.1`)),
    pin('haproxy', '3.0.0-1'),
    sh`mkdir -p /etc/apt/keyrings; curl -fsS -o ${KEYRING} ${`${URL}/system/key.gpg`}
sysctl -qw net.ipv4.ip_forward=1
apt-get -q update; apt-get -qy install containerd.io haproxy kubelet kubeadm kubectl
apt-mark hold kubelet kubeadm kubectl`,
  ];
  await layNetwork(node);
  await lab.on(node, sh`${steps}`.source);
}

/** Host 1 is the control plane. Its configuration is in v1beta3, as ansible-kubeadm writes it. */
export async function buildFromPackages(kubernetes: string, workers: number[]): Promise<void> {
  await Promise.all([1, ...workers].map((node) => installPackages(node, kubernetes)));
  const config = toYaml(
    {
      apiVersion: 'kubeadm.k8s.io/v1beta3',
      kind: 'ClusterConfiguration',
      kubernetesVersion: `v${kubernetes}`,
      controlPlaneEndpoint: '127.0.0.1:7443',
      apiServer: { extraArgs: { 'event-ttl': '3h' } },
      dns: { imageTag: 'v1.12.0' },
      etcd: { local: { imageTag: '3.5.16-0' } },
    },
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      // The hosts share one disk and one kernel.
      imageGCHighThresholdPercent: 100,
      evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' },
    },
    { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', conntrack: { maxPerCore: 0 } },
  );
  await lab.on(1, 'cat >/root/kubeadm.yaml; kubeadm init --config /root/kubeadm.yaml --skip-token-print', {
    stdin: config,
  });
  const join = await lab.on(1, 'kubeadm token create --print-join-command');
  await Promise.all(workers.map((node) => lab.on(node, join)));
  await lab.on(
    1,
    'kubectl wait --for=condition=Ready node --all --timeout=180s; kubectl -n kube-system rollout status deploy/coredns --timeout=180s',
  );
}
