/** The restored API describes the cluster as it was. This brings it and the nodes together again. */
import { kubeletEndpoint } from '../../cluster/endpoints.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { removedNodes } from '../../cluster/planner/removed.ts';
import { minorNumber } from '../../cluster/planner/versions.ts';
import { routesOnHosts } from '../../cluster/render/routed.ts';
import { criEndpoint } from '../../cluster/runtimes/table.ts';
import { configMapText } from '../../cluster/shared-objects.ts';
import { sh } from '../../cluster/shell.ts';
import { deleteNode, markRemoved } from '../api/departure.ts';
import { Api } from '../api/kubectl.ts';
import { configMap, readObjects } from '../api/live-cluster.ts';
import { getNode, waitUntilReady } from '../api/nodes.ts';
import { updateBackends } from '../host/balancer.ts';
import { owe } from '../host/files.ts';
import { repoint, restartKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { here, notYet, until, type NodeSession, type Session } from '../session.ts';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const CRI_SOCKET = 'kubeadm.alpha.kubernetes.io/cri-socket';
/** Before this minor, `kubeadm upgrade` stops at a Node without that annotation. */
const SOCKET_IN_A_FILE = 34;

/** A Node of the backup's may be left out now, and one that the backup knows as removed may have come back since. */
export async function correctRestoredObjects(
  session: Session,
  droppedNodes: string[],
  returningNodes: string[],
): Promise<void> {
  const api = new Api(session);
  for (const name of droppedNodes) await deleteNode(session, name);
  const live = await readObjects(api);
  const readmitted = returningNodes.filter((name) => Object.hasOwn(removedNodes(live), name));
  if (readmitted.length > 0) await markRemoved(session, readmitted, false);

  // A joining node trusts the CA in `cluster-info`, which may have been rotated since the backup.
  const ca = await (await api.controlPlane()).read("read the cluster's CA", sh`cat ${`${KUBERNETES.pki}/ca.crt`}`);
  const published = configMapText(live, 'cluster-info', 'kubeconfig');
  const kubeconfig = published.replace(/(?<=certificate-authority-data: )\S+/, Buffer.from(ca).toString('base64'));
  if (kubeconfig !== published) await api.apply([configMap('cluster-info', { kubeconfig }, 'kube-public')]);
}

/** A kubelet registers only as it starts, and one that joined after the backup has no Node there. */
export async function reconnectNode(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const seen = await observe(session);
  await updateBackends(session, seen);
  await here(session).change('note a restart', owe('kubelet'));
  const endpoint = kubeletEndpoint(session);
  if (seen.kubeletEndpoint !== endpoint) await repoint(session, KUBERNETES.kubeletKubeconfig, endpoint);
  await restartKubelet(session);

  const api = new Api(session);
  const node = await until(session, `${host.nodeName} to register`, async () => {
    const found = await getNode(api, host.nodeName);
    // Routes are made from it, and the backup's Node may be that of a host which had the same name.
    const moved = routesOnHosts(cluster) && !found.addresses.includes(host.addresses[0] ?? '');
    return moved ? notYet(`Its Node still has the address ${found.addresses.join(', ')}.`) : found;
  });
  const unmarked = host.roles.controlPlane && !(CONTROL_PLANE in node.labels);
  const labels = { [CONTROL_PLANE]: '', 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
  if (unmarked) await api.patchNode(node.name, { metadata: { labels } });
  if (minorNumber(node.kubelet) < SOCKET_IN_A_FILE && !(CRI_SOCKET in node.annotations)) {
    await api.patchNode(node.name, {
      metadata: { annotations: { [CRI_SOCKET]: criEndpoint(host) } },
    });
  }
}

/** A restored Node says Ready whatever its host does, so this waits to hear from the kubelet. */
export async function hearFromNode(session: NodeSession): Promise<void> {
  const kubernetes = (await observe(session)).programs.kubelet?.version ?? session.release.kubernetes;
  await waitUntilReady({ ...session, release: { ...session.release, kubernetes } }, false);
}
