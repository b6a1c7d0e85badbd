import * as also from './catalog-kinds.ts';
import { LOCAL_PATH, LOCAL_VOLUME, REGISTRY } from './catalog-storage.ts';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const METRICS_SERVER = {
  metrics_server_enabled: setting(is.boolean, false, 'metrics-server.'),
  metrics_server_version: optional(is.version, 'Its version.'),
  metrics_server_replicas: setting(is.count, 1, 'Its pods.'),
  metrics_server_container_port: setting(is.port, 10250, 'The port that they listen on.'),
  metrics_server_host_network: setting(is.boolean, false, "Runs them on the host's network."),
  metrics_server_kubelet_insecure_tls: setting(is.boolean, true, "Does not verify kubelets' certificates."),
  metrics_server_kubelet_preferred_address_types: setting(
    is.listOf(is.oneOf('InternalIP', 'ExternalIP', 'Hostname', 'InternalDNS', 'ExternalDNS')),
    'InternalIP,ExternalIP,Hostname',
    'How it reaches a kubelet.',
  ),
  metrics_server_metric_resolution: setting(is.duration, '15s', 'The time between readings, from 10s.'),
  metrics_server_limits_cpu: setting(is.quantity, '100m', 'For each pod.'),
  metrics_server_limits_memory: setting(is.quantity, '200Mi', 'For each pod.'),
  metrics_server_requests_cpu: setting(is.quantity, '100m', 'For each pod.'),
  metrics_server_requests_memory: setting(is.quantity, '200Mi', 'For each pod.'),
  metrics_server_extra_tolerations: setting(also.tolerations, [], 'Beside that of control planes.'),
  metrics_server_extra_affinity: setting(also.affinity, {}, 'Beside the one that spreads its pods.'),
  metrics_server_nodeselector: setting(is.nodeSelector, {}, 'The nodes that it may run on.'),
  metrics_server_image_repo: setting(is.imageName, '{{ kube_image_repo }}/metrics-server/metrics-server', 'Its image.'),
  metrics_server_image_tag: optional(is.imageTag, 'Its tag.'),
  metrics_server_digest_checksum: optional(also.imageDigest, "Its image's digest."),
};

const NODE_FEATURES = {
  node_feature_discovery_enabled: setting(is.boolean, false, 'node-feature-discovery.'),
  node_feature_discovery_version: optional(is.version, 'Its version.'),
  node_feature_discovery_namespace: setting(also.namespace, 'node-feature-discovery', 'Its namespace.'),
  node_feature_discovery_master_replicas: setting(is.count, 1, "nfd-master's pods."),
  node_feature_discovery_master_config: optional(is.object, 'The content of nfd-master.conf.'),
  node_feature_discovery_worker_config: optional(is.object, 'The content of nfd-worker.conf.'),
  node_feature_discovery_worker_tolerations: setting(also.tolerations, [], "nfd-worker's tolerations."),
  node_feature_discovery_worker_sa_name: setting(
    is.objectName,
    'node-feature-discovery-worker',
    'Its service account.',
  ),
  node_feature_discovery_worker_sa_create: setting(is.boolean, true, 'Makes that account.'),
  node_feature_discovery_gc_replicas: setting(is.count, 1, "nfd-gc's pods."),
  node_feature_discovery_gc_interval: setting(is.duration, '1h', 'The time between its rounds.'),
  node_feature_discovery_gc_sa_name: setting(is.objectName, 'node-feature-discovery-gc', 'Its service account.'),
  node_feature_discovery_gc_sa_create: setting(is.boolean, true, 'Makes that account.'),
  node_feature_discovery_image_repo: setting(
    is.imageName,
    '{{ kube_image_repo }}/nfd/node-feature-discovery',
    'The image of all three.',
  ),
  node_feature_discovery_image_tag: optional(is.imageTag, 'Its tag.'),
};

const DASHBOARD = {
  dashboard_enabled: setting(is.boolean, false, 'The dashboard, which its makers have archived.'),
  dashboard_namespace: setting(also.namespace, 'kube-system', 'Its namespace.'),
  dashboard_replicas: setting(is.count, 1, 'Its pods.'),
  dashboard_cpu_limit: setting(is.quantity, '100m', 'For each pod.'),
  dashboard_memory_limit: setting(is.quantity, '256M', 'For each pod.'),
  dashboard_cpu_requests: setting(is.quantity, '50m', 'For each pod.'),
  dashboard_memory_requests: setting(is.quantity, '64M', 'For each pod.'),
  dashboard_use_custom_certs: setting(is.boolean, false, 'Serves your certificate, and makes none.'),
  dashboard_certs_secret_name: setting(is.objectName, 'kubernetes-dashboard-certs', 'The Secret that holds it.'),
  dashboard_tls_key_file: setting(also.fileName, 'dashboard.key', "The key's name in that Secret."),
  dashboard_tls_cert_file: setting(also.fileName, 'dashboard.crt', "The certificate's name in that Secret."),
  dashboard_master_toleration: setting(is.boolean, true, 'Lets it run on control planes.'),
  dashboard_token_ttl: setting(is.count, 900, 'Seconds until an idle session ends, or 0 for never.'),
  dashboard_skip_login: setting(is.boolean, false, 'Lets visitors skip the login.'),
  dashboard_image_repo: setting(is.imageName, '{{ docker_image_repo }}/kubernetesui/dashboard', 'Its image.'),
  dashboard_image_tag: optional(is.imageTag, 'Its tag.'),
  dashboard_digest_checksum: optional(also.imageDigest, "Its image's digest."),
  dashboard_metrics_scraper_repo: setting(
    is.imageName,
    '{{ docker_image_repo }}/kubernetesui/metrics-scraper',
    "Its scraper's image.",
  ),
  dashboard_metrics_scraper_tag: setting(is.imageTag, 'v1.0.8', 'Its tag.'),
};

const ARGO_CD = {
  argocd_enabled: setting(is.boolean, false, 'Argo CD.'),
  argocd_version: optional(is.version, 'Its version.'),
  argocd_namespace: setting(also.namespace, 'argocd', 'Its namespace.'),
  argocd_admin_password: optional(
    is.opaque('text', is.text.schema.or(is.line.schema)),
    'The password of `admin`. Without it, Argo CD makes one.',
    { secret: true },
  ),
  argocd_install_url: optional(is.url, "A manifest in place of its makers' install.yaml."),
  argocd_install_checksum: optional(is.digest, "The manifest's digest."),
  argocd_install_checksums: optional(
    is.mapOf(is.oneOf('no_arch'), is.mapOf(is.version, is.digest)),
    'The same, by version.',
  ),
};

export const CATALOG = {
  ...METRICS_SERVER,
  ...NODE_FEATURES,
  ...LOCAL_PATH,
  ...LOCAL_VOLUME,
  ...REGISTRY,
  ...DASHBOARD,
  ...ARGO_CD,
};

/** Kubespray refuses these since it took node-feature-discovery to 0.19. */
export const REMOVED_FROM_NODE_FEATURES = [
  'node_feature_discovery_enable_nodefeature_api',
  'node_feature_discovery_master_crd_controller',
  'node_feature_discovery_master_instance',
];
