import { storesOf } from '../../cluster/etcd-layout.ts';
import { memberOf } from '../../cluster/etcd.ts';
import { apiServiceQuery } from '../../cluster/render/dns-query.ts';
import { readMembers } from '../etcd/members.ts';
import { notYet, until, type Session } from '../session.ts';
import { Api } from './kubectl.ts';
import { awaitsOwnNetwork, listNodes } from './nodes.ts';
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
  absent: number,
): Promise<void> {
  await until(session, `${name} to be rolled out`, async () => {
    const { metadata, spec, status } = await api.get<Rollout>(`/apis/apps/v1/namespaces/kube-system/${kind}/${name}`);
    const [updated = 0, wanted = 0] = [
      status.updatedReplicas ?? status.updatedNumberScheduled,
      spec.replicas ?? status.desiredNumberScheduled,
    ];
    if (status.observedGeneration !== metadata.generation) notYet('Its controller has not seen the change.');
    if (absent === 0 && updated < wanted) notYet(`${updated} of its ${wanted} pods are new.`);
  });
}

async function readyPods(api: Api, app: string): Promise<PodObject[]> {
  return (await api.list<PodObject>(`/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app=${app}`)).filter(
    isReady,
  );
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

/** The end of every operation: these nodes are Ready, etcd is healthy on them, and DNS answers. */
export async function proveCluster(session: Session, nodeNames: string[], etcdNames: string[]): Promise<void> {
  const { cluster } = session;
  const api = new Api(session);
  const nodes = await until(session, 'the nodes to be Ready', async () => {
    const all = await listNodes(api);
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
  // A rollout stalls on a node that is down, which need not be this operation's concern.
  const down = nodes.filter((node) => !node.ready && !awaitsOwnNetwork(cluster.network.plugin, node)).length;
  if (cluster.kubeProxy) {
    await waitForRollout(session, api, 'daemonsets', 'kube-proxy', down);
    await until(session, 'kube-proxy to run on each node', async () => {
      const running = new Set((await readyPods(api, 'kube-proxy')).map((pod) => pod.spec.nodeName));
      const lacking = nodeNames.find((name) => !running.has(name));
      if (lacking) notYet(`It is not ready on ${lacking}.`);
    });
  }
  // A cloud provider's taint, like a missing network, keeps CoreDNS waiting for something that the user installs next.
  const usable = nodes.some(({ ready, taints }) => ready && !taints.some(({ key }) => key.endsWith('/uninitialized')));
  if (!cluster.dns.deploy || !usable) return;
  await waitForRollout(session, api, 'deployments', 'coredns', down);
  await waitForDns(session, api);
}
