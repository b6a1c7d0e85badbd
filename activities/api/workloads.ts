import type { DisruptionBudget, LivePod, Workloads } from '../../cluster/facts.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { sh } from '../../cluster/shell.ts';
import { remote, type Session } from '../session.ts';
import { kubectl, type Api } from './kubectl.ts';

interface BudgetObject {
  metadata: { namespace: string; name: string };
  spec: { selector?: JsonObject };
  status: { expectedPods: number; desiredHealthy: number; disruptionsAllowed: number };
}

export interface PodObject {
  metadata: {
    namespace: string;
    name: string;
    labels?: Record<string, string>;
    deletionTimestamp?: string;
    ownerReferences?: { kind: string }[];
  };
  spec: { nodeName?: string };
  status: { phase: string; podIP?: string; conditions?: { type: string; status: string }[] };
}

export function isReady({ status, metadata }: PodObject): boolean {
  return (
    !metadata.deletionTimestamp &&
    (status.conditions ?? []).some(({ type, status }) => type === 'Ready' && status === 'True')
  );
}

export async function listBudgets(api: Api): Promise<DisruptionBudget[]> {
  const budgets = await api.list<BudgetObject>('/apis/policy/v1/poddisruptionbudgets');
  return budgets.map(
    ({ metadata: { namespace, name }, spec, status: { expectedPods, desiredHealthy, disruptionsAllowed } }) => ({
      namespace,
      name,
      selector: spec.selector,
      expectedPods,
      desiredHealthy,
      disruptionsAllowed,
    }),
  );
}

export async function listPods(api: Api, path: string): Promise<LivePod[]> {
  return (await api.list<PodObject>(path)).map(({ metadata, spec, status }) => ({
    namespace: metadata.namespace,
    name: metadata.name,
    node: spec.nodeName ?? '',
    labels: metadata.labels ?? {},
    terminating: metadata.deletionTimestamp !== undefined,
    evictable:
      !['Succeeded', 'Failed'].includes(status.phase) &&
      !metadata.ownerReferences?.some(({ kind }) => kind === 'Node' || kind === 'DaemonSet'),
  }));
}

function parseDeprecatedApis(metrics: string): Workloads['deprecatedApis'] {
  return [...metrics.matchAll(/^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm)].flatMap(([, labels = '']) => {
    const label = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? '';
    const api = `${[label('group'), label('version')].filter(Boolean).join('/')} ${label('resource')}`;
    return /^\d+\.\d+$/.test(label('removed_release')) ? [{ api, removedIn: label('removed_release') }] : [];
  });
}

/** Each API server counts only the requests that it has served, so all are asked. */
export async function readWorkloads(session: Session, api: Api): Promise<Workloads> {
  const script = sh`${kubectl(session.cluster, ['get', '--raw', '/readyz'])} >/dev/null
${kubectl(session.cluster, ['get', '--raw', '/metrics'])} | { grep ^apiserver_requested_deprecated_apis || true; }`;
  const servers = await Promise.all(
    session.controlPlanes.map(async (peer) => ({
      name: peer.name,
      answer: await remote(session, peer)
        .ask(script)
        .catch(() => undefined),
    })),
  );
  const ready = servers.filter(({ answer }) => answer?.code === 0);
  const deprecated = ready.flatMap(({ answer }) => parseDeprecatedApis(answer?.stdout ?? ''));
  const budgets = await listBudgets(api);
  const strict = new Set(
    budgets.filter(({ disruptionsAllowed }) => disruptionsAllowed === 0).map(({ namespace }) => namespace),
  );
  const pods = await Promise.all([...strict].map((namespace) => listPods(api, `/api/v1/namespaces/${namespace}/pods`)));
  return {
    readyServers: ready.map(({ name }) => name),
    budgets,
    pods: pods.flat(),
    deprecatedApis: [...new Map(deprecated.map((one) => [one.api, one])).values()],
  };
}
