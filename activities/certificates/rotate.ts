/** One host's part in each stage of a rotation. */
import { BRIDGE, TRUST_AS_HOST } from '../../cluster/certificates/kubeadm.ts';
import { authoritiesOn, ROTATION, type RotationStage } from '../../cluster/certificates/rotation.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { merge, type JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { isNode } from '../../cluster/scope.ts';
import { at } from '../../cluster/settings.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { beside, putPrivate } from '../host/files.ts';
import { restartKubelet } from '../host/kubelet.ts';
import { restartPods } from '../kubeadm/parked-pods.ts';
import { here, type NodeSession } from '../session.ts';
import {
  dropServingCertificate,
  reissueKubeletCertificate,
  waitForServingCertificate,
  waitUntilHeard,
} from './kubelet.ts';
import { reissueCertificates, serveCertificates } from './renew.ts';

/** The controller manager refuses to sign with a file of two certificates, so it gets one of its own meanwhile. */
const SIGNER = 'ca-signer.crt';
const SIGNER_FLAG = '--cluster-signing-cert-file';

/** In each file of CAs, the one that signs comes first. */
const TRUSTED: Record<RotationStage, string[]> = {
  trust: [ROTATION.old, ROTATION.new],
  reissue: [ROTATION.new, ROTATION.old],
  drop: [ROTATION.new],
};

function write(path: string, mode: string, print: Script): Script {
  const draft = beside(path);
  return sh`(umask 077; ${print} >${draft}); chmod ${mode} ${draft}; sync ${draft}; mv -fT ${draft} ${path}`;
}

async function setTrust(session: NodeSession, stage: RotationStage): Promise<void> {
  const { cluster, host } = session;
  const folders = TRUSTED[stage];
  const files = authoritiesOn(cluster, host).flatMap(({ name, certificate, key, signs }) => [
    // awk ends a file that lacks its last newline.
    write(certificate, '644', sh`awk 1 ${folders.map((folder) => `${folder}/${name}.crt`)}`),
    ...(signs && stage === 'reissue' ? [write(key, '600', sh`cat ${`${ROTATION.new}/${name}.key`}`)] : []),
  ]);
  if (host.roles.controlPlane) {
    files.unshift(write(`${KUBERNETES.pki}/${SIGNER}`, '644', sh`openssl x509 -in ${`${folders[0]}/ca.crt`}`));
    const served = `${KUBERNETES.pki}/apiserver.crt`;
    if (stage === 'reissue') files.push(write(BRIDGE, '644', sh`cat ${ROTATION.new}/bridge.crt`));
    if (stage === 'drop') files.push(sh`rm -f ${BRIDGE}`, write(served, '644', sh`openssl x509 -in ${served}`));
  }
  const kubeconfigs = ['admin', 'super-admin', 'controller-manager', 'scheduler', 'kubelet'].map((name) => {
    const path = `${KUBERNETES.root}/${name}.conf`;
    return sh`if [[ -e ${path} ]]; then ${write(path, '600', sh`trust_as_host ${path}`)}; fi`;
  });
  await here(session).change('write the CAs', sh`${[...files, TRUST_AS_HOST, ...kubeconfigs]}`);
}

/** A signer that the inventory has put elsewhere is left alone. */
function withSigner(certDir: string, view: JsonObject, from: string, to: string): JsonObject {
  const container = '[kube-controller-manager]';
  const path = at(view, 'spec', 'containers', container, 'command', SIGNER_FLAG);
  const folder = [certDir, KUBERNETES.pki].find((one) => path === `${one}/${from}`);
  if (folder === undefined) return view;
  return merge(view, { spec: { containers: { [container]: { command: { [SIGNER_FLAG]: `${folder}/${to}` } } } } });
}

/** For what reads its CAs only as it starts. */
async function restartCore(session: NodeSession, signer: [from: string, to: string]): Promise<void> {
  const { cluster, host } = session;
  const etcd = etcdDeployment(cluster);
  if (etcd.kind === 'host' && host.roles.etcd) await etcd.restart(session);
  const edit = (view: JsonObject): JsonObject => withSigner(cluster.certDir, view, ...signer);
  if (host.roles.controlPlane) await restartPods(session, staticPodsOf(session), edit);
}

async function finish(session: NodeSession, stage: RotationStage): Promise<void> {
  await here(session).change('note the stage', putPrivate(ROTATION.stage, `${stage}\n`));
}

/** A kubelet watches the CAs that it checks clients with, and the bridge serves it until its restart in the next stage. */
export async function trustBothAuthorities(session: NodeSession): Promise<void> {
  await setTrust(session, 'trust');
  await restartCore(session, ['ca.crt', SIGNER]);
  await finish(session, 'trust');
}

export async function signWithNewAuthorities(session: NodeSession): Promise<void> {
  await setTrust(session, 'reissue');
  await reissueCertificates(session);
  await serveCertificates(session);
}

/** Comes after every control plane signs with the new CA, or the kubelet could be given another from the old. */
export async function moveKubeletToNewAuthority(session: NodeSession): Promise<void> {
  if (isNode(session.host)) {
    await setTrust(session, 'reissue');
    await dropServingCertificate(session);
    await reissueKubeletCertificate(session);
    await waitUntilHeard(session);
    await waitForServingCertificate(session);
  }
  await finish(session, 'reissue');
}

export async function dropOldAuthorities(session: NodeSession): Promise<void> {
  await setTrust(session, 'drop');
  await restartCore(session, [SIGNER, 'ca.crt']);
  await here(session).change('tidy up', sh`rm -f ${`${KUBERNETES.pki}/${SIGNER}`}`);
  if (isNode(session.host)) {
    await restartKubelet(session);
    await waitUntilHeard(session);
  }
  await finish(session, 'drop');
}
