/** etcd as kubeadm's static pod on each control plane. */
import { kubeadmPair } from '../../cluster/etcd-layout.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { kubeadm } from '../kubeadm/config.ts';
import { launch, park } from '../kubeadm/parked-pods.ts';
import { fenceApiServer, unfenceApiServer, waitForPod } from '../kubeadm/static-pods.ts';
import { here } from '../session.ts';
import type { EtcdMembers } from './deployment.ts';

/** By kubeadm's names for them. */
const CERTIFICATES = {
  'etcd-server': 'etcd/server',
  'etcd-peer': 'etcd/peer',
  'etcd-healthcheck-client': 'etcd/healthcheck-client',
  'apiserver-etcd-client': 'apiserver-etcd-client',
};

export const stacked: EtcdMembers = {
  certificates: (host) => (host.roles.etcd ? Object.values(CERTIFICATES).map(kubeadmPair) : []),

  stop: (session) => park(session, 'etcd'),

  start: (session) => launch(session, 'etcd'),

  waitUntilHealthy: (session) => waitForPod(session, 'etcd'),

  // An API server whose etcd has stopped takes requests and lets them hang.
  async restart(session) {
    await park(session, 'kube-apiserver');
    if (session.controlPlanes.length > 1) await fenceApiServer(session);
    for (const pod of ['etcd', 'kube-apiserver'] as const) {
      await launch(session, pod);
      await waitForPod(session, pod);
    }
    await unfenceApiServer(session);
  },

  async reissueCertificates(session) {
    if (!session.host.roles.etcd) return;
    const renewals = Object.keys(CERTIFICATES).map((name) =>
      kubeadm(session, 'certs', 'renew', name, '--config', KUBERNETES.kubeadmConfig),
    );
    await here(session).change("reissue etcd's certificates", sh`${renewals}`);
  },
};
