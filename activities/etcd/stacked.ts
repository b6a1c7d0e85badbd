/** etcd as kubeadm's static pod on each control plane. */
import { kubeadmPair } from '../../cluster/etcd-layout.ts';
import { KEELSON, KUBERNETES, manifestPath, type StaticPod } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import { podView } from '../../cluster/static-pods.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { owe } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { kubeadm } from '../kubeadm/config.ts';
import { fenceApiServer, stopPods, unfenceApiServer, waitForPod, writeManifest } from '../kubeadm/static-pods.ts';
import { here, type NodeSession } from '../session.ts';
import type { EtcdMembers } from './deployment.ts';

/** By kubeadm's names for them. */
const CERTIFICATES = {
  'etcd-server': 'etcd/server',
  'etcd-peer': 'etcd/peer',
  'etcd-healthcheck-client': 'etcd/healthcheck-client',
  'apiserver-etcd-client': 'apiserver-etcd-client',
};

function parkedPath(pod: StaticPod): string {
  return `${KEELSON.state}/${pod}.parked.yaml`;
}

/** The manifest is kept, with whatever people have added to it. */
async function park(session: NodeSession, pod: StaticPod): Promise<void> {
  const [live, parked] = [manifestPath(pod), parkedPath(pod)];
  await here(session).change(
    `keep the manifest of ${pod}`,
    sh`if [[ -e ${live} ]]; then cp ${live} ${parked}; sync ${parked}; fi`,
  );
  await stopPods(session, [pod]);
}

/** Under a new revision, so a pod that still runs is replaced. */
async function launch(session: NodeSession, pod: StaticPod): Promise<void> {
  const host = here(session);
  const text = await host.read(
    `read the manifest of ${pod}`,
    sh`cat ${manifestPath(pod)} || cat ${parkedPath(pod)} || true`,
  );
  const view = text === '' ? (await observe(session)).settings[pod]?.got : podView(pod, fromYaml(text));
  if (view === undefined) throw new NeedsPerson(`${host.name}: ${pod} has no manifest. Run \`keelson apply\`.`);
  await host.change(`start ${pod}`, sh`${[owe(pod), writeManifest(pod, view), sh`rm -f ${parkedPath(pod)}`]}`);
}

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
