/** A copy of what a host ran before its turn in a rollout, and the way back to it. */
import { balancerConfig, balancerPod, kubelet, kubeVip, podFiles, runtime } from '../../cluster/components.ts';
import { staticPodsOf, versionOfTag } from '../../cluster/images.ts';
import { same } from '../../cluster/json.ts';
import { KEELSON, KUBERNETES, type StaticPod } from '../../cluster/layout.ts';
import { restorable, runtimeOf, runtimeVersionOn } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import type { Applied } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { comparePod, liveImage, podView } from '../../cluster/static-pods.ts';
import { filesBehind, restorePackages } from '../adoption/packages/roll-back.ts';
import { waitUntilReady } from '../api/nodes.ts';
import { checkQuorum } from '../etcd/members.ts';
import { rollBackEtcdService } from '../etcd/update.ts';
import { stopBalancer, waitForBalancer } from '../host/balancer.ts';
import { owe, putPrivate } from '../host/files.ts';
import { forgetJob } from '../host/jobs.ts';
import { restartKubelet } from '../host/kubelet.ts';
import { observe } from '../host/observe.ts';
import { goingBackEndsPods, resumeRuntime } from '../host/runtime.ts';
import { here, type NodeSession } from '../session.ts';
import { placePods, startServing, stopServing, type NextPods } from './control-plane.ts';
import { upgradeJob } from './upgrade-config.ts';

const PROGRAMS = ['kubelet', 'kubeadm', 'kubectl'];
const { checkpoint: FOLDER } = KEELSON;

interface Saved {
  kubernetes?: string;
  /** The version of the runtime, whichever it is. */
  containerd?: string;
  etcdImage?: string;
  pods: [StaticPod, Applied][];
}

/** `key` names the turn, so that a retry does not copy a host that is already half changed. */
export async function keepCheckpoint(session: NodeSession, key: string): Promise<void> {
  const seen = await observe(session);
  const podNames = staticPodsOf(session);
  const components = [runtime, kubelet, balancerConfig, balancerPod]
    .map((one) => one(session))
    .concat(
      podNames.map((pod) => podFiles(session, pod)),
      kubeVip(session, seen),
    );
  const managed = components.flatMap(({ name, files }) =>
    [...files.map(({ path }) => path), ...Object.keys(seen.files[name] ?? {})].flatMap((path) => [
      path,
      `${KEELSON.files}/${name}${path}`,
    ]),
  );
  const files = new Set([
    ...managed,
    ...[...PROGRAMS, ...restorable(session.host).programs].map((program) => `${KEELSON.programs}/${program}`),
    ...[
      KUBERNETES.kubeletConfig,
      session.host.settings.adopted?.kubeletConfig ?? KUBERNETES.kubeletConfig,
      KUBERNETES.kubeletFlags,
      KUBERNETES.kubeletKubeconfig,
      `${KEELSON.settings}/kubelet.json`,
    ],
  ]);
  const pods = podNames.map((pod): [StaticPod, Applied] => {
    const [manifest, { asked = {}, got = {} } = {}] = [seen.manifests[pod], seen.settings[pod]];
    return [pod, { asked, got: manifest ? podView(pod, manifest) : got, kept: comparePod(session, seen, pod).kept }];
  });
  const saved: Saved = {
    kubernetes: seen.programs.kubelet?.version,
    containerd: runtimeVersionOn(session.host, seen),
    etcdImage: liveImage(seen, 'etcd'),
    pods,
  };
  const paths = [...PROGRAMS, ...restorable(session.host).binaries].map((name) => `${session.cluster.binDir}/${name}`);
  const programs = await filesBehind(session, seen, paths);
  // Programs are replaced by renaming, so a link keeps the old one at no cost.
  await here(session).change(
    'keep a copy of its configuration',
    sh`[[ $(cat ${FOLDER}/key 2>/dev/null) == ${key} ]] && exit
rm -rf ${FOLDER}; mkdir -p ${FOLDER}/files; printf '%s\0' ${[...programs, ...files]} >${FOLDER}/paths
for path in ${programs}; do [[ ! -e $path ]] || cp -pl --parents "$path" ${FOLDER}/files 2>/dev/null || cp -p --parents "$path" ${FOLDER}/files; done
for path in ${[...files]}; do [[ ! -e $path ]] || cp -p --parents "$path" ${FOLDER}/files; done
${putPrivate(`${FOLDER}/saved.json`, JSON.stringify(saved))}
sync -f ${FOLDER}; ${putPrivate(`${FOLDER}/key`, key)}`,
  );
}

/** Puts the host back on its previous kubelet, runtime and control plane, and waits until it is well again. */
export async function rollBack(session: NodeSession): Promise<void> {
  await rollBackEtcdService(session);
  if (!isNode(session.host)) return;
  const host = here(session);
  const saved = JSON.parse(await host.read('read its checkpoint', sh`cat ${FOLDER}/saved.json`)) as Saved;
  const seen = await observe(session);
  const endsPods = await goingBackEndsPods(session, seen, `${FOLDER}/files`);
  const replacesPods =
    seen.programs.kubelet?.version !== saved.kubernetes ||
    runtimeVersionOn(session.host, seen) !== saved.containerd ||
    endsPods;
  // An etcd that has run well at a new version may have changed its data, and must not go back. That is decided once,
  // since from here on its restart is owed whether it was well or not.
  const ranWell =
    !seen.owed.includes('etcd') && versionOfTag(liveImage(seen, 'etcd')) !== versionOfTag(saved.etcdImage);
  const decision = `${FOLDER}/etcd-stays`;
  const decide = sh`[[ -e ${decision} ]] || { ${putPrivate(decision, String(ranWell))}; }; cat ${decision}`;
  const etcdStays = (await host.change('decide what to put back', decide)) === 'true';
  const pods: NextPods = new Map();
  for (const [pod, before] of saved.pods) {
    const live = podView(pod, seen.manifests[pod] ?? {});
    const applied = pod === 'etcd' && etcdStays ? (seen.settings.etcd ?? before) : before;
    const follows = pod === 'kube-apiserver' && pods.has('etcd');
    const untouched = same(live, applied.got) && same(seen.settings[pod]?.asked, applied.asked);
    if (replacesPods || follows || seen.owed.includes(pod) || !untouched) pods.set(pod, applied);
  }

  if (pods.has('etcd')) await checkQuorum(session, [host.name]);
  await stopServing(session, pods);
  if (replacesPods || seen.owed.includes('balancer')) await stopBalancer(session, seen);
  await restorePackages(session, seen);
  await host.change(
    'put its old files back',
    sh`${owe('kubelet', ...pods.keys(), ...(endsPods ? [runtimeOf(session.host).component] : []))}
systemctl stop kubelet
while IFS= read -r -d '' path; do
  copy=${FOLDER}/files$path
  if [[ ! -e $copy ]]; then rm -f "$path"; continue; fi
  cp -p "$copy" "\${path%/*}/.keelson-restored"; mv -fT "\${path%/*}/.keelson-restored" "$path"
done <${FOLDER}/paths
${forgetJob(upgradeJob(session.release.kubernetes))}`,
  );
  await resumeRuntime(session, seen, endsPods);
  await placePods(session, pods, 'etcd');
  await restartKubelet(session);
  await startServing(session, pods);
  await waitForBalancer(session);
  await waitUntilReady({ ...session, release: { ...session.release, kubernetes: saved.kubernetes ?? '' } }, false);
}
