import { cilium } from './cilium.ts';
import { flannel } from './flannel.ts';
import { kubeRouter } from './kube-router.ts';
import { multus } from './multus.ts';

export const NETWORK_MODULES = { cilium, flannel, 'kube-router': kubeRouter, multus };
