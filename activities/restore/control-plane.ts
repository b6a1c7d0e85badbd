/** Every API server is down while etcd's data changes, so that none serves from a cache of what is gone. */
import { EVENTS_STORE } from '../../cluster/etcd-layout.ts';
import { etcdServersPatch } from '../../cluster/etcd-servers.ts';
import { merge } from '../../cluster/json.ts';
import { joinFilePath } from '../../cluster/render/etcd.ts';
import { runtimeIsUp } from '../../cluster/runtimes/table.ts';
import { sh } from '../../cluster/shell.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { recordSettings } from '../host/files.ts';
import { restartKubeVip } from '../host/kube-vip.ts';
import { restartKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { restartRuntime } from '../host/runtime.ts';
import { launch, park } from '../kubeadm/parked-pods.ts';
import { unfenceApiServer, waitForPod } from '../kubeadm/static-pods.ts';
import { here, together, type NodeSession } from '../session.ts';

const CONTROLLERS = ['kube-controller-manager', 'kube-scheduler'] as const;

export async function parkControlPlane(session: NodeSession): Promise<void> {
  await together([...CONTROLLERS, 'kube-apiserver' as const].map((pod) => park(session, pod)));
}

/** Somebody may have stopped them while the cluster was broken. */
async function startPodRunners(session: NodeSession): Promise<void> {
  const { activeUnits } = await observe(session);
  if (!runtimeIsUp(session.host, { activeUnits })) await restartRuntime(session);
  if (!activeUnits.includes('kubelet')) await restartKubelet(session);
}

/** On every member at once, since none is healthy before most of them run. */
export async function startRestoredEtcd(session: NodeSession): Promise<void> {
  const etcd = etcdDeployment(session.cluster);
  if (etcd.kind === 'stacked') await startPodRunners(session);
  await etcd.start(session);
  await etcd.waitUntilHealthy(session);
  if (etcd.stores.includes(EVENTS_STORE)) {
    await here(session).change('note that etcd has begun', sh`rm -f ${joinFilePath(EVENTS_STORE)}`);
  }
}

/** An API server names etcd's hosts, and must not name one that missed the restore. */
export async function startControlPlane(session: NodeSession): Promise<void> {
  await startPodRunners(session);
  const servers = session.cluster.etcd.deployment === 'host' ? etcdServersPatch(session) : {};
  const applied = (await observe(session)).settings['kube-apiserver'];
  if (applied) {
    const revised = { ...applied, asked: merge(applied.asked, servers), got: merge(applied.got, servers) };
    await here(session).change("record etcd's members", recordSettings('kube-apiserver', revised));
  }
  await launch(session, 'kube-apiserver', servers);
  await waitForPod(session, 'kube-apiserver');
  await unfenceApiServer(session);
  for (const pod of CONTROLLERS) await launch(session, pod);
  await together(CONTROLLERS.map((pod) => waitForPod(session, pod)));
  await restartKubeVip(session);
}
