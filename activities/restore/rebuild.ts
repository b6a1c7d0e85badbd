/** Makes a control plane or an etcd host out of a blank one, by kubeadm's phases, with no cluster there to join. */
import { stamp } from '../../cluster/backup/names.ts';
import { KUBELET_CLIENT } from '../../cluster/certificates/expiry.ts';
import { etcdService } from '../../cluster/components.ts';
import { localEndpoint } from '../../cluster/endpoints.ts';
import { kubeadmPair, runsEtcdService } from '../../cluster/etcd-layout.ts';
import type { ReachedHost } from '../../cluster/facts.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { installedOn } from '../../cluster/planner/versions.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { wantedPod } from '../../cluster/static-pods.ts';
import { keyPaths, readKeys, withSignerAlone, writeKeys, type Keys } from '../backup/keys.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { placeBalancer, updateBackends } from '../host/balancer.ts';
import { converge } from '../host/converge.ts';
import { recordSettings, recordState } from '../host/files.ts';
import { repoint, restartKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { phase, writeKubeadmConfig } from '../kubeadm/config.ts';
import { enrol } from '../kubeadm/enrol.ts';
import { renderPods } from '../kubeadm/static-pods.ts';
import { here, remote, until, type NodeSession } from '../session.ts';
import type { RestoreSession } from './etcd-data.ts';
import { withBackup, type BackupRef } from './open.ts';

const OWN_PAIRS = ['apiserver', 'apiserver-kubelet-client', 'apiserver-etcd-client', 'front-proxy-client']
  .concat('etcd/server', 'etcd/peer', 'etcd/healthcheck-client')
  .flatMap((name) => Object.values(kubeadmPair(name)) as string[]);
const KUBECONFIGS = ['admin', 'super-admin', 'kubelet', 'controller-manager', 'scheduler'].map(
  (name) => `${KUBERNETES.root}/${name}.conf`,
);

/** An attempt that lost its connection may still be running kubeadm. */
const ALONE = sh`install -d -m 700 ${KEELSON.jobs}; exec 9>${`${KEELSON.jobs}/running.lock`}; flock 9`;

/** A restore moves no host to another version. */
function asInstalled<S extends NodeSession>(session: S, seen: ReachedHost): S {
  return { ...session, release: { ...session.release, ...installedOn(seen) } };
}

async function chosenKeys(session: NodeSession, backup: BackupRef, donors: string[]): Promise<Keys> {
  const keys = await withBackup(backup, (archive) => Promise.resolve(archive.keys));
  for (const name of donors) {
    const donor = [...session.controlPlanes, ...session.etcdHosts].find((peer) => peer.name === name);
    if (donor === undefined) throw new NeedsPerson(`${name} was to give the cluster's keys. Cancel, and plan again.`);
    for (const entry of await readKeys(remote(session, donor), keyPaths(session.cluster, donor))) keys.set(...entry);
  }
  return keys;
}

function keepCopies({ restored }: RestoreSession, paths: string[]): Script {
  const aside = `${KEELSON.state}/keys.set-aside-${stamp(restored)}`;
  return sh`if [[ ! -d ${aside} ]]; then
  install -d -m 700 ${`${aside}.new`}
  for path in ${paths}; do [[ ! -e $path ]] || cp -pL --parents "$path" ${`${aside}.new`}; done
  sync -f ${`${aside}.new`}; mv -T ${`${aside}.new`} ${aside}
fi`;
}

/** Keys, certificates, kubeconfigs and manifests. It starts nothing, so it comes before anything stops. */
export async function rebuildHost(given: RestoreSession, backup: BackupRef, donors: string[]): Promise<void> {
  const seen = await observe(given);
  const session = asInstalled(given, seen);
  const { cluster, host } = session;
  const paths = keyPaths(cluster, host);
  const keys = await chosenKeys(session, backup, donors);
  await here(session).change(
    "write the cluster's keys",
    sh`${ALONE}
${seen.state === 'member' ? keepCopies(session, [...paths.values(), ...OWN_PAIRS, ...KUBECONFIGS]) : recordState(session, 'joining')}
${host.roles.controlPlane && cluster.certDir !== KUBERNETES.pki ? sh`mkdir -p ${cluster.certDir}; ln -sfnT ${cluster.certDir} ${KUBERNETES.pki}` : sh``}
${writeKeys(paths, seen.state === 'member' ? keys : withSignerAlone(keys))}`,
  );
  if (runsEtcdService(cluster, host)) {
    await etcdDeployment(cluster).reissueCertificates(session);
    if (seen.state !== 'member') await converge(session, etcdService(session), seen);
  }
  if (!host.roles.controlPlane) return;

  // People may have added names of their own, and on a retry the old certificate is gone.
  const served = [...seen.certificateNames, ...Object.keys(seen.settings.certificate?.got ?? {})];
  await here(session).change(
    'issue its certificates',
    sh`${ALONE}; rm -f ${OWN_PAIRS} ${KUBECONFIGS} ${KUBERNETES.kubeletDir}/pki/kubelet-client-*
${writeKubeadmConfig(session, seen, seen.state === 'member' ? [...new Set(served)] : [])}
${phase(session, 'certs', 'all')} >&2
${phase(session, 'kubeconfig', 'all')} >&2`,
  );
  for (const kubeconfig of [KUBERNETES.adminKubeconfig, KUBERNETES.kubeletKubeconfig]) {
    await repoint(session, kubeconfig, localEndpoint(cluster, host));
  }
  if (seen.state === 'member') return;
  // A pod with no manifest is started from its record.
  const records = [...(await renderPods(session, seen))].map(([pod, got]) =>
    recordSettings(pod, { asked: wantedPod(session, pod), got, kept: {} }),
  );
  await here(session).change('record its manifests', sh`${records}`);
}

/** Starts a rebuilt control plane's kubelet, and has it keep its own client certificate from then on. */
export async function startRebuiltKubelet(given: NodeSession): Promise<void> {
  const seen = await observe(given);
  const session = asInstalled(given, seen);
  const { cluster, host } = session;
  // Only now has an etcd host the data that marks its CA as this cluster's.
  if (cluster.etcd.deployment === 'host' && !host.roles.etcd)
    await etcdDeployment(cluster).reissueCertificates(session);
  if (seen.state !== 'member') {
    await updateBackends(session, seen);
    await placeBalancer(session, seen);
    await here(session).change('configure the kubelet', sh`${ALONE}; ${phase(session, 'kubelet-start')} >&2`);
  }
  await restartKubelet(session);
  if (host.settings.kubelet.config.rotateCertificates === false) return;
  await until(session, `the kubelet on ${host.name}`, () =>
    here(session).read(`find ${KUBELET_CLIENT}`, sh`[[ -s ${KUBELET_CLIENT} ]]`),
  );
  await here(session).change('finish the kubelet', sh`${ALONE}; ${phase(session, 'kubelet-finalize', 'all')} >&2`);
}

/** Once it serves. */
export async function enrolRebuilt(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  if (seen.state === 'member') return;
  if (session.host.roles.controlPlane) await enrol(asInstalled(session, seen), sh``);
  else await here(session).change('record the rebuild', recordState(session, 'member'));
}
