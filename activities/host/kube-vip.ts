import { listAt } from '../../cluster/addons/patch.ts';
import { kubeVip } from '../../cluster/components.ts';
import { boundAddress, hostPort } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { KUBE_VIP_MANIFEST, kubeVipRestartScript, kubeVipRunsScript } from '../../cluster/render/kube-vip.ts';
import { sh } from '../../cluster/shell.ts';
import { REVISION } from '../../cluster/static-pods.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { kubectl, reachApi } from '../api/kubectl.ts';
import { isReady, type PodObject } from '../api/workloads.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { stopwatch } from '../stopwatch.ts';
import { converge } from './converge.ts';
import { settle } from './files.ts';

/** Longer than the 30 seconds that an old pod has to stop. */
const PATIENCE_MS = 40_000;

function containerOf(pod: unknown): JsonObject {
  return listAt(pod as JsonObject, 'spec', 'containers')[0] ?? {};
}

function essence(pod: unknown): unknown[] {
  return [containerOf(pod).image, containerOf(pod).env];
}

async function readPods<T>(session: NodeSession, path: string): Promise<T> {
  const get = kubectl(session.cluster, ['get', '--raw', `/api/v1/namespaces/kube-system/pods${path}`]);
  return JSON.parse(await here(session).read("find kube-vip's pods", get)) as T;
}

/** A kubelet that has not yet heard from the API drops the order to end a pod, and only a restart makes up for that. */
async function waitUntilReplaced(session: NodeSession, isNew: () => Promise<boolean>): Promise<void> {
  const watch = stopwatch('kube-vip');
  let restarted = false;
  await until(session, `kube-vip on ${session.host.name}`, async () => {
    if (await isNew()) return;
    if (!restarted && watch.total() > PATIENCE_MS) {
      restarted = true;
      await here(session).change('restart the kubelet', sh`systemctl try-restart kubelet`);
    }
    notYet('Its new pod does not run.');
  });
}

/** Another host may hold the address, so that it answers says nothing about this host's pod. */
async function waitForPod(session: NodeSession, manifest: string): Promise<void> {
  const name = `kube-vip-${session.host.nodeName}`;
  const read = (): Promise<PodObject> => readPods(session, `/${name}`);
  await waitUntilReplaced(session, async () => same(essence(await read()), essence(fromYaml(manifest))));
  await until(session, `kube-vip on ${session.host.name}`, async () => {
    if (!isReady(await read())) notYet(`Its pod is not ready. See \`kubectl -n kube-system logs ${name}\`.`);
  });
}

async function waitForAddress(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const { address, cp_enable } = host.settings.controlPlane?.kubeVip?.environment ?? {};
  if (address === undefined || cp_enable !== 'true' || boundAddress(host) !== undefined) return;
  const probe = reachApi(hostPort(address, cluster.api.port));
  await until(session, `the API to answer at ${address}`, async () => {
    const { items } = await readPods<{ items: JsonObject[] }>(session, '?labelSelector=k8s-app=kube-vip');
    const others = items.flatMap((pod) => listAt(containerOf(pod), 'env'));
    // While the address is being changed, the lease may be with a control plane that has the old one.
    if (others.some(({ name, value }) => name === 'address' && value !== address)) return;
    await here(session).read('reach it', probe);
  });
}

/** Before the kubelet restarts, if it does, since it may miss a change in its first second. True if a wait is due. */
export function placeKubeVip(session: NodeSession, seen: Observation): Promise<boolean> {
  return converge(session, kubeVip(session, seen), seen);
}

/** Once this host's API server runs and `admin.conf` has its rights, since kube-vip needs both. */
export async function waitForKubeVip(session: NodeSession, seen: Observation): Promise<void> {
  const { name, files } = kubeVip(session, seen);
  for (const { content } of files) await waitForPod(session, content);
  await waitForAddress(session);
  await here(session).change('note the restart', settle(name));
}

/** A manifest that others wrote has no revision, so its process is ended, and the kubelet starts it again. */
async function restartInherited(session: NodeSession): Promise<void> {
  const host = here(session);
  const find = sh`for name in $(grep -lsx kube-vip /proc/[0-9]*/comm); do
  process=\${name%/comm}; if [[ -e $process/root${KUBERNETES.adminKubeconfig} ]]; then echo "\${process#/proc/}"; fi
done`;
  const running = async (): Promise<string[]> => (await host.read('find kube-vip', find)).split('\n').filter(Boolean);
  const old = await running();
  if (old.length === 0) return;
  await host.change('restart kube-vip', sh`kill ${old} || true`);
  await until(session, `kube-vip on ${host.name}`, async () => {
    if ((await running()).every((pid) => old.includes(pid))) notYet('The kubelet has not started it again.');
  });
}

/** After `admin.conf` has changed. It goes by what the host runs, whatever the inventory says. */
export async function restartKubeVip(session: NodeSession): Promise<void> {
  const host = here(session);
  // kube-vip's own manual gives the manifest another name than Kubespray does.
  const isInherited = sh`! grep -qs ${REVISION} ${KUBE_VIP_MANIFEST}`;
  if (session.cluster.adopted && (await host.ask(isInherited)).code === 0) return restartInherited(session);
  const revision = (await host.change('restart kube-vip', kubeVipRestartScript())).trim();
  if (revision === '') return;
  await waitUntilReplaced(session, async () => (await host.ask(kubeVipRunsScript(revision))).code === 0);
}
