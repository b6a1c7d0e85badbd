/** Takes from a host what Keelson and kubeadm put there. It goes by the host's own record before the inventory. */
import { EVENTS_STORE, mainStore } from '../../cluster/etcd-layout.ts';
import { recordOf } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { Refused } from '../../cluster/problem.ts';
import { joinFilePath } from '../../cluster/render/etcd.ts';
import { heldAddress, KUBE_VIP_MANIFEST, kubeVipStopScript } from '../../cluster/render/kube-vip.ts';
import { clearNetworksScript } from '../../cluster/render/leftovers.ts';
import * as scripts from '../../cluster/render/reset.ts';
import { routesScriptPath } from '../../cluster/render/routed.ts';
import { CLEAR_KATA, KATA_CONFIG } from '../../cluster/runtimes/extras.ts';
import { recordedRuntime, runtimeOf } from '../../cluster/runtimes/table.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { resetPackages } from '../adoption/packages/reset.ts';
import { clearInheritance } from '../adoption/reset.ts';
import { deleteEtcdData, setDataAside } from '../etcd/data.ts';
import { stopPods } from '../kubeadm/static-pods.ts';
import { here, type NodeSession } from '../session.ts';
import { converge } from './converge.ts';
import { observe } from './observe.ts';
import { rewriteHosts } from './system.ts';

/** While its etcd member can still serve them, so that requests under way end well and clients move on. */
export async function stopControlPlane(session: NodeSession): Promise<void> {
  await stopPods(session, ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler']);
}

export async function resetHost(session: NodeSession, deleteData: boolean): Promise<void> {
  const { cluster, host, clusterId } = session;
  const seen = await observe(session);
  const record = recordOf(seen);
  if (seen.state === 'foreign' || (record && record.clusterId !== clusterId))
    throw new Refused(`${host.name} has joined another cluster since the plan was made. Plan again.`);
  const fixed = record?.fixed ?? {};
  const binDir = String(fixed['the folder of programs'] ?? cluster.binDir);
  const certDir = String(fixed['the certificate folder'] ?? cluster.certDir);
  const runtime = record ? recordedRuntime(fixed) : runtimeOf(host);
  const stores = runtime === runtimeOf(host) ? { ...runtime.fixed(host), ...fixed } : fixed;
  const dataDirs = [fixed["etcd's data folder"], fixed['the events cluster'] === true && EVENTS_STORE.dataDir].filter(
    (folder) => typeof folder === 'string',
  );
  // The lock is for an earlier attempt that is still running.
  const change = (what: string, ...steps: Script[]): Promise<string> =>
    here(session).change(what, sh`exec 9>/run/keelson-reset.lock; flock 9; ${steps}`);

  await change("stop Keelson's own units", sh`systemctl stop 'keelson-*.timer' 'keelson-*.service'`);
  if (seen.programs.kubelet) {
    const routes = routesScriptPath({ ...cluster, binDir });
    const kubeVip = seen.files['kube-vip']?.[KUBE_VIP_MANIFEST]?.applied;
    if (kubeVip) await change('stop kube-vip', kubeVipStopScript(heldAddress(kubeVip)));
    await change('end its pods', scripts.endPodsScript(runtime, binDir));
    await change("clear the kubelet's folder", scripts.clearKubeletScript());
    await change('clear its firewall', sh`[[ ! -e ${routes} ]] || bash ${routes} down`, scripts.clearFirewallScript());
    await change(
      'clear its networks',
      clearNetworksScript(String(fixed['the network plugin'] ?? cluster.network.plugin)),
    );
    await change(
      'clear its images',
      runtime.clear(binDir, stores),
      ...(seen.files.tools?.[KATA_CONFIG] ? [CLEAR_KATA] : []),
    );
  }
  await resetPackages(session, seen);
  if (seen.adoption) await change('remove what others set up', clearInheritance(session));
  // A component without files loses those that it had, and its units are stopped.
  for (const name of Object.keys(seen.files)) await converge(session, { name, programs: [], files: [] }, seen);

  await change(
    "put etcd's data away",
    sh`rm -f ${[mainStore(cluster), EVENTS_STORE].map(joinFilePath)}`,
    ...dataDirs.map((folder) => (deleteData ? deleteEtcdData(folder) : setDataAside(folder))),
    ...(deleteData ? [sh`rm -rf ${KEELSON.snapshots}`] : []),
  );
  await change(
    'remove its files',
    ...(seen.programs.kubeadm ? [scripts.clearKubeadmScript(certDir)] : []),
    ...(fixed['the way etcd is deployed'] === 'host' ? [scripts.clearEtcdCertificatesScript()] : []),
    ...(seen.hostsEntry === '' ? [] : [rewriteHosts('')]),
    ...(seen.programs.kubelet && host.settings.system.disableSwap ? [sh`systemctl unmask --quiet swap.target`] : []),
    scripts.clearStateScript(),
  );
  session.transcript?.discard();
}
