import { kubesprayOf } from '../../cluster/adoption/kubespray/remembered.ts';
import { ownProxyOf } from '../../cluster/adoption/packages/haproxy.ts';
import { balancerConfig, balancerPod } from '../../cluster/components.ts';
import { runsBalancer } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { balancerReloadScript } from '../../cluster/render/balancer.ts';
import { sh } from '../../cluster/shell.ts';
import { repointOwnProxy } from '../adoption/packages/haproxy.ts';
import { reachApi } from '../api/kubectl.ts';
import { here, until, type NodeSession } from '../session.ts';
import { converge } from './converge.ts';
import { owe, putPrivate, settle } from './files.ts';
import { observe } from './observe.ts';
import { stopStaticPods } from './stop-pods.ts';

/** Kubespray's manifest while its pod is stopped, since it may hold what the inventory does not. */
const PARKED = `${KEELSON.state}/balancer.parked.yaml`;

/** A reload, so that open connections stay. */
export async function updateBackends(session: NodeSession, seen: Observation): Promise<void> {
  const { localBalancer } = session.cluster.api;
  if (!(await converge(session, balancerConfig(session), seen))) return;
  await repointOwnProxy(session);
  const reload =
    localBalancer && !ownProxyOf(session.host) ? balancerReloadScript(localBalancer.kind, session.host) : sh``;
  await here(session).change('reload the balancer', sh`${[reload, settle('balancer-config')]}`);
}

/** Ends the old pod first, so that whatever answers afterwards is the new one. */
export async function stopBalancer(session: NodeSession, seen: Observation): Promise<void> {
  const { cluster, host } = session;
  if (!cluster.api.localBalancer || !runsBalancer(cluster, host)) return;
  const manifests = Object.values(kubesprayOf(host) ? (seen.files.balancer ?? {}) : {});
  const keep = manifests.flatMap(({ live }) => (live ? [putPrivate(PARKED, live.content)] : []));
  await here(session).change('note a restart', sh`${[owe('balancer'), ...keep]}`);
  await stopStaticPods(session, Object.keys(seen.files.balancer ?? {}), [cluster.api.localBalancer.port]);
}

export async function waitForBalancer(session: NodeSession): Promise<void> {
  const { cluster, host } = session;
  if (cluster.api.localBalancer && runsBalancer(cluster, host)) {
    const probe = reachApi(`127.0.0.1:${cluster.api.localBalancer.port}`);
    await until(session, `the balancer on ${host.name}`, () => here(session).read('reach the API through it', probe));
  }
  await here(session).change('note the restart', settle('balancer'));
}

/** Any change is made to the parked manifest, so that the old pod does not start in between. */
async function placeParked(session: NodeSession, parked: string): Promise<boolean> {
  const [component, seen] = [balancerPod(session), await observe(session)];
  const gone = component.files.flatMap(({ path }) => {
    const known = seen.files.balancer?.[path];
    return known && !known.live ? [{ path, known }] : [];
  });
  for (const { known } of gone) known.live = { content: parked, mode: '600', owner: 'root:0', group: 'root:0' };
  const owed = await converge(session, component, seen);
  const returns = gone.map(({ path }) => sh`[[ -e ${path} ]] || { ${putPrivate(path, parked)}; }`);
  await here(session).change('start the balancer', sh`${[...returns, sh`rm -f ${PARKED}`]}`);
  return owed;
}

export async function placeBalancer(session: NodeSession, seen?: Observation): Promise<boolean> {
  const read = sh`[[ ! -e ${PARKED} ]] || cat ${PARKED}`;
  const parked = kubesprayOf(session.host) && (await here(session).read("look for the balancer's manifest", read));
  if (parked) return placeParked(session, parked);
  return converge(session, balancerPod(session), seen);
}
