import * as is from './kinds.ts';
import { setting, type Variable } from './variable.ts';

function off(about: string): Variable<boolean> {
  return setting(is.boolean, false, about, { built: [false], perHost: true });
}

/** Features that Keelson does not have. Their other variables have no effect while they are off. */
export const UNBUILT = {
  ingress_alb_enabled: off("AWS's ingress controller."),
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
