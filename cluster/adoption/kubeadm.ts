/** Plain kubeadm, run by hand or by a script. Its layout is Keelson's own, so there is nothing to remember. */
import type { Origin } from './origin.ts';

export const kubeadm: Origin = {
  name: 'kubeadm',
  builder: 'kubeadm',
  recognise: ({ seen }) => (seen.kubeletEndpoint === undefined ? undefined : {}),
  check({ cluster, host }, _found, findings) {
    if (cluster.adopted?.builder !== 'kubeadm' || cluster.etcd.deployment !== 'host' || !host.roles.controlPlane)
      return;
    findings.refuse(
      "Its etcd is neither kubeadm's nor Kubespray's, and Keelson cannot manage it.",
      undefined,
      host.name,
    );
  },
};
