/** Stops and starts a static pod as it stands, with whatever people have added to it, and whatever the inventory says. */
import { merge, type JsonObject } from '../../cluster/json.ts';
import { KEELSON, manifestPath, type StaticPod } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import { podView } from '../../cluster/static-pods.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { owe } from '../host/files.ts';
import { restartKubeVip } from '../host/kube-vip.ts';
import { observe } from '../host/observe.ts';
import { placePods, startServing, stopServing, type NextPods } from '../rollout/control-plane.ts';
import { here, type NodeSession } from '../session.ts';
import { stopPods, writeManifest } from './static-pods.ts';

function parkedPath(pod: StaticPod): string {
  return `${KEELSON.state}/${pod}.parked.yaml`;
}

async function keepManifest(session: NodeSession, pod: StaticPod): Promise<void> {
  const [live, parked] = [manifestPath(pod), parkedPath(pod)];
  await here(session).change(
    `keep the manifest of ${pod}`,
    sh`if [[ -e ${live} ]]; then cp ${live} ${parked}; sync ${parked}; fi`,
  );
}

async function readManifest(session: NodeSession, pod: StaticPod): Promise<JsonObject> {
  const host = here(session);
  const text = await host.read(
    `read the manifest of ${pod}`,
    sh`cat ${manifestPath(pod)} || cat ${parkedPath(pod)} || true`,
  );
  const view = text === '' ? (await observe(session)).settings[pod]?.got : podView(pod, fromYaml(text));
  if (view === undefined) throw new NeedsPerson(`${host.name}: ${pod} has no manifest. Run \`keelson apply\`.`);
  return view;
}

export async function park(session: NodeSession, pod: StaticPod): Promise<void> {
  await keepManifest(session, pod);
  await stopPods(session, [pod]);
}

/** Under a new revision, so a pod that still runs is replaced. `patch` is in keyed form. */
export async function launch(session: NodeSession, pod: StaticPod, patch: JsonObject = {}): Promise<void> {
  const view = await readManifest(session, pod);
  await here(session).change(
    `start ${pod}`,
    sh`${[owe(pod), writeManifest(pod, merge(view, patch)), sh`rm -f ${parkedPath(pod)}`]}`,
  );
}

/** In the order of a rollout, and it returns once the new pods are healthy. kube-vip, which holds keys too, follows. */
export async function restartPods(
  session: NodeSession,
  names: StaticPod[],
  edit: (view: JsonObject) => JsonObject = (view) => view,
): Promise<void> {
  const pods: NextPods = new Map();
  for (const pod of names) {
    await keepManifest(session, pod);
    pods.set(pod, { got: edit(await readManifest(session, pod)) });
  }
  await stopServing(session, pods);
  await placePods(session, pods, 'etcd');
  await startServing(session, pods);
  await restartKubeVip(session);
  await here(session).change('tidy up', sh`rm -f ${names.map(parkedPath)}`);
}
