/** A kubelet's certificates, for when it cannot or will not ask for new ones itself. */
import { KUBELET_CLIENT, KUBELET_PKI } from '../../cluster/certificates/expiry.ts';
import { KUBELET_DEBT, kubeletCredentialsScript } from '../../cluster/certificates/kubeadm.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { fromYaml, toYaml } from '../../cluster/yaml.ts';
import { Api, firstThat } from '../api/kubectl.ts';
import { leaseRenewal } from '../api/nodes.ts';
import { approveServingCertificates } from '../api/refresh.ts';
import { beside, owe, putPrivate, settle } from '../host/files.ts';
import { restartKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { here, notYet, remote, until, type NodeSession } from '../session.ts';

const SERVING = `${KUBELET_PKI}/kubelet-server-current.pem`;

function usersOf(kubeconfig: JsonObject): { name: string; user: Record<string, string> }[] {
  return (kubeconfig.users ?? []) as ReturnType<typeof usersOf>;
}

/** A certificate and its key. They go from one host to the other through this worker's memory. */
async function signForKubelet(session: NodeSession): Promise<string> {
  const { cluster, host, controlPlanes } = session;
  const text = await firstThat(
    host.roles.controlPlane ? [host] : controlPlanes,
    (peer) =>
      remote(session, peer).read(
        `sign a certificate for ${host.name}`,
        kubeletCredentialsScript({ cluster, host: peer }, host.nodeName),
      ),
    'No control plane could sign a certificate.',
  );
  const user = usersOf(fromYaml(text))[0]?.user;
  const parts = ['client-certificate-data', 'client-key-data'].map(
    (field) => user?.[field] ?? notYet(`kubeadm gave no ${field} for ${host.name}.`),
  );
  return parts.map((part) => Buffer.from(part, 'base64').toString()).join('');
}

/** It goes where the kubelet keeps its own, so that the kubelet replaces it in its turn. This needs no API. */
export async function reissueKubeletCertificate(session: NodeSession): Promise<void> {
  const host = here(session);
  const kubeconfig = fromYaml(await host.read('read kubelet.conf', sh`cat ${KUBERNETES.kubeletKubeconfig}`));
  const user = { 'client-certificate': KUBELET_CLIENT, 'client-key': KUBELET_CLIENT };
  const users = usersOf(kubeconfig).map(({ name }) => ({ name, user }));
  const path = `${KUBELET_PKI}/kubelet-client-reissued.pem`;
  await host.change(
    "replace the kubelet's certificate",
    sh`${owe(KUBELET_DEBT)}
${putPrivate(path, await signForKubelet(session))}
ln -sfT ${path} ${beside(KUBELET_CLIENT)}; mv -fT ${beside(KUBELET_CLIENT)} ${KUBELET_CLIENT}
${putPrivate(KUBERNETES.kubeletKubeconfig, toYaml({ ...kubeconfig, users }))}`,
  );
  await restartKubelet(session);
}

/** A Node says Ready for a while whatever its kubelet does. A lease renewed since the restart shows that it is let in. */
export async function waitUntilHeard(session: NodeSession): Promise<void> {
  const { nodeName, name } = session.host;
  const api = new Api(session);
  const since = sh`date --date="$(TZ=UTC systemctl show --property=ExecMainStartTimestamp --value kubelet)" +%s`;
  const started = Number(await here(session).read('ask when the kubelet started', since)) * 1000;
  await until(session, `the API to hear from the kubelet on ${name}`, async () => {
    const renewTime = (await leaseRenewal(api, nodeName)) ?? '';
    if (!(Date.parse(renewTime) >= started)) notYet(`It last renewed its lease at ${renewTime}.`);
  });
  await here(session).change('note the renewal', settle(KUBELET_DEBT));
}

export async function approveKubelet(session: NodeSession): Promise<void> {
  await approveServingCertificates(session, new Api(session), await observe(session));
}

/** Makes a kubelet ask for a new serving certificate at its next start, if it gets them from the cluster's CA. */
export async function dropServingCertificate(session: NodeSession): Promise<void> {
  await here(session).change("drop the kubelet's serving certificate", sh`rm -f ${SERVING}`);
}

export async function waitForServingCertificate(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  if (seen.kubeletConfig.serverTLSBootstrap !== true) return;
  await until(session, `the kubelet on ${session.host.name} to get a serving certificate`, async () => {
    await approveServingCertificates(session, new Api(session), seen);
    if ((await here(session).ask(sh`[[ -s ${SERVING} ]]`)).code !== 0) notYet('Nobody has approved its request.');
  });
}
