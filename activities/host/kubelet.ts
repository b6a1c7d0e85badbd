import { kubeletEndpointOn } from '../../cluster/adoption/endpoints.ts';
import { kubelet } from '../../cluster/components.ts';
import { hostPort } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { compareKubeletConfig } from '../../cluster/host-drift.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { lagsBehind, revise } from '../../cluster/settings.ts';
import { withServer } from '../../cluster/shared-objects.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { tail } from '../remote.ts';
import { here, notYet, Unhealthy, until, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { owe, put, putPrivate, recordSettings, settle } from './files.ts';
import { observe } from './observe.ts';

/** A kubelet that has died this often since it was started is not going to recover. */
const HOPELESS_RESTARTS = 5;

export async function repoint(session: NodeSession, kubeconfig: string, endpoint: string): Promise<void> {
  const text = await here(session).read(`read ${kubeconfig}`, sh`cat ${kubeconfig}`);
  await here(session).change(`write ${kubeconfig}`, putPrivate(kubeconfig, withServer(text, endpoint)));
}

export async function restartKubelet(session: NodeSession): Promise<void> {
  // Others may have moved its health check.
  const live = session.cluster.adopted ? (await observe(session)).kubeletConfig : {};
  const { healthzBindAddress = '127.0.0.1', healthzPort = 10248 } = {
    ...live,
    ...session.host.settings.kubelet.config,
  };
  const address = ['0.0.0.0', '::'].includes(String(healthzBindAddress)) ? '127.0.0.1' : String(healthzBindAddress);
  const url = `http://${hostPort(address, Number(healthzPort))}/healthz`;
  const probe =
    healthzPort === 0
      ? sh`systemctl is-active --quiet kubelet`
      : sh`curl --fail --silent --noproxy '*' --max-time 5 --output /dev/null ${url}`;
  await restartUnit(session, 'kubelet.service');
  await until(session, `the kubelet on ${session.host.name}`, async () => {
    const { code, stdout, stderr } = await here(session).ask(sh`${probe} && exit
systemctl show --property=NRestarts --value kubelet; journalctl --unit kubelet --lines 6 --output cat --no-pager >&2; exit 1`);
    if (code === 0) return;
    if (Number(stdout) < HOPELESS_RESTARTS) notYet(tail(stderr));
    throw new Unhealthy(`${session.host.name}: the kubelet keeps exiting.\n${tail(stderr)}`);
  });
  await here(session).change('note the restart', settle('kubelet'));
}

/** A restart is then owed. */
export function writeKubeletConfig({ host }: NodeSession, config: JsonObject): Script {
  const path = host.settings.adopted?.kubeletConfig ?? KUBERNETES.kubeletConfig;
  return sh`${[owe('kubelet'), put({ path, content: toYaml(config), mode: '0600' })]}`;
}

/** Its program, unit, configuration and endpoint. It restarts if any of them changed, or if it is not running. */
export async function configureKubelet(session: NodeSession, seen: Observation, stopped = false): Promise<void> {
  const host = here(session);
  let owed = await converge(session, kubelet(session), seen);

  const { wanted, applied: before, changes } = compareKubeletConfig(session, seen);
  if (changes.length > 0 || seen.settings.kubelet === undefined) {
    // With no file to revise, what Keelson last wrote is the best that is known.
    const live = Object.keys(seen.kubeletConfig).length > 0 ? seen.kubeletConfig : (seen.settings.kubelet?.got ?? {});
    const applied = revise(wanted, before, live);
    const rewrite = changes.length > 0 ? [writeKubeletConfig(session, applied.got)] : [];
    await host.change('configure the kubelet', sh`${[...rewrite, recordSettings('kubelet', applied)]}`);
    owed ||= changes.length > 0;
  } else if (lagsBehind(wanted, before)) {
    const applied = { ...revise(wanted, before, seen.kubeletConfig), got: seen.kubeletConfig };
    await host.change("record the kubelet's settings", recordSettings('kubelet', applied));
  }

  const endpoint = kubeletEndpointOn(session, seen);
  if (seen.kubeletEndpoint !== endpoint) {
    await host.change('note a restart', owe('kubelet'));
    await repoint(session, KUBERNETES.kubeletKubeconfig, endpoint);
    owed = true;
  }
  if (owed || stopped || !seen.activeUnits.includes('kubelet')) await restartKubelet(session);
}
