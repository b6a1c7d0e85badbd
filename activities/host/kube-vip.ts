import { kubeVip } from '../../cluster/components.ts';
import { boundAddress, hostPort } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { kubeVipRestartScript, kubeVipRunsScript } from '../../cluster/render/kube-vip.ts';
import { at } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { fromYaml } from '../../cluster/yaml.ts';
import { kubectl } from '../api/kubectl.ts';
import { isReady, type PodObject } from '../api/workloads.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { converge } from './converge.ts';
import { settle } from './files.ts';

function essence(pod: unknown): unknown[] {
  return ['image', 'env'].map((key) => (at(pod as JsonObject, 'spec', 'containers') as JsonObject[])[0]?.[key]);
}

/** Another host may hold the address, so that it answers says nothing about this host's pod. */
async function waitForKubeVip(session: NodeSession, manifest: string): Promise<void> {
  const { cluster, host } = session;
  await until(session, `kube-vip on ${host.name}`, async () => {
    const get = kubectl(cluster, ['get', '--raw', `/api/v1/namespaces/kube-system/pods/kube-vip-${host.nodeName}`]);
    const pod = JSON.parse(await here(session).read('find its pod', get)) as PodObject;
    if (!same(essence(pod), essence(fromYaml(manifest)))) notYet('The old pod still runs.');
    if (!isReady(pod)) notYet(`Its pod is not ready. See \`kubectl -n kube-system logs kube-vip-${host.nodeName}\`.`);
  });
  await waitForAddress(session);
}

async function waitForAddress(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  const { address, cp_enable } = host.settings.controlPlane?.kubeVip?.environment ?? {};
  if (address === undefined || cp_enable !== 'true' || boundAddress(host) !== undefined) return;
  const url = `https://${hostPort(address, cluster.api.port)}/livez`;
  const probe = sh`curl --silent --show-error --insecure --noproxy '*' --max-time 5 --output /dev/null ${url}`;
  await until(session, `the API to answer at ${address}`, () => here(session).read('reach it', probe));
}

/** Once this host's API server runs and `admin.conf` has its rights, since kube-vip needs both. */
export async function configureKubeVip(session: NodeSession, seen: Observation): Promise<void> {
  const component = kubeVip(session, seen);
  if (!(await converge(session, component, seen))) return;
  for (const { content } of component.files) await waitForKubeVip(session, content);
  await here(session).change('note the restart', settle(component.name));
}

/** After `admin.conf` has changed. It goes by what the host runs, whatever the inventory says. */
export async function restartKubeVip(session: NodeSession): Promise<void> {
  const host = here(session);
  const revision = (await host.change('restart kube-vip', kubeVipRestartScript())).trim();
  if (revision === '') return;
  await until(session, `kube-vip on ${host.name}`, async () => {
    if ((await host.ask(kubeVipRunsScript(revision))).code !== 0) notYet('Its new pod does not run.');
  });
}
