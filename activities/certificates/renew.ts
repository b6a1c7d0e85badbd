/** New certificates for a control plane or an etcd host. */
import { RENEWAL_DEBT, renewalScript } from '../../cluster/certificates/kubeadm.ts';
import { READERS_AT_START } from '../../cluster/certificates/renewal.ts';
import { kubeadmPair, loopbackUrl, servicePair } from '../../cluster/etcd-layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { owe, settle } from '../host/files.ts';
import { waitForSerial, waitUntilServed } from '../kubeadm/certificate.ts';
import { restartPods } from '../kubeadm/parked-pods.ts';
import { tail } from '../remote.ts';
import { here, type NodeSession } from '../session.ts';

/** Replaces the files and restarts nothing. */
export async function reissueCertificates(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const etcd = etcdDeployment(cluster);
  if (etcd.kind === 'host') {
    await here(session).change('note a renewal', owe(RENEWAL_DEBT));
    await etcd.reissueCertificates(session);
  }
  if (!host.roles.controlPlane) return;
  const { code, stderr } = await here(session).attempt(renewalScript(session));
  if (code !== 0) throw new NeedsPerson(`${host.name}: could not renew its certificates.\n${tail(stderr, 6)}`);
}

/** etcd reads its certificates at each handshake, so the quorum is never at stake. */
async function waitUntilEtcdServes(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const { kind, stores } = etcdDeployment(cluster);
  const { certificate } = kind === 'stacked' ? kubeadmPair('etcd/server') : servicePair(`member-${host.name}`);
  for (const store of stores) {
    await waitForSerial(session, store.name, new URL(loopbackUrl(host, store)).host, certificate);
  }
}

/** Restarts what holds the old certificates, and sees the new serials served. */
export async function serveCertificates(session: NodeSession): Promise<void> {
  const { controlPlane, etcd } = session.host.roles;
  if (controlPlane) {
    await restartPods(session, READERS_AT_START);
    await waitUntilServed(session);
  }
  if (etcd) await waitUntilEtcdServes(session);
  await here(session).change('note the renewal', settle(RENEWAL_DEBT));
}
