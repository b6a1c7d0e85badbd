import { localEndpoint } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { asSet } from '../../cluster/host-drift.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { certificateNames } from '../../cluster/render/kubeadm.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { podView, wantedPod } from '../../cluster/static-pods.ts';
import { firstKubeletConfig, inheritedIn, kubeletWithLegacy } from '../adoption/legacy.ts';
import { waitForBalancer } from '../host/balancer.ts';
import { recordSettings, recordState } from '../host/files.ts';
import { placeKubeVip, waitForKubeVip } from '../host/kube-vip.ts';
import { configureKubelet, repoint, writeKubeletConfig } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { here, type NodeSession } from '../session.ts';
import { waitForPod } from './static-pods.ts';

/** A control plane joins with rotation on. That is undone before the first record, which would take it for a choice. */
async function recordFirstKubelet(session: NodeSession, seen: Observation): Promise<void> {
  if (firstKubeletConfig(session, seen).rotateCertificates === false && seen.kubeletConfig.rotateCertificates) {
    seen.kubeletConfig = { ...seen.kubeletConfig, rotateCertificates: false };
    seen.owed.push('kubelet');
    await here(session).change('configure the kubelet', writeKubeletConfig(session, seen.kubeletConfig));
  }
  seen.settings.kubelet = kubeletWithLegacy(session, seen);
  await here(session).change("record the kubelet's settings", recordSettings('kubelet', seen.settings.kubelet));
}

/** After kubeadm has succeeded: points the host at the right endpoints, records what it has, and calls it a member. */
export async function enrol(session: NodeSession, tidy: Script): Promise<void> {
  const { cluster, host } = session;
  const seen = await observe(session);
  const pods = staticPodsOf(session);
  const records = pods.map((pod) => {
    const got = podView(pod, seen.manifests[pod] ?? {});
    return recordSettings(pod, { asked: wantedPod(session, pod), got, kept: inheritedIn(seen, pod, got) });
  });
  if (seen.adoption?.legacy && seen.settings.kubelet === undefined) await recordFirstKubelet(session, seen);
  if (host.roles.controlPlane) {
    const got = asSet(seen.certificateNames);
    const names = { asked: asSet(certificateNames(session)), got, kept: inheritedIn(seen, 'certificate', got) };
    records.push(recordSettings('certificate', names));
    await repoint(session, KUBERNETES.adminKubeconfig, localEndpoint(cluster, host));
  }
  await waitForBalancer(session);
  for (const pod of pods) await waitForPod(session, pod);
  await configureKubelet(session, seen);
  if (await placeKubeVip(session, seen)) await waitForKubeVip(session, seen);
  await here(session).change('record the join', sh`${[...records, recordState(session, 'member'), tidy]}`);
}

/** For a host that is a member already: an earlier attempt may have ended between the record and the tidying. */
export async function tidyUp(session: NodeSession, tidy: Script): Promise<void> {
  await here(session).change('tidy up', tidy);
}
