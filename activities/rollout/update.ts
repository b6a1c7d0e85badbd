/** Brings one member to its spec, restarting only what reads something that changed. */
import { podFiles, tools } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { hostDrift, interrupts, type HostDrift } from '../../cluster/host-drift.ts';
import { merge, same } from '../../cluster/json.ts';
import { isNode } from '../../cluster/scope.ts';
import { withoutNulls } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { podView, wantedPod } from '../../cluster/static-pods.ts';
import { checkQuorum } from '../etcd/members.ts';
import { updateEtcdService } from '../etcd/update.ts';
import { placeBalancer, stopBalancer, updateBackends, waitForBalancer } from '../host/balancer.ts';
import { converge } from '../host/converge.ts';
import { owe, recordSettings } from '../host/files.ts';
import { placeKubeVip, waitForKubeVip } from '../host/kube-vip.ts';
import { configureKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { configureResolver } from '../host/resolver.ts';
import { configureRuntime } from '../host/runtime.ts';
import { configureSystem } from '../host/system.ts';
import { catchUpCertificate, reissueServingCertificate, waitUntilServed } from '../kubeadm/certificate.ts';
import { renderPods } from '../kubeadm/static-pods.ts';
import { here, type NodeSession } from '../session.ts';
import { placePods, startServing, stopServing, type NextPods } from './control-plane.ts';

/** The manifests that have to be written, with what people had added to the old ones. */
async function nextPods(session: NodeSession, seen: Observation, drift: HostDrift): Promise<NextPods> {
  const due = drift.pods.filter(({ restart }) => restart);
  if (due.length === 0) return new Map();
  const rendered = await renderPods(session, seen);
  const next: NextPods = new Map();
  const records = due.map(({ pod, kept }) => {
    const applied = { asked: wantedPod(session, pod), got: withoutNulls(merge(rendered.get(pod) ?? {}, kept)), kept };
    const needless =
      !drift.replacesPods &&
      !(pod === 'kube-apiserver' && next.has('etcd')) &&
      !drift.components.some(({ component }) => component.name === pod) &&
      same(applied.got, podView(pod, seen.manifests[pod] ?? {}));
    if (needless) return recordSettings(pod, applied);
    next.set(pod, applied);
    // A manifest is about to go, and with it the only trace of recent hand edits.
    const before = seen.settings[pod];
    return sh`${[...(before ? [recordSettings(pod, { ...before, got: withoutNulls(merge(before.got, kept)), kept })] : []), owe(pod)]}`;
  });
  await here(session).change('note the restarts that are due', sh`${records}`);
  return next;
}

export async function updateNode(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  const drift = hostDrift(session, seen);
  await configureSystem(session, seen);
  await configureResolver(session, seen);
  await converge(session, tools(session), seen);
  await updateEtcdService(session, seen);
  if (!isNode(session.host)) return;

  // The runbook has asked too, but perhaps before a pause of days.
  if (interrupts(drift)) await checkQuorum(session, [session.host.name]);
  const pods = await nextPods(session, seen, drift);
  for (const { pod } of drift.pods) await converge(session, podFiles(session, pod), seen);
  const reissue = drift.certificate.changes.length > 0;
  if (reissue) await reissueServingCertificate(session, seen, drift.certificate.kept);
  const newCertificate = reissue || (await catchUpCertificate(session, seen, drift.certificate.kept));

  const newBalancer = drift.replacesPods || drift.components.some(({ component }) => component.name === 'balancer');
  await stopServing(session, pods);
  if (newBalancer) await stopBalancer(session, seen);
  if (newBalancer) await updateBackends(session, seen);
  // Otherwise the old kubelet would start the new pods, and the new kubelet would start them again.
  if (drift.replacesPods)
    await here(session).change('stop the kubelet', sh`${[owe('kubelet'), sh`systemctl stop kubelet`]}`);
  await configureRuntime(session, seen);
  await placePods(session, pods, 'etcd');
  if (newBalancer) await placeBalancer(session);
  const newKubeVip = await placeKubeVip(session, seen);
  await configureKubelet(session, seen, drift.replacesPods);
  await startServing(session, pods);
  if (newBalancer) await waitForBalancer(session);
  if (newCertificate) await waitUntilServed(session);
  if (newKubeVip) await waitForKubeVip(session, seen);
}
