import { storesOf } from '../../cluster/etcd-layout.ts';
import { memberOf } from '../../cluster/etcd.ts';
import type { LiveNode } from '../../cluster/facts.ts';
import { apiServiceQuery } from '../../cluster/render/dns-query.ts';
import { readMembers } from '../etcd/members.ts';
import { notYet, together, until, type Session } from '../session.ts';
import { Api } from './kubectl.ts';
import { awaitsOwnNetwork, getNode, listNodes } from './nodes.ts';
import { isReady, type PodObject } from './workloads.ts';

interface Rollout {
  metadata: { generation: number };
  spec: { replicas?: number };
  status: Partial<
    Record<'observedGeneration' | 'updatedReplicas' | 'desiredNumberScheduled' | 'updatedNumberScheduled', number>
  >;
}

async function waitForRollout(
  session: Session,
  api: Api,
  kind: 'daemonsets' | 'deployments',
  name: string,
  someAreDown: () => Promise<boolean>,
): Promise<void> {
  await until(session, `${name} to be rolled out`, async () => {
    const { metadata, spec, status } = await api.get<Rollout>(`/apis/apps/v1/namespaces/kube-system/${kind}/${name}`);
    const [updated = 0, wanted = 0] = [
      status.updatedReplicas ?? status.updatedNumberScheduled,
      spec.replicas ?? status.desiredNumberScheduled,
    ];
    if (status.observedGeneration !== metadata.generation) notYet('Its controller has not seen the change.');
    if (updated < wanted && !(await someAreDown())) notYet(`${updated} of its ${wanted} pods are new.`);
  });
}

async function readyPods(api: Api, app: string, node?: string): Promise<PodObject[]> {
  const selector = `labelSelector=k8s-app=${app}${node === undefined ? '' : `&fieldSelector=spec.nodeName=${node}`}`;
  return (await api.list<PodObject>(`/api/v1/namespaces/kube-system/pods?${selector}`)).filter(isReady);
}

async function waitForDns(session: Session, api: Api): Promise<void> {
  const { dns, kubeProxy } = session.cluster;
  await until(session, 'cluster DNS to answer', async () => {
    const [pod] = await readyPods(api, 'kube-dns');
    if (pod === undefined) notYet('No CoreDNS pod is ready.');
    // Without kube-proxy, a Service's address may lead nowhere from a host.
    const server = kubeProxy ? dns.serviceAddress : (pod.status.podIP ?? '');
    const query = apiServiceQuery(session.cluster, server);
    const answers = await (await api.controlPlane()).read(`ask ${server} for the API's address`, query);
    if (!(Number(answers) > 0)) notYet(`${server} has no address for the API.`);
  });
}

/** A cloud provider's taint, like a missing network, keeps CoreDNS waiting for something that the user installs next. */
function takesPods({ ready, taints }: LiveNode): boolean {
  return ready && !taints.some(({ key }) => key.endsWith('/uninitialized'));
}

/**
 * The end of every operation: these nodes are Ready, etcd is healthy on them, and DNS answers. With `singly` the checks
 * are the same, but the other nodes are read only if the answer depends on them.
 */
export async function proveCluster(
  session: Session,
  nodeNames: string[],
  etcdNames: string[],
  singly = false,
): Promise<void> {
  const { cluster } = session;
  const api = new Api(session);
  const nodes = await until(session, 'the nodes to be Ready', async () => {
    const all = await (singly ? together(nodeNames.map((name) => getNode(api, name))) : listNodes(api));
    const byName = new Map(all.map((node) => [node.name, node]));
    for (const name of nodeNames) {
      const node = byName.get(name) ?? notYet(`There is no node ${name}.`);
      if (!node.ready && !awaitsOwnNetwork(cluster.network.plugin, node)) notYet(`${name} says: ${node.complaint}`);
    }
    return all;
  });
  await until(session, 'etcd to be healthy', async () => {
    for (const store of storesOf(cluster)) {
      const members = await readMembers(session, session.etcdHosts, store);
      for (const host of session.etcdHosts.filter(({ name }) => etcdNames.includes(name))) {
        const member = memberOf(members, host);
        if (!member?.healthy || member.learner) notYet(`The member on ${host.name} is not a healthy voter.`);
      }
    }
  });
  let everyNode = singly ? undefined : nodes;
  const anyNode = async (test: (node: LiveNode) => boolean): Promise<boolean> =>
    nodes.some(test) || (everyNode ??= await listNodes(api)).some(test);
  // A rollout stalls on a node that is down, which need not be this operation's concern.
  const down = (): Promise<boolean> =>
    anyNode((node) => !node.ready && !awaitsOwnNetwork(cluster.network.plugin, node));
  if (cluster.kubeProxy) {
    await waitForRollout(session, api, 'daemonsets', 'kube-proxy', down);
    await until(session, 'kube-proxy to run on each node', async () => {
      const pods = await together((singly ? nodeNames : [undefined]).map((node) => readyPods(api, 'kube-proxy', node)));
      const running = new Set(pods.flat().map((pod) => pod.spec.nodeName));
      const lacking = nodeNames.find((name) => !running.has(name));
      if (lacking) notYet(`It is not ready on ${lacking}.`);
    });
  }
  if (!cluster.dns.deploy || !(await anyNode(takesPods))) return;
  await waitForRollout(session, api, 'deployments', 'coredns', down);
  await waitForDns(session, api);
}
