import { z } from 'zod';
import * as is from './kinds.ts';
import { optional, passed, setting } from './variable.ts';

export const CLUSTER = {
  cluster_name: setting(is.matching('a name', /^\w[\w.-]*$/), 'cluster.local', "The cluster's name.", {
    kubeadm: 'kubernetes',
  }),
  dns_domain: setting(is.hostName, '{{ cluster_name }}', 'The domain of Services.', { kubeadm: 'cluster.local' }),
  kube_cp_group: setting(is.word, 'kube_control_plane', 'The group of control planes.'),
  kube_worker_group: setting(is.word, 'kube_node', 'The group of workers.', { kubeadm: 'kube_workers' }),
  bin_dir: setting(is.path, '/usr/local/bin', 'Where programs are installed.'),
  kube_cert_dir: setting(is.path, '/etc/kubernetes/ssl', 'Where certificates are.', {
    kubeadm: '/etc/kubernetes/pki',
  }),
  cloud_provider: optional(is.oneOf('external'), 'Leaves node initialisation to a cloud controller manager.'),
  external_cloud_provider: optional(
    is.oneOf('manual', 'hcloud', 'huaweicloud', 'oci', 'openstack', 'vsphere'),
    'With `manual`, you deploy the cloud controller manager.',
  ),
};

export const API_ENDPOINTS = {
  kube_apiserver_port: setting(is.port, 6443, "The API server's port."),
  kube_apiserver_bind_address: optional(is.address, 'Where the API server listens. By default, everywhere.'),
  kube_apiserver_address: optional(is.address, "The address that the API server advertises. By default, the node's."),
  kube_apiserver_endpoint: optional(is.endpoint, 'An external load balancer.'),
  control_plane_endpoint: optional(is.endpoint, 'The same as `kube_apiserver_endpoint`.'),
  loadbalancer_apiserver: optional(
    is.kind(
      'a map of address and port',
      is.record({ address: is.nameOrAddress.schema.optional(), port: is.port.schema.optional() }).schema,
    ),
    'An external load balancer.',
  ),
  apiserver_loadbalancer_domain_name: optional(is.nameOrAddress, 'The name of `loadbalancer_apiserver`.'),
  kube_apiserver_cluster_internal_endpoint: optional(is.endpoint, 'Where kubelets and kube-proxy reach the API.'),
  supplementary_addresses_in_ssl_keys: setting(
    is.listOf(is.certificateName),
    [],
    "More names for the API's certificate.",
  ),
  kube_vip_address: optional(is.nameOrAddress, 'One more, with or without kube-vip.'),
  loadbalancer_apiserver_localhost: setting(
    is.boolean,
    '{{ not loadbalancer_apiserver | default(false) }}',
    'Runs a load balancer on each worker.',
    { kubeadm: true },
  ),
  loadbalancer_apiserver_type: setting(is.oneOf('nginx', 'haproxy'), 'nginx', 'Which one.', { kubeadm: 'haproxy' }),
  loadbalancer_apiserver_port: setting(is.port, '{{ kube_apiserver_port }}', 'Its port.', { kubeadm: 7443 }),
  loadbalancer_apiserver_healthcheck_port: optional(is.port, 'The port of its health check.'),
  loadbalancer_apiserver_keepalive_timeout: setting(is.duration, '5m', 'How long it keeps an idle connection.'),
  loadbalancer_apiserver_cpu_requests: setting(is.quantity, '25m', 'The CPU that it requests.'),
  loadbalancer_apiserver_memory_requests: setting(is.quantity, '32M', 'The memory that it requests.'),
  nginx_kube_apiserver_port: optional(is.port, 'The old name of `loadbalancer_apiserver_port`.'),
  nginx_kube_apiserver_healthcheck_port: optional(
    is.port,
    'The old name of `loadbalancer_apiserver_healthcheck_port`.',
  ),
  apiserver_proxy_port: optional(is.port, 'The same as `loadbalancer_apiserver_port`.'),
  apiserver_proxy_apiserver_port: optional(
    is.port,
    "The port that the balancer forwards to. It must be the API server's.",
  ),
};

const patch = is.record({
  target: is.oneOf('kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'etcd', 'kubeletconfiguration')
    .schema,
  type: is.oneOf('strategic', 'merge', 'json').schema.default('strategic'),
  patch: z.union([is.object.schema, z.array(is.object.schema)]),
});

/** How Kubespray took patches up to 2.25. */
const patchFolder = is.record({
  enabled: is.boolean.schema,
  source_dir: is.line.schema.optional(),
  dest_dir: is.path.schema.optional(),
});

export const KUBEADM = {
  cluster_config: setting(
    is.object,
    {},
    "Merged over kubeadm's ClusterConfiguration. `dns` and `proxy` apply to the CoreDNS and kube-proxy that Keelson runs. An unknown field is refused.",
  ),
  init_config: setting(is.object, {}, "Merged over kubeadm's InitConfiguration."),
  kubeadm_init_phases_skip: setting(
    is.listOf(is.matching('a phase', /^[a-z/-]+$/)),
    [],
    'Phases of `kubeadm init` to skip.',
  ),
  kubeadm_init_phases_skip_default: setting(
    is.listOf(is.matching('a phase', /^[a-z/-]+$/)),
    [],
    'More phases to skip.',
  ),
  kubeadm_ignore_preflight_errors: setting(
    is.listOf(is.matching('a check', /^[\w./-]+$/)),
    [],
    "kubeadm's checks to ignore.",
  ),
  kubeadm_feature_gates: passed(is.featureGates, { kubeadm: 'featureGates' }),
  enable_kubeadm_patches: setting(is.boolean, true, 'Whether patches apply at all.'),
  kubeadm_patches: setting(
    is.opaque(
      'a list of patches, each with target, patch and type',
      z.union([is.listOf(patch).schema, patchFolder.schema]),
    ),
    [],
    "Patches for the static pods and the kubelet's configuration.",
  ),
  kubeadm_extra_patches: setting(is.mapOf(is.word, is.line), {}, "Templates of patches, by kubeadm's file names."),
  kubeadm_patch_dir: setting(is.path, '/etc/kubernetes/patches', 'Where patches are kept on hosts.'),
  kubeadm_patches_dir: optional(is.path, 'The same as `kubeadm_patch_dir`.'),
  kubeadm_patch_owner: setting(is.account, 'root', "The patches' owner."),
  kubeadm_patch_group: setting(is.account, 'root', "The patches' group."),
  kubeadm_patch_mode: setting(is.mode, '0644', "The patches' mode.", { kubeadm: '0750' }),
  kubeadm_patch_dir_owner: setting(is.account, '{{ kubeadm_patch_owner }}', "Their folder's owner."),
  kubeadm_patch_dir_group: setting(is.account, '{{ kubeadm_patch_group }}', "Their folder's group."),
  kubeadm_patch_dir_mode: setting(is.mode, '0750', "Their folder's mode."),
};

export const CERTIFICATES = {
  auto_renew_certificates: setting(is.boolean, false, 'Renews certificates on a schedule.'),
  auto_renew_certificates_systemd_calendar: setting(
    is.matching('a systemd calendar expression', /^[\w*][\w *,.:/~+-]*$/),
    'Mon *-*-* 03:00:00',
    'When, in UTC unless it names a zone. Of different values, the first counts: one run serves all hosts.',
    { perHost: true },
  ),
  keelson_certs_renew_within_days: setting(is.integer(1), 45, 'A certificate with fewer days left is due.'),
  kubelet_csr_approver_enabled: optional(
    is.boolean,
    "Checks and approves kubelets' requests for serving certificates. By default, on when they make any. A kubelet asks again after some months, and that request waits for the next `apply`.",
  ),
  kube_cert_validity_period: passed(is.duration, { kubeadm: 'certificateValidityPeriod' }),
  kube_ca_cert_validity_period: passed(is.duration, { kubeadm: 'caCertificateValidityPeriod' }),
  kube_asymmetric_encryption_algorithm: passed(
    is.oneOf('RSA-2048', 'RSA-3072', 'RSA-4096', 'ECDSA-P256', 'ECDSA-P384'),
    { kubeadm: 'encryptionAlgorithm' },
  ),
  kube_encrypt_secret_data: setting(is.boolean, false, 'Encrypts Secrets in etcd.'),
  kube_encryption_algorithm: setting(is.oneOf('secretbox', 'aescbc', 'aesgcm'), 'secretbox', 'With what.'),
  kube_encryption_resources: setting(
    is.listOf(is.matching('a resource', /^[a-z\d.*-]+$/)),
    ['secrets'],
    'What is encrypted.',
  ),
  kube_encrypt_token: optional(
    is.opaque(
      'a key of 32 characters (or 16 or 24, with AES)',
      z.string().refine((key) => [16, 24, 32].includes(Buffer.byteLength(key))),
    ),
    'The key. By default a cluster keeps the one it has, and a new one gets a random key.',
    { secret: true },
  ),
};
