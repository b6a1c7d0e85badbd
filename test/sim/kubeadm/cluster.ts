/** What kubeadm reads from the API, and what it keeps there. */
import { randomBytes } from 'node:crypto';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { connectApi, type Api } from '../api/client.ts';
import { clusterServer, milliseconds, type Configuration } from './configuration.ts';
import { embedded, parseKubeconfig, type Credentials } from './kubeconfig.ts';
import { documentsIn, fail, minorOf, ROOT, yamlOf, type Run } from './run.ts';

export const CRI_SOCKET = 'kubeadm.alpha.kubernetes.io/cri-socket';
export const CONTROL_PLANE_ROLE = 'node-role.kubernetes.io/control-plane';
const JOINERS = 'system:bootstrappers:kubeadm:default-node-token';
const RBAC = 'rbac.authorization.k8s.io';

export function credentialsAt(run: Run, path: string): Credentials {
  return parseKubeconfig(run.host.disk, run.text(path) ?? '') ?? fail(`failed to load kubeconfig file ${path}`);
}

/** With kubeadm's patience for one call. `user` names a kubeconfig. */
export function withApi<T>(run: Run, user: string | Credentials, use: (api: Api) => T, seconds = 60): Promise<T> {
  const credentials = typeof user === 'string' ? credentialsAt(run, `${ROOT}/${user}.conf`) : user;
  return run.retry(seconds, () => use(connectApi(run.host, credentials)));
}

export function configMap(name: string, data: Record<string, string>, namespace = 'kube-system'): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

export function binding(name: string, role: string, subject: JsonObject): JsonObject {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: role };
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects: [subject] };
}

const group = (name: string): JsonObject => ({ apiGroup: RBAC, kind: 'Group', name });

export function storedDocuments(api: Api): JsonObject[] {
  const stored = (name: string, key: string): JsonObject[] =>
    documentsIn(String(at(api.get('ConfigMap', name, 'kube-system'), 'data', key)));
  return [...stored('kubeadm-config', 'ClusterConfiguration'), ...stored('kubelet-config', 'kubelet')];
}

export function empowerAdmins(api: Api): void {
  api.put(binding('kubeadm:cluster-admins', 'cluster-admin', group('kubeadm:cluster-admins')));
}

export function admitNodes(api: Api): void {
  const requests = 'system:certificates.k8s.io:certificatesigningrequests';
  api.put(binding('kubeadm:get-nodes', 'kubeadm:get-nodes', group(JOINERS)));
  api.put(binding('kubeadm:kubelet-bootstrap', 'system:node-bootstrapper', group(JOINERS)));
  api.put(binding('kubeadm:node-autoapprove-bootstrap', `${requests}:nodeclient`, group(JOINERS)));
  api.put(
    binding('kubeadm:node-autoapprove-certificate-rotation', `${requests}:selfnodeclient`, group('system:nodes')),
  );
}

export function createTokens(api: Api, { node }: Configuration): void {
  for (const { token, description, ttl = '24h' } of node.bootstrapTokens ?? [{}]) {
    const [id = '', secret = ''] = token?.split('.') ?? [3, 8].map((size) => randomBytes(size).toString('hex'));
    const fields = {
      ...{ 'token-id': id, 'token-secret': secret, 'auth-extra-groups': JOINERS, ...(description && { description }) },
      ...{ 'usage-bootstrap-authentication': 'true', 'usage-bootstrap-signing': 'true' },
      expiration: new Date(Date.now() + milliseconds(ttl)).toISOString().replace(/\.\d+/, ''),
    };
    api.put({
      ...{ apiVersion: 'v1', kind: 'Secret', type: 'bootstrap.kubernetes.io/token' },
      metadata: { name: `bootstrap-token-${id}`, namespace: 'kube-system' },
      data: Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, embedded(value)])),
    });
  }
}

export function publishClusterInfo(api: Api, configuration: Configuration, authorities: string): void {
  const cluster = { 'certificate-authority-data': embedded(authorities), server: clusterServer(configuration) };
  const kubeconfig = yamlOf({
    ...{ apiVersion: 'v1', kind: 'Config', clusters: [{ cluster, name: '' }] },
    ...{ contexts: null, 'current-context': '', users: null },
  });
  api.put(configMap('cluster-info', { kubeconfig }, 'kube-public'));
}

/** From 1.34 a node's socket is in a file of its own, and no longer on its Node. */
export function socketIsInFile(run: Run): boolean {
  return minorOf(run.version) >= 34;
}

export async function annotateSocket(run: Run, user: string, { node }: Configuration): Promise<void> {
  if (socketIsInFile(run)) return;
  const { name, criSocket } = node.nodeRegistration;
  const patch = { metadata: { annotations: { [CRI_SOCKET]: criSocket } } };
  await withApi(run, user, (api) => api.patch('Node', name, undefined, patch), 120);
}

export async function markControlPlane(run: Run, { node }: Configuration): Promise<void> {
  const { name, taints: own = [{ key: CONTROL_PLANE_ROLE, effect: 'NoSchedule' }] } = node.nodeRegistration;
  const labels = { [CONTROL_PLANE_ROLE]: '', 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
  const mark = (api: Api): void => {
    const found = (at(api.get('Node', name), 'spec', 'taints') ?? []) as JsonObject[];
    const others = found.filter(({ key }) => !String(key).startsWith('node.kubernetes.io/'));
    const taints = [...own, ...others.filter((one) => !own.some(({ key }) => key === one.key))];
    api.patch('Node', name, undefined, { metadata: { labels }, spec: { taints: taints.length > 0 ? taints : null } });
  };
  await withApi(run, 'admin', mark, 120);
}
