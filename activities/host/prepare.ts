import { kubelet, podFiles, tools } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { makePatchFolder } from '../kubeadm/config.ts';
import { here, together, type NodeSession } from '../session.ts';
import { converge } from './converge.ts';
import { settle } from './files.ts';
import { stageImages } from './images.ts';
import { observe } from './observe.ts';
import { configureResolver } from './resolver.ts';
import { configureRuntime } from './runtime.ts';
import { configureSystem } from './system.ts';

/** It is enabled, and left for kubeadm to start. */
async function prepareKubelet(session: NodeSession, seen: Observation): Promise<void> {
  const { cluster } = session;
  await converge(session, kubelet(session), seen);
  const pods = staticPodsOf(session);
  for (const pod of pods) await converge(session, podFiles(session, pod), seen);
  const link = cluster.certDir === KUBERNETES.pki ? sh`` : sh`ln -sfnT ${cluster.certDir} ${KUBERNETES.pki}`;
  await here(session).change(
    'enable the kubelet',
    sh`mkdir -p ${KUBERNETES.manifests} ${cluster.certDir}
${makePatchFolder(session)}
${link}
systemctl enable --quiet kubelet.service
${settle('kubelet', ...pods)}`,
  );
}

/** Everything that a host needs before kubeadm runs on it. */
export async function prepareHost(session: NodeSession): Promise<void> {
  const seen = await observe(session);
  await configureSystem(session, seen);
  await configureResolver(session, seen);
  await converge(session, tools(session), seen);
  if (!isNode(session.host)) return;
  await configureRuntime(session, seen);
  await together([stageImages(session, [session.release]), prepareKubelet(session, seen)]);
}
