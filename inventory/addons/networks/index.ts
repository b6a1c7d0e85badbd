import type { AddonReader } from '../turn-on.ts';
import { ciliumOf } from './cilium.ts';
import { flannelOf } from './flannel.ts';
import { kubeRouterOf } from './kube-router.ts';
import { multusOf } from './multus.ts';

/** Cilium may stand beside another network, and Multus builds on whichever there is. */
export const NETWORK_READERS: AddonReader[] = [flannelOf, kubeRouterOf, ciliumOf, multusOf];
