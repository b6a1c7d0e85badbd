/** The touches to a member that restart nothing. */
import { balancerPod, routes } from '../../cluster/components.ts';
import { driftOf } from '../../cluster/drift.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { metadataChanges, metadataPatch } from '../../cluster/node-metadata.ts';
import { ROUTES_UNIT, routesOnHosts } from '../../cluster/render/routed.ts';
import { isNode } from '../../cluster/scope.ts';
import { approvable } from '../../cluster/serving-requests.ts';
import { sh } from '../../cluster/shell.ts';
import { updateBackends } from '../host/balancer.ts';
import { changesUnits, converge, restartUnit } from '../host/converge.ts';
import { settle } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { Api } from './kubectl.ts';
import { servingRequests } from './live-cluster.ts';
import { getNode, listNodes } from './nodes.ts';

async function updateRoutes(session: NodeSession, api: Api, seen: Observation): Promise<void> {
  if (!routesOnHosts(session.cluster)) return;
  const component = await until(session, 'each node to have a range for its pods', async () => {
    const nodes = await listNodes(api);
    const waiting = nodes.find((node) => node.podRanges.length === 0);
    if (waiting) notYet(`The controller manager has given ${waiting.name} none.`);
    return routes(session, nodes) ?? notYet(`Node ${session.host.nodeName} has no address.`);
  });
  if (!(await converge(session, component, seen))) return;
  // A node that comes or goes changes only the script, on every other node.
  await restartUnit(session, ROUTES_UNIT, { reload: changesUnits(session, component, seen) });
  await here(session).change('note the routes', settle('routes'));
}

async function updateMetadata(session: NodeSession, api: Api): Promise<void> {
  const { host } = session;
  await until(session, `the labels and taints of ${host.nodeName}`, async () => {
    const node = await getNode(api, host.nodeName);
    if (metadataChanges(host, node).length > 0) await api.patchNode(host.nodeName, metadataPatch(host, node));
  });
}

/** Under a cloud provider, a kubelet asks only once the provider has named its addresses. */
function asksAtOnce({ host }: NodeSession, { activeUnits, kubeletConfig }: Observation): boolean {
  const waitsForCloud = host.settings.kubelet.args.includes('--cloud-provider=external');
  const asks = kubeletConfig.serverTLSBootstrap === true && !kubeletConfig.tlsCertFile;
  return asks && activeUnits.includes('kubelet') && !waitsForCloud;
}

/** A kubelet asks some seconds after it starts, and anew after each restart, so one look can come too early. */
export async function approveServingCertificates(session: NodeSession, api: Api, seen: Observation): Promise<void> {
  const { cluster, host } = session;
  if (!cluster.certificates.approveKubeletServing) return;
  await until(session, `the kubelet on ${host.name} to get its serving certificate`, async () => {
    const requests = (await servingRequests(api)).filter(({ node }) => node === host.nodeName);
    const names = requests.filter((one) => approvable(one, session, seen.machine)).map(({ name }) => name);
    if (names.length > 0) await api.run("approve a kubelet's certificate", ['certificate', 'approve', '--', ...names]);
    // A request that fails the checks is for a person to judge.
    if (names.length < requests.length || !asksAtOnce(session, seen)) return;
    const { code } = await here(session).ask(sh`[[ -e ${`${KUBERNETES.kubeletDir}/pki/kubelet-server-current.pem`} ]]`);
    if (code !== 0) notYet('It has none yet. See `kubectl get csr`.');
  });
}

/** A host outside `--limit` still learns of nodes that came or went, and nothing else. */
export async function refreshHost(session: NodeSession): Promise<void> {
  if (!isNode(session.host)) return;
  const api = new Api(session);
  const seen = await observe(session);
  // A configuration for another balancer than the one that runs has to wait for the rollout that replaces it.
  if (driftOf(balancerPod(session), session.release, seen).files.length === 0) await updateBackends(session, seen);
  await updateRoutes(session, api, seen);
  if (!session.host.selected) return;
  await updateMetadata(session, api);
  await approveServingCertificates(session, api, seen);
}
