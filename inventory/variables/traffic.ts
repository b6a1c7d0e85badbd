import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const TRAFFIC = {
  metallb_enabled: setting(is.boolean, false, 'MetalLB.', { kubeadm: false, built: [false] }),
  ingress_nginx_enabled: setting(is.boolean, false, 'ingress-nginx.', { kubeadm: false, built: [false] }),
  cert_manager_enabled: setting(is.boolean, false, 'cert-manager.', { kubeadm: false, built: [false] }),
  gateway_api_enabled: setting(is.boolean, false, 'Gateway API.', { kubeadm: false, built: [false] }),
};
