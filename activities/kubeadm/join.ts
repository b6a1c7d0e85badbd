import { posix } from 'node:path';
import { KUBELET_CLIENT } from '../../cluster/certificates/expiry.ts';
import { directEndpoint, localEndpoint } from '../../cluster/endpoints.ts';
import type { ReachedHost } from '../../cluster/facts.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { merge, type JsonObject } from '../../cluster/json.ts';
import { KEELSON, KUBERNETES, SHARED_PKI } from '../../cluster/layout.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { joinConfiguration, kubeconfig } from '../../cluster/render/kubeadm.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { clearLegacyPatch, controlPlaneWithLegacy, firstKubeletConfig } from '../adoption/legacy.ts';
import { Api } from '../api/kubectl.ts';
import { findNode } from '../api/nodes.ts';
import { mintToken } from '../api/tokens.ts';
import { setDataAside } from '../etcd/data.ts';
import { trustEtcd } from '../etcd/join.ts';
import { removeMember } from '../etcd/members.ts';
import { placeBalancer, updateBackends } from '../host/balancer.ts';
import { put, putPrivate, recordState } from '../host/files.ts';
import { forgetJob, runJob } from '../host/jobs.ts';
import { observe } from '../host/observe.ts';
import type { Remote } from '../remote.ts';
import { here, type NodeSession } from '../session.ts';
import { dropLoneKeys, kubeadm, phase, writeKubeadmConfig } from './config.ts';
import { enrol, tidyUp } from './enrol.ts';
import { stopPods } from './static-pods.ts';

const JOB = 'kubeadm-join';
const [JOIN_CONFIG, DISCOVERY] = [`${KEELSON.state}/join.yaml`, `${KEELSON.state}/discovery.conf`];

/** The cluster's kubelet configuration holds only what all nodes share, and this carries the rest through the join. */
function kubeletPatchPath({ cluster }: NodeSession): string {
  return posix.join(cluster.kubeadm.patchDir, 'kubeletconfiguration-keelson+merge.json');
}

/** From one host's disk to another's through this worker's memory, so the keys are never stored in the cluster. */
async function copyOfPki(donor: Remote, names: readonly string[] = SHARED_PKI): Promise<Script> {
  const text = await donor.read(
    "read the cluster's keys",
    sh`cd ${KUBERNETES.pki}; for name in ${names}; do if [[ -f $name ]]; then printf '%s\0' "$name"; cat "$name"; printf '\0'; fi; done`,
  );
  const files = [...text.matchAll(/([^\0]+)\0([^\0]*)\0/g)].map(([, name = '', content = '']) =>
    put({ path: `${KUBERNETES.pki}/${name}`, content, mode: /\.(crt|pub)$/.test(name) ? '0644' : '0600' }),
  );
  return sh`${files}`;
}

/** Takes back a join that was cut off or failed. etcd's data is set aside, never deleted. */
async function undoJoin(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  await stopPods(session, staticPodsOf(session));
  await here(session).change(
    'clear a failed join',
    sh`systemctl stop kubelet
rm -rf ${KUBERNETES.root}/*.conf ${KUBERNETES.kubeletDir}/pki ${KUBERNETES.kubeletConfig} ${`${KEELSON.settings}/kubelet.json`}
rm -f ${`${KUBERNETES.pki}/ca.crt`}; find ${`${KUBERNETES.pki}/`} -type f -empty -delete
${dropLoneKeys(session)}
${cluster.etcd.deployment === 'stacked' && host.roles.etcd ? setDataAside(cluster.etcd.dataDir) : sh``}`,
  );
}

/** What the cluster still holds of this host from before it was wiped, or from a join that did not finish. */
async function forgetEarlierSelf(session: NodeSession, api: Api): Promise<void> {
  const { cluster, host } = session;
  const node = await findNode(api, host.nodeName);
  if (node?.ready && !node.addresses.some((address) => host.addresses.includes(address))) {
    throw new NeedsPerson(
      `${host.name}: a live node at ${node.addresses.join(', ')} already has the name ${node.name}. Remove it first.`,
    );
  }
  if (host.roles.etcd && cluster.etcd.deployment === 'stacked') await removeMember(session, host);
  if (node) await api.run(`delete the old node ${node.name}`, ['delete', 'node', node.name, '--ignore-not-found']);
}

async function prepareJoin(session: NodeSession, seen: ReachedHost, again: boolean): Promise<Script> {
  const { cluster, host } = session;
  const api = new Api({ ...session, controlPlanes: session.controlPlanes.filter(({ name }) => name !== host.name) });
  // The member goes before its etcd stops: a cluster of two that loses one can remove nobody.
  await forgetEarlierSelf(session, api);
  if (again) await undoJoin(session);

  const donor = await api.controlPlane();
  const ca = await donor.read("read the cluster's CA", sh`cat ${`${KUBERNETES.pki}/ca.crt`}`);
  const discovery = kubeconfig(directEndpoint(cluster, donor.peer), ca, { token: await mintToken(api) });
  const { legacy } = seen.adoption ?? {};
  // Without rotation a kubelet starts no pod until it has its certificate, which from 1.33 comes from its own API server.
  const whileJoining: JsonObject = host.roles.controlPlane ? { rotateCertificates: true } : {};
  const keptNames = Object.keys(legacy?.certificate?.kept ?? {});
  const files = [
    recordState(session, 'joining'),
    putPrivate(DISCOVERY, toYaml(discovery)),
    putPrivate(JOIN_CONFIG, toYaml(joinConfiguration(session, seen.machine, DISCOVERY))),
    putPrivate(kubeletPatchPath(session), JSON.stringify(merge(firstKubeletConfig(session, seen), whileJoining))),
    ...(host.roles.controlPlane ? [await copyOfPki(donor), clearLegacyPatch(session)] : []),
  ];
  await here(session).change('configure kubeadm', sh`${files}`);
  if (host.roles.controlPlane) {
    const inherited = legacy ? await controlPlaneWithLegacy(session, seen, donor) : sh``;
    await here(session).change(
      'configure its control plane',
      sh`${[inherited, writeKubeadmConfig(session, seen, keptNames)]}`,
    );
  }
  await trustEtcd(session);
  await updateBackends(session, seen);
  await placeBalancer(session, seen);

  const manifests = legacy ? [] : [phase(session, 'control-plane', 'all')];
  const own = host.roles.controlPlane ? [phase(session, 'certs', 'all'), ...manifests] : [];
  return sh`${[...own, kubeadm(session, 'join', '--config', JOIN_CONFIG)]}`;
}

/**
 * From 1.33 a control plane's kubelet gets its certificate from its own API server, and registers there. By the time
 * that server is ready, the kubelet has backed off for up to 8 s on each. A restart makes it ask at once.
 */
async function hurryKubelet(session: NodeSession, isJoining: Script): Promise<void> {
  const { cluster, host } = session;
  if (!host.roles.controlPlane) return;
  const url = `https://${localEndpoint(cluster, host)}/readyz`;
  await here(session).change(
    'wait for its API server',
    sh`while ${isJoining} && [[ ! -e ${KUBELET_CLIENT} ]]; do
  if curl --fail --silent --insecure --noproxy '*' --max-time 5 --output /dev/null ${url}; then
    [[ -e ${KUBELET_CLIENT} ]] || systemctl try-restart kubelet
    break
  fi
  sleep 0.4
done`,
  );
}

export async function joinNode(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  const tidy = sh`rm -f ${JOIN_CONFIG} ${DISCOVERY} ${kubeletPatchPath(session)}; ${clearLegacyPatch(session)}; ${forgetJob(JOB)}`;
  if (seen.state === 'member') return tidyUp(session, tidy);
  if (seen.state === 'foreign')
    throw new Refused(`${session.host.name} has joined a cluster since the plan was made. Plan again.`);
  await runJob(here(session), {
    key: JOB,
    what: 'run kubeadm join',
    prepare: (last) => prepareJoin(session, seen, last !== 'none'),
    meanwhile: (isJoining) => hurryKubelet(session, isJoining),
  });
  await enrol(session, tidy);
}
