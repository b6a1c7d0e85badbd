import type { Origin } from '../origin.ts';
import { HAPROXY_CONFIG } from './haproxy.ts';

const PIN = '/etc/apt/preferences.d/50-kubeadm';

/** It leaves kubeadm's layout, so only its pin and its balancer tell of it. `packages` and `haproxy` do the rest. */
export const ansibleKubeadm: Origin = {
  name: 'ansible-kubeadm',
  builder: 'ansible-kubeadm',
  files: [PIN, HAPROXY_CONFIG],
  recognise({ files, probes }) {
    const pinned = /^package: kubeadm$/m.test(files[PIN] ?? '');
    const balanced = /^frontend api\n\s+bind 127\.0\.0\.1:\d+\n\s+default_backend api$/m.test(
      files[HAPROXY_CONFIG] ?? '',
    );
    return pinned || balanced || /^K8S_MASTERS_IPS=/m.test(probes.haproxy ?? '') ? {} : undefined;
  },
};
