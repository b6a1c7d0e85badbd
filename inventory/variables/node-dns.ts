import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

export const NODE_DNS = {
  enable_nodelocaldns: setting(is.boolean, true, 'NodeLocal DNSCache.', { kubeadm: false, built: [false] }),
  enable_dns_autoscaler: setting(is.boolean, true, "CoreDNS's autoscaler.", { kubeadm: false, built: [false] }),
};
