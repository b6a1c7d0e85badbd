import { certManager } from './cert-manager.ts';
import { gatewayApi } from './gateway-api.ts';
import { ingressNginx } from './ingress-nginx.ts';
import { metallb } from './metallb.ts';

export const TRAFFIC_MODULES = {
  'gateway-api': gatewayApi,
  metallb,
  'ingress-nginx': ingressNginx,
  'cert-manager': certManager,
};
