import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const CATALOG = {
  metrics_server_enabled: setting(is.boolean, false, 'metrics-server.', { kubeadm: false, built: [false] }),
  argocd_enabled: setting(is.boolean, false, 'Argo CD.', { kubeadm: false, built: [false] }),
  dashboard_enabled: setting(is.boolean, false, 'The dashboard.', { kubeadm: false, built: [false] }),
  registry_enabled: setting(is.boolean, false, 'A registry in the cluster.', { kubeadm: false, built: [false] }),
  local_volume_provisioner_enabled: setting(is.boolean, false, 'The local-volume provisioner.', {
    kubeadm: false,
    built: [false],
  }),
  node_feature_discovery_enabled: setting(is.boolean, false, 'node-feature-discovery.', {
    kubeadm: false,
    built: [false],
  }),
  registry_service_type: setting(
    is.oneOf('ClusterIP', 'LoadBalancer', 'NodePort'),
    'ClusterIP',
    "The type of the registry's Service.",
  ),
  registry_service_cluster_ip: optional(is.address, 'Only for `ClusterIP`.'),
  registry_service_loadbalancer_ip: optional(is.address, 'Only for `LoadBalancer`.'),
  registry_service_nodeport: optional(is.port, 'Only for `NodePort`.'),
  local_path_provisioner_enabled: setting(is.boolean, false, 'The local-path provisioner.'),
  local_path_provisioner_version: optional(is.version, 'Its version.'),
  local_path_provisioner_namespace: setting(is.objectName, 'local-path-storage', 'Its namespace.'),
  local_path_provisioner_storage_class: setting(is.objectName, 'local-path', 'Its storage class.'),
  local_path_provisioner_is_default_storageclass: setting(is.boolean, true, 'Makes that the default class.'),
  local_path_provisioner_reclaim_policy: setting(is.oneOf('Delete', 'Retain'), 'Delete', 'For released volumes.'),
  local_path_provisioner_claim_root: setting(is.path, '/opt/local-path-provisioner/', 'Where volumes are.'),
  local_path_provisioner_debug: setting(is.boolean, false, 'Logs more.'),
  local_path_provisioner_image_repo: setting(
    is.imageName,
    '{{ docker_image_repo }}/rancher/local-path-provisioner',
    'Its image.',
  ),
  local_path_provisioner_image_tag: optional(is.imageTag, 'Its tag.'),
  local_path_provisioner_helper_image_repo: setting(
    is.imageName,
    'busybox',
    'The image that makes and deletes folders.',
  ),
  local_path_provisioner_helper_image_tag: setting(is.imageTag, 'latest', 'Its tag.'),
};
