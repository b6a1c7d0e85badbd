import { etcdServersPatch, staleEtcdServers } from '../../cluster/etcd-servers.ts';
import { merge } from '../../cluster/json.ts';
import { recordSettings } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { launch, park } from '../kubeadm/parked-pods.ts';
import { fenceApiServer, unfenceApiServer, waitForPod } from '../kubeadm/static-pods.ts';
import { here, type NodeSession } from '../session.ts';

const POD = 'kube-apiserver';

/** Restarts an API server with the members that etcd has now. No other change in the inventory comes with it. */
export async function repointApiServer(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  if (staleEtcdServers(session, seen).length > 0 || seen.owed.includes(POD)) {
    const patch = etcdServersPatch(session);
    const { asked = {}, got = {}, kept = {} } = seen.settings[POD] ?? {};
    await park(session, POD);
    if (session.controlPlanes.length > 1) await fenceApiServer(session);
    const applied = { asked: merge(asked, patch), got: merge(got, patch), kept };
    await here(session).change("record etcd's members", recordSettings(POD, applied));
    await launch(session, POD, patch);
    await waitForPod(session, POD);
  }
  await unfenceApiServer(session);
}
