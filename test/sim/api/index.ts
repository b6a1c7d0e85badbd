import type { Layer } from '../process.ts';
import { haproxy, nginx } from './balancer.ts';
import { dialDns } from './dns.ts';
import { helm } from './helm.ts';
import { kubectl } from './kubectl/index.ts';
import { apiServer } from './server.ts';

export const API: Layer = {
  programs: { kubectl, helm },
  daemons: { 'kube-apiserver': apiServer, nginx, haproxy },
  dial: dialDns,
};
