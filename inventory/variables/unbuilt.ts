import * as is from './kinds.ts';
import { setting, type Variable } from './variable.ts';

function off(about: string, kubespray = false): Variable<boolean> {
  return setting(is.boolean, kubespray, about, { kubeadm: false, built: [false], perHost: true });
}

/** Features that Keelson does not have. Their other variables have no effect while they are off. */
export const UNBUILT = {
  enable_nodelocaldns: off('NodeLocal DNSCache.', true),
  enable_dns_autoscaler: off("CoreDNS's autoscaler.", true),
  kube_network_plugin_multus: off('Multus.'),
  cilium_deploy_additionally: off('Cilium beside another network.'),
  kata_containers_enabled: off('Kata Containers.'),
  gvisor_enabled: off('gVisor.'),
  crun_enabled: off('crun.'),
  youki_enabled: off('youki.'),
  ntp_enabled: off('Time synchronisation.'),
  download_run_once: off('One download for all hosts.'),
  download_localhost: off('Downloads by the worker.'),
  metrics_server_enabled: off('metrics-server.'),
  metallb_enabled: off('MetalLB.'),
  ingress_nginx_enabled: off('ingress-nginx.'),
  ingress_alb_enabled: off("AWS's ingress controller."),
  cert_manager_enabled: off('cert-manager.'),
  gateway_api_enabled: off('Gateway API.'),
  argocd_enabled: off('Argo CD.'),
  dashboard_enabled: off('The dashboard.'),
  registry_enabled: off('A registry in the cluster.'),
  local_volume_provisioner_enabled: off('The local-volume provisioner.'),
  node_feature_discovery_enabled: off('node-feature-discovery.'),
  prometheus_operator_crds_enabled: off("The Prometheus operator's resource definitions."),
  scheduler_plugins_enabled: off('A second scheduler.'),
  nvidia_accelerator_enabled: off("NVIDIA's drivers and device plugin."),
  persistent_volumes_enabled: off("Clouds' storage classes."),
  csi_snapshot_controller_enabled: off('The volume snapshot controller.'),
  aws_ebs_csi_enabled: off("AWS's volumes."),
  azure_csi_enabled: off("Azure's volumes."),
  cinder_csi_enabled: off("OpenStack's volumes."),
  gcp_pd_csi_enabled: off("Google Cloud's volumes."),
  upcloud_csi_enabled: off("UpCloud's volumes."),
  vsphere_csi_enabled: off("vSphere's volumes."),
};
