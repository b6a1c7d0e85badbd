/** Plain kubeadm, run by hand or by a script. Its layout is Keelson's own, so there is nothing to remember. */
import { KUBERNETES, STATIC_PODS } from '../layout.ts';
import { sh } from '../shell.ts';
import type { Origin } from './origin.ts';

const KNOWN = [...STATIC_PODS.map((pod) => `${pod}.yaml`), 'nginx-proxy.yml', 'haproxy.yml'];

export const kubeadm: Origin = {
  name: 'kubeadm',
  builder: 'kubeadm',
  probe: sh`ls ${KUBERNETES.manifests}`,
  recognise: ({ seen }) => (seen.kubeletEndpoint === undefined ? undefined : {}),
  check({ cluster, host }, { probes }, findings) {
    const known = [...KNOWN, ...(host.settings.controlPlane?.kubeVip ? ['kube-vip.yml'] : [])];
    const others = (probes.kubeadm ?? '').split('\n').filter((name) => name !== '' && !known.includes(name));
    if (others.length > 0) {
      const message = `${KUBERNETES.manifests} also has ${others.join(', ')}. Keelson leaves that as it is.`;
      findings.warn(message, "A host that joins does not get it. Mind that if it holds the API's address.", host.name);
    }
    if (cluster.adopted?.builder !== 'kubeadm' || cluster.etcd.deployment !== 'host' || !host.roles.controlPlane)
      return;
    findings.refuse(
      "Its etcd is neither kubeadm's nor Kubespray's, and Keelson cannot manage it.",
      undefined,
      host.name,
    );
  },
};
