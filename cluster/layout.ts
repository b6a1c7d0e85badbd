/** Where things are on a host. Released hosts depend on these paths, so a change needs a migration. */

const STATE = '/var/lib/keelson';

export const KEELSON = {
  state: STATE,
  record: `${STATE}/host.json`,
  lease: `${STATE}/lease`,
  log: `${STATE}/operations.log`,
  /** A folder for each component, with a copy of each file as Keelson last wrote it. */
  files: `${STATE}/applied/files`,
  programs: `${STATE}/applied/programs`,
  settings: `${STATE}/applied/settings`,
  unwritableSysctls: `${STATE}/applied/unwritable-sysctls`,
  applied: `${STATE}/applied`,
  /** An empty file for each restart that is due, made before the change that calls for it. */
  owed: `${STATE}/owed`,
  jobs: `${STATE}/jobs`,
  checkpoint: `${STATE}/checkpoint`,
  snapshots: `${STATE}/snapshots`,
  lastBackup: `${STATE}/last-backup.json`,
  downloads: '/var/cache/keelson',
  /** Each changing command holds this shared, which is how the renewal timer knows that one is running. */
  commandLock: '/run/keelson-command.lock',
  /** How the name of a retry's mark begins. */
  attemptMark: '/run/keelson-attempt-',
} as const;

export const KUBERNETES = {
  root: '/etc/kubernetes',
  pki: '/etc/kubernetes/pki',
  manifests: '/etc/kubernetes/manifests',
  kubeadmConfig: '/etc/kubernetes/kubeadm-config.yaml',
  adminKubeconfig: '/etc/kubernetes/admin.conf',
  kubeletKubeconfig: '/etc/kubernetes/kubelet.conf',
  kubeletDir: '/var/lib/kubelet',
  kubeletConfig: '/var/lib/kubelet/config.yaml',
  kubeletFlags: '/var/lib/kubelet/kubeadm-flags.env',
  encryptionConfig: '/etc/kubernetes/pki/secrets_encryption.yaml',
  cniBin: '/opt/cni/bin',
} as const;

export const STATIC_PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type StaticPod = (typeof STATIC_PODS)[number];

export function manifestPath(pod: StaticPod): string {
  return `${KUBERNETES.manifests}/${pod}.yaml`;
}

/** What every control plane of a cluster has the same, under the certificate folder. */
export const SHARED_PKI = [
  'ca.crt',
  'ca.key',
  'sa.key',
  'sa.pub',
  'front-proxy-ca.crt',
  'front-proxy-ca.key',
  'etcd/ca.crt',
  'etcd/ca.key',
  'secrets_encryption.yaml',
] as const;
