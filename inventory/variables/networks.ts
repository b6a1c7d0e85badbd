import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const OTHER_NETWORKS = {
  kube_network_plugin_multus: setting(is.boolean, false, 'Multus.', { kubeadm: false, built: [false] }),
};
