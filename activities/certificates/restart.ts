/** Restarts a control plane with the manifests that it has, so that it reads its certificates again. */
import type { JsonObject } from '../../cluster/json.ts';
import { KEELSON, manifestPath, type StaticPod } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { podView } from '../../cluster/static-pods.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { kubectl } from '../api/kubectl.ts';
import { observe } from '../host/observe.ts';
import { placePods, startServing, stopServing, type NextPods } from '../rollout/control-plane.ts';
import { here, notYet, remote, until, type NodeSession } from '../session.ts';

export const API_PODS: StaticPod[] = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** A stopped pod has no manifest, and a retry must bring back the one that it had, hand edits and all. */
const PARKED = `${KEELSON.state}/parked-manifests`;

async function park(session: NodeSession, pod: StaticPod): Promise<JsonObject> {
  const [live, parked] = [manifestPath(pod), `${PARKED}/${pod}.yaml`];
  const text = await here(session).change(
    `keep the manifest of ${pod}`,
    sh`install -d -m 700 ${PARKED}
if [[ -s ${live} ]]; then cp ${live} ${parked}; sync ${parked}; fi
cat ${parked} 2>/dev/null || true`,
  );
  const view = text === '' ? (await observe(session)).settings[pod]?.got : podView(pod, fromYaml(text));
  if (view === undefined) throw new NeedsPerson(`${session.host.name}: ${pod} has no manifest. Run \`keelson apply\`.`);
  return view;
}

export async function restartPods(
  session: NodeSession,
  names: StaticPod[],
  edit: (pod: StaticPod, view: JsonObject) => JsonObject = (_pod, view) => view,
): Promise<void> {
  const pods: NextPods = new Map();
  for (const pod of names) pods.set(pod, { got: edit(pod, await park(session, pod)) });
  await stopServing(session, pods);
  await placePods(session, pods, 'etcd');
  await startServing(session, pods);
  await here(session).change('tidy up', sh`rm -rf ${PARKED}`);
}

/** Asked at the moment before this host's API server stops, when its etcd member does not. */
export async function checkRelief(session: NodeSession): Promise<void> {
  const { cluster, host, controlPlanes } = session;
  const others = controlPlanes.filter(({ name }) => name !== host.name);
  const serves = (peer: Peer): Promise<boolean> =>
    remote(session, peer)
      .ask(kubectl(cluster, ['get', '--raw', '/readyz'], '5s'))
      .then(
        ({ code }) => code === 0,
        () => false,
      );
  if (!host.roles.controlPlane || others.length === 0 || !(await serves(host))) return;
  await until(session, `the cluster to be able to spare ${host.name}`, () =>
    Promise.any(others.map(async (peer) => (await serves(peer)) || notYet(peer.name))).catch(() =>
      notYet('No other API server is ready.'),
    ),
  );
}
