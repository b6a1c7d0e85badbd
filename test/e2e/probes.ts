// Clients that run on the hosts throughout an operation, and count what they see.
import { create, get, WEB_POD, webService } from './cluster.ts';
import { lab, until } from './lab.ts';

export interface Tally {
  passed: number;
  /** Each with its time and cause. */
  failed: string[];
}

async function startLoop(nodes: number[], name: string, script: string): Promise<() => Promise<Tally>> {
  const loop = `${script}\nwhile sleep 0.4; do if said=$(probe 2>&1); then echo ok; else echo "$(date +%T) $(hostname)" $said; fi; done >>/root/${name}.log`;
  for (const node of nodes) {
    await lab.on(
      node,
      `cat >/root/${name}; rm -f /root/${name}.log; systemd-run --quiet --collect --unit ${name} bash /root/${name}`,
      { stdin: loop },
    );
  }
  return async () => {
    const logs = await Promise.all(nodes.map((node) => lab.on(node, `systemctl stop ${name}; cat /root/${name}.log`)));
    const lines = logs.join('').trim().split('\n');
    return {
      passed: lines.filter((line) => line === 'ok').length,
      failed: lines.filter((line) => !/^ok$| cordoned$/.test(line)),
    };
  };
}

/** Writes and reads a ConfigMap through each worker's balancer, with one retry. A worker does not count while cordoned. */
export async function probeApi(workers: number[], controlPlanes: number[]): Promise<() => Promise<Tally>> {
  const [through] = controlPlanes;
  const subjects = [{ kind: 'ServiceAccount', name: 'probe', namespace: 'default' }];
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' };
  await create(
    through,
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'probe' } },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: 'probe' },
      subjects,
      roleRef,
    },
    ...workers.map((node) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `probe-node${node}` } })),
  );
  const token = (await lab.on(through, 'kubectl create token probe --duration 2h')).trim();
  return startLoop(
    workers,
    'probe-api',
    `ask() { curl -fsSk -m 5 -H 'Authorization: Bearer ${token}' "$@"; }
     url=https://127.0.0.1:6443/api/v1/namespaces/default/configmaps/probe-$(hostname)
     put() { ask -o /dev/null -X PATCH -H 'Content-Type: application/merge-patch+json' -d '{"data":{"n":"'$1'"}}' $url; }
     has() { ask $url | grep -q "\\"$1\\""; }
     cordoned() {
       for server in ${controlPlanes.map(lab.address).join(' ')}; do
         ask https://$server:6443/api/v1/nodes/$(hostname) 2>/dev/null | grep -q '"unschedulable": true' && echo cordoned && return
       done
     }
     probe() { n=$(date +%s%N); { put $n || put $n; } && { has $n || has $n; } || { cordoned; false; }; }`,
  );
}

/** Two replicas on different nodes under a disruption budget, asked through their Service with no retry. */
export async function probeService(clients: number[], through: number): Promise<() => Promise<Tally>> {
  const selector = { matchLabels: { app: 'web' } };
  const topologySpreadConstraints = [
    { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway', labelSelector: selector },
  ];
  const template = { metadata: { labels: selector.matchLabels }, spec: { ...WEB_POD, topologySpreadConstraints } };
  await create(
    through,
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, spec: { replicas: 2, selector, template } },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'web' },
      spec: { minAvailable: 1, selector },
    },
    webService('web'),
  );
  await lab.on(through, 'kubectl rollout status deployment/web --timeout 120s');
  const probe = `curl -fsS -m 5 -o /dev/null http://${(await get(through, 'service web')).spec.clusterIP}`;
  for (const client of clients) await until('the Service', () => lab.on(client, `${probe} && echo up`));
  return startLoop(clients, 'probe-service', `probe() { ${probe}; }`);
}
