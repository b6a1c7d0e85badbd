/** The copies of the CAs that live in the API. */
import { X509Certificate } from 'node:crypto';
import { foundationsAmong } from '../../cluster/addons/inherited.ts';
import { refOf, type NamedRef } from '../../cluster/addons/objects.ts';
import type { AddonRecord } from '../../cluster/addons/record.ts';
import { ROTATION } from '../../cluster/certificates/rotation.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { at } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { readRecords } from '../addons/objects.ts';
import { readTraces } from '../addons/traces.ts';
import { Api } from '../api/kubectl.ts';
import { notYet, until, type Session } from '../session.ts';

interface ConfigMap {
  metadata: { namespace: string };
  data: Record<string, string>;
}

interface Workload {
  metadata: { generation: number };
  spec: { updateStrategy?: { type: string } };
  status: Record<string, number | undefined>;
}

function patch(api: Api, namespace: string, object: string, change: JsonObject): Promise<string> {
  const args = ['patch', object, '--namespace', namespace, '--type=merge', '--patch-file=/dev/stdin'];
  return api.run(`update ${object}`, args, JSON.stringify(change));
}

async function readPki(api: Api, path: string): Promise<string> {
  return (await api.controlPlane()).read('read a CA', sh`cat ${path}`);
}

function certificatesIn(pem = ''): string {
  return (pem.match(/-----BEGIN[^-]*-----[^-]*-----END/g) ?? []).sort().join();
}

/** For joining nodes by `cluster-info`, and for pods by the copy that the controller manager keeps in each namespace. */
async function publish(session: Session, api: Api): Promise<void> {
  const trusted = await readPki(api, `${KUBERNETES.pki}/ca.crt`);
  const { data } = await api.get<ConfigMap>('/api/v1/namespaces/kube-public/configmaps/cluster-info');
  const encoded = Buffer.from(trusted).toString('base64');
  const kubeconfig = (data.kubeconfig ?? '').replace(/(certificate-authority-data:).*/, `$1 ${encoded}`);
  await patch(api, 'kube-public', 'configmap/cluster-info', { data: { kubeconfig } });
  await until(session, 'the controller manager to publish the CAs', async () => {
    const copies = await api.list<ConfigMap>('/api/v1/configmaps?fieldSelector=metadata.name=kube-root-ca.crt');
    const stale = copies.find((copy) => certificatesIn(copy.data['ca.crt']) !== certificatesIn(trusted));
    if (stale) notYet(`kube-root-ca.crt in ${stale.metadata.namespace} is out of date.`);
  });
}

/** A pod reads the CAs as it starts. The annotation names the new CA, so a retry restarts nothing twice. */
async function restartWorkload(
  session: Session,
  api: Api,
  kind: string,
  name: string,
  mark: string,
  namespace = 'kube-system',
): Promise<void> {
  const template = { metadata: { annotations: { 'keelson.io/authority': mark } } };
  await patch(api, namespace, `${kind}/${name}`, { spec: { template } });
  await until(session, `${name} to be rolled out`, async () => {
    const { metadata, spec, status } = await api.get<Workload>(`/apis/apps/v1/namespaces/${namespace}/${kind}/${name}`);
    const all = status.replicas ?? status.desiredNumberScheduled ?? 0;
    const updated = status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
    if (status.observedGeneration !== metadata.generation) notYet('Its controller has not seen the change.');
    if (updated < all && spec.updateStrategy?.type !== 'OnDelete') notYet(`${updated} of its ${all} pods are new.`);
  });
}

/** The workloads of networks and of DNS that talk to the API. Without them no other pod could be restarted later. */
export function foundationsOf(records: AddonRecord[]): NamedRef[] {
  return records
    .filter(({ phase, name }) => phase !== 'addons' && name !== 'nodelocaldns')
    .flatMap(({ objects, chart }) => [...objects, ...(chart?.objects ?? [])].map(({ asked }) => asked))
    .filter((one) => one.kind === 'Deployment' || one.kind === 'DaemonSet')
    .filter((one) => at(one, 'spec', 'updateStrategy', 'type') !== 'OnDelete')
    .map(refOf);
}

export async function publishBothAuthorities(session: Session): Promise<void> {
  const { kubeProxy, dns } = session.cluster;
  const api = new Api(session);
  await publish(session, api);
  const mark = new X509Certificate(await readPki(api, `${ROTATION.new}/ca.crt`)).fingerprint256;
  if (kubeProxy) await restartWorkload(session, api, 'daemonsets', 'kube-proxy', mark);
  if (dns.deploy) await restartWorkload(session, api, 'deployments', 'coredns', mark);
  for (const { kind, name, namespace } of foundationsOf(await readRecords(api))) {
    await restartWorkload(session, api, `${kind.toLowerCase()}s`, name, mark, namespace);
  }
  if (!session.cluster.adopted) return;
  // A network that was not handed over would be cut off like any other.
  for (const { resource, name, namespace } of foundationsAmong(await readTraces(api, ['daemonset', 'deployment']))) {
    await restartWorkload(session, api, `${resource}s`, name, mark, namespace);
  }
}

export async function publishNewAuthority(session: Session): Promise<void> {
  const api = new Api(session);
  await publish(session, api);
  // API servers only ever add to this, and extension servers would go on accepting the old CAs' clients.
  await patch(api, 'kube-system', 'configmap/extension-apiserver-authentication', {
    data: {
      'client-ca-file': await readPki(api, `${KUBERNETES.pki}/ca.crt`),
      'requestheader-client-ca-file': await readPki(api, `${KUBERNETES.pki}/front-proxy-ca.crt`),
    },
  });
}
