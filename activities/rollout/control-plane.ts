/** A control plane goes down from the API server inward, and comes up from etcd outward. */
import type { StaticPod } from '../../cluster/layout.ts';
import type { Applied } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { recordSettings } from '../host/files.ts';
import { fenceApiServer, stopPods, unfenceApiServer, waitForPod, writeManifest } from '../kubeadm/static-pods.ts';
import { here, together, type NodeSession } from '../session.ts';

/** The pods to restart, each with its next manifest as `got`. With `got` alone, its settings are not recorded anew. */
export type NextPods = Map<StaticPod, Applied | Pick<Applied, 'got'>>;

/** Hands the API over to the other control planes, while etcd can still serve the requests that are under way. */
export async function stopServing(session: NodeSession, pods: NextPods): Promise<void> {
  await stopPods(
    session,
    [...pods.keys()].filter((pod) => pod !== 'etcd'),
  );
  if (pods.has('kube-apiserver') && session.controlPlanes.length > 1) await fenceApiServer(session);
  if (pods.has('etcd')) await stopPods(session, ['etcd']);
}

export async function placePods(session: NodeSession, pods: NextPods, ...names: StaticPod[]): Promise<void> {
  const writes = [...pods]
    .filter(([pod]) => names.includes(pod))
    .flatMap(([pod, applied]) => [
      writeManifest(pod, applied.got),
      'asked' in applied ? recordSettings(pod, applied) : sh``,
    ]);
  if (writes.length > 0) await here(session).change(`start ${names.join(' and ')}`, sh`${writes}`);
}

/** etcd's manifest is in place by now. Each of the others would crash, and back off, if it came before what it needs. */
export async function startServing(session: NodeSession, pods: NextPods): Promise<void> {
  if (pods.has('etcd')) await waitForPod(session, 'etcd');
  if (pods.has('kube-apiserver')) {
    await placePods(session, pods, 'kube-apiserver');
    await waitForPod(session, 'kube-apiserver');
  }
  if (session.host.roles.controlPlane) await unfenceApiServer(session);
  const controllers = (['kube-controller-manager', 'kube-scheduler'] as const).filter((pod) => pods.has(pod));
  await placePods(session, pods, ...controllers);
  await together(controllers.map((pod) => waitForPod(session, pod)));
}
