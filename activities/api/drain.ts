import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { describeBlockers } from '../../cluster/budgets.ts';
import { CORDONED_BY } from '../../cluster/node-metadata.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { isNode, type NamedScope } from '../../cluster/scope.ts';
import type { DrainSettings } from '../../cluster/spec.ts';
import { ownOperation } from '../own-step.ts';
import { tail } from '../remote.ts';
import { until, type Session } from '../session.ts';
import { stopwatch, type Stopwatch } from '../stopwatch.ts';
import { Api } from './kubectl.ts';
import { awaitsOwnNetwork, getNode } from './nodes.ts';
import { listBudgets, listPods } from './workloads.ts';

/**
 * `kubectl drain` cordons as it starts and outlives a lost connection. In short rounds, each awaited even when the
 * activity is cancelled, none is still running when the node is uncordoned.
 */
const ROUND_SECONDS = 6;

type Limits = Pick<DrainSettings, 'gracePeriodSeconds' | 'timeoutSeconds' | 'retries' | 'retryDelaySeconds'>;

/** As Ansible's retries add up. A timeout of zero is none. */
function patienceMs({ timeoutSeconds, retries, retryDelaySeconds }: Limits): number {
  return timeoutSeconds > 0 ? (timeoutSeconds * (retries + 1) + retryDelaySeconds * retries) * 1000 : Infinity;
}

/** A node that someone else had cordoned gets no mark, and so stays cordoned afterwards. */
async function cordon(api: Api, name: string): Promise<void> {
  const node = await getNode(api, name);
  if (node.cordoned) return;
  const annotations = { [CORDONED_BY]: ownOperation().workflowId || 'keelson' };
  await api.patchNode(name, {
    metadata: { resourceVersion: node.resourceVersion, annotations },
    spec: { unschedulable: true },
  });
}

async function drainUntil(
  session: Session<NamedScope>,
  api: Api,
  watch: Stopwatch,
  limits: Limits,
  options: string[],
): Promise<boolean> {
  const { force, deleteEmptyDirData, podSelector } = session.cluster.rollout.drain;
  const args = ['drain', session.host.nodeName, '--ignore-daemonsets', `--timeout=${ROUND_SECONDS}s`, ...options];
  args.push(`--force=${force}`, `--delete-emptydir-data=${deleteEmptyDirData}`, `--pod-selector=${podSelector ?? ''}`);
  do {
    session.signal.throwIfAborted();
    const { code, stderr } = await api.attempt(args);
    if (code === 0) return true;
    if (stderr.includes('cannot delete')) {
      throw new NeedsPerson(`Node ${session.host.nodeName} cannot be drained. ${tail(stderr, 4)}`);
    }
    await sleep(200);
  } while (watch.total() < patienceMs(limits));
  return false;
}

/** Without `evict` it only cordons. */
export async function drainNode(session: Session<NamedScope>, evict: boolean): Promise<void> {
  const { drain } = session.cluster.rollout;
  const { nodeName, name } = session.host;
  const api = new Api({ ...session, signal: new AbortController().signal }, name);
  await until(session, `node ${nodeName} to be cordoned`, () => cordon(api, nodeName));
  if (!evict) return;

  // From when the activity was first asked for, so that a crash does not start the clock again.
  const watch = stopwatch('drain', Context.current().info.scheduledTimestampMs);
  if (await drainUntil(session, api, watch, drain, [`--grace-period=${drain.gracePeriodSeconds}`])) return;
  const { fallback } = drain;
  const forcibly = ['--disable-eviction', `--grace-period=${fallback?.gracePeriodSeconds}`];
  if (fallback && (await drainUntil(session, api, stopwatch('forced drain'), fallback, forcibly))) return;

  const selector = `fieldSelector=spec.nodeName=${nodeName}&labelSelector=${encodeURIComponent(drain.podSelector ?? '')}`;
  const blockers = describeBlockers(await listPods(api, `/api/v1/pods?${selector}`), await listBudgets(api));
  if (blockers.length > 0)
    throw new NeedsPerson(`Node ${nodeName} could not be drained: ${blockers.slice(0, 10).join('; ')}.`);
}

/** Gives false if the node stays cordoned because it is not fit for pods. */
export async function uncordonNode(session: Session<NamedScope>): Promise<boolean> {
  const { cluster, host } = session;
  if (!isNode(host)) return true;
  const api = new Api(session);
  return until(session, `node ${host.nodeName} to be uncordoned`, async () => {
    const node = await getNode(api, host.nodeName);
    if (!(CORDONED_BY in node.annotations)) return true;
    if (!node.ready && !awaitsOwnNetwork(cluster.network.plugin, node)) return false;
    await api.patchNode(host.nodeName, {
      metadata: { annotations: { [CORDONED_BY]: null } },
      spec: { unschedulable: null },
    });
    return true;
  });
}
