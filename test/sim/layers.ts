import { API } from './api/index.ts';
import { ETCD } from './etcd/index.ts';
import { KUBEADM } from './kubeadm/index.ts';
import type { Layer } from './process.ts';
import { SYSTEM } from './system/index.ts';

/** Hosts boot and tick in this order. */
export const LAYERS: Layer[] = [SYSTEM, KUBEADM, ETCD, API];
