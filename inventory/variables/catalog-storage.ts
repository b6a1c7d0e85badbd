import * as also from './catalog-kinds.ts';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const LOCAL_PATH = {
  local_path_provisioner_enabled: setting(is.boolean, false, 'The local-path provisioner.'),
  local_path_provisioner_version: optional(is.version, 'Its version.'),
  local_path_provisioner_namespace: setting(also.namespace, 'local-path-storage', 'Its namespace.'),
  local_path_provisioner_storage_class: setting(is.objectName, 'local-path', 'Its storage class.'),
  local_path_provisioner_is_default_storageclass: setting(is.boolean, true, 'Makes that the default class.'),
  local_path_provisioner_reclaim_policy: setting(also.reclaimPolicy, 'Delete', 'For released volumes.'),
  local_path_provisioner_claim_root: setting(is.path, '/opt/local-path-provisioner/', 'Where volumes are.'),
  local_path_provisioner_debug: setting(is.boolean, false, 'Logs more.'),
  local_path_provisioner_resources: optional(also.resources, 'Its requests and limits.'),
  local_path_provisioner_image_repo: setting(
    is.imageName,
    '{{ docker_image_repo }}/rancher/local-path-provisioner',
    'Its image.',
  ),
  local_path_provisioner_image_tag: optional(is.imageTag, 'Its tag.'),
  local_path_provisioner_digest_checksum: optional(also.imageDigest, "Its image's digest."),
  local_path_provisioner_helper_image_repo: setting(
    is.imageName,
    'busybox',
    'The image that makes and deletes folders.',
  ),
  local_path_provisioner_helper_image_tag: setting(is.imageTag, 'latest', 'Its tag.'),
};

export const LOCAL_VOLUME = {
  local_volume_provisioner_enabled: setting(is.boolean, false, 'The local-volume provisioner.'),
  local_volume_provisioner_version: optional(is.version, 'Its version.'),
  local_volume_provisioner_namespace: setting(also.namespace, 'kube-system', 'Its namespace.'),
  local_volume_provisioner_storage_classes: optional(also.volumeClasses, 'Its storage classes.'),
  local_volume_provisioner_storage_classes_default: optional(
    also.volumeClassList,
    'Without those, the classes as a list.',
  ),
  local_volume_provisioner_storage_class: setting(is.objectName, 'local-storage', 'Without either, the one class.'),
  local_volume_provisioner_base_dir: setting(is.path, '/mnt/disks', "Where that class's disks are mounted on hosts."),
  local_volume_provisioner_mount_dir: setting(is.path, '/mnt/disks', 'Where the provisioner sees them.'),
  local_volume_provisioner_directory_mode: setting(is.mode, '0700', "Of each class's folder."),
  local_volume_provisioner_nodelabels: setting(is.listOf(is.word), [], "Nodes' labels that volumes get too."),
  local_volume_provisioner_use_node_name_only: setting(
    is.boolean,
    false,
    "Leaves the node's uid out of a volume's owner.",
  ),
  local_volume_provisioner_tolerations: setting(also.tolerations, [], "Its pods' tolerations."),
  local_volume_provisioner_log_level: setting(is.count, 2, 'How much it logs.'),
  local_volume_provisioner_image_repo: setting(
    is.imageName,
    '{{ kube_image_repo }}/sig-storage/local-volume-provisioner',
    'Its image.',
  ),
  local_volume_provisioner_image_tag: optional(is.imageTag, 'Its tag.'),
  local_volume_provisioner_digest_checksum: optional(also.imageDigest, "Its image's digest."),
};

/** The keys of the registry's configuration that hold credentials. */
const CREDENTIALS = [
  'accesskey',
  'accountkey',
  'Authorization',
  'credentials',
  'password',
  'secret',
  'secretkey',
  'sessiontoken',
];

export const REGISTRY = {
  registry_enabled: setting(is.boolean, false, 'A registry in the cluster.'),
  registry_version: optional(is.version, 'Its version.'),
  registry_namespace: setting(also.namespace, 'kube-system', 'Its namespace.'),
  registry_port: setting(is.port, 5000, 'The port of its pods and its Service.'),
  registry_storage_class: optional(is.objectName, 'Of its volume. Without one, images last as long as the pod.'),
  registry_storage_access_mode: setting(
    is.oneOf('ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany'),
    'ReadWriteOnce',
    'Of its volume.',
  ),
  registry_disk_size: setting(is.quantity, '10Gi', 'Of its volume.'),
  registry_replica_count: setting(is.count, 1, 'Its pods, if the volume is `ReadWriteMany`.'),
  registry_config: optional(is.object, 'Its whole configuration.', { secret: CREDENTIALS }),
  registry_htpasswd: optional(is.text, 'The lines of an htpasswd file, with bcrypt hashes.', { secret: true }),
  registry_tls_secret: optional(is.objectName, 'A Secret with the certificate that it serves.'),
  registry_service_type: setting(
    is.oneOf('ClusterIP', 'LoadBalancer', 'NodePort'),
    'ClusterIP',
    "The type of the registry's Service.",
  ),
  registry_service_cluster_ip: optional(is.address, 'Only for `ClusterIP`.'),
  registry_service_loadbalancer_ip: optional(is.address, 'Only for `LoadBalancer`.'),
  registry_service_nodeport: optional(is.port, 'Only for `NodePort`.'),
  registry_service_annotations: setting(also.annotations, {}, 'On its Service.'),
  registry_ingress_host: optional(is.hostName, 'Gives it an Ingress for this name.'),
  registry_ingress_tls_secret: optional(is.objectName, "A Secret with that Ingress's certificate."),
  registry_ingress_annotations: setting(also.annotations, {}, 'On that Ingress.'),
  registry_image_repo: setting(is.imageName, '{{ docker_image_repo }}/library/registry', 'Its image.'),
  registry_image_tag: optional(is.imageTag, 'Its tag.'),
  registry_digest_checksum: optional(also.imageDigest, "Its image's digest."),
};
