import { dnsAutoscaler } from './autoscaler.ts';
import { nodeCache } from './node-cache.ts';
import { secondCoredns } from './second-coredns.ts';

export const DNS_MODULES = {
  'coredns-secondary': secondCoredns,
  nodelocaldns: nodeCache,
  'dns-autoscaler': dnsAutoscaler,
};
