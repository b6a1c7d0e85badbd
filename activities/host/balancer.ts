import { balancerConfig, balancerPod } from '../../cluster/components.ts';
import { runsBalancer } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { balancerReloadScript } from '../../cluster/render/balancer.ts';
import { sh } from '../../cluster/shell.ts';
import { here, until, type NodeSession } from '../session.ts';
import { converge } from './converge.ts';
import { owe, settle } from './files.ts';
import { stopStaticPods } from './stop-pods.ts';

/** A reload, so that open connections stay. */
export async function updateBackends(session: NodeSession, seen: Observation): Promise<void> {
  const { localBalancer } = session.cluster.api;
  if (!(await converge(session, balancerConfig(session), seen))) return;
  const reload = localBalancer ? balancerReloadScript(localBalancer.kind) : sh``;
  await here(session).change('reload the balancer', sh`${[reload, settle('balancer-config')]}`);
}

/** Ends the old pod first, so that whatever answers afterwards is the new one. */
export async function stopBalancer(session: NodeSession, seen: Observation): Promise<void> {
  const { cluster, host } = session;
  if (!cluster.api.localBalancer || !runsBalancer(cluster, host)) return;
  await here(session).change('note a restart', owe('balancer'));
  await stopStaticPods(session, Object.keys(seen.files.balancer ?? {}), [cluster.api.localBalancer.port]);
}

export async function waitForBalancer(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  if (cluster.api.localBalancer && runsBalancer(cluster, host)) {
    const url = `https://127.0.0.1:${cluster.api.localBalancer.port}/livez`;
    const probe = sh`curl --silent --show-error --insecure --noproxy '*' --max-time 5 --output /dev/null ${url}`;
    await until(session, `the balancer on ${host.name}`, () => here(session).read('reach the API through it', probe));
  }
  await here(session).change('note the restart', settle('balancer'));
}

export async function placeBalancer(session: NodeSession, seen?: Observation): Promise<boolean> {
  return converge(session, balancerPod(session), seen);
}
