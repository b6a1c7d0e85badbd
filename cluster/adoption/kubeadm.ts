/** Plain kubeadm, run by hand or by a script. Its layout is Keelson's own, so there is nothing to remember. */
import type { Origin } from './origin.ts';

export const kubeadm: Origin = {
  name: 'kubeadm',
  builder: 'kubeadm',
  recognise: ({ seen }) => (seen.kubeletEndpoint === undefined ? undefined : {}),
};
