import type { NodeScope } from '../scope.ts';
import { kubeadm } from './kubeadm.ts';
import { kubespray } from './kubespray/origin.ts';
import type { Origin } from './origin.ts';
import { ansibleKubeadm } from './packages/ansible-kubeadm.ts';
import { haproxy } from './packages/haproxy.ts';
import { packages } from './packages/origin.ts';

/** The more particular first, since every builder runs kubeadm. A function, because origins import what imports this. */
export function origins(): Origin[] {
  return [kubespray, ansibleKubeadm, kubeadm, packages, haproxy];
}

export function originsOf({ host }: Pick<NodeScope, 'host'>): Origin[] {
  return origins().filter(({ name }) => host.settings.adopted?.origins[name] !== undefined);
}
