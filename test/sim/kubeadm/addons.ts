/** kube-proxy and CoreDNS, with the fields that Keelson or a controller reads. */
import type { JsonObject } from '../../../cluster/json.ts';
import { corednsTag } from '../../../cluster/releases.ts';
import { binding, configMap } from './cluster.ts';
import { clusterServer, serviceAddress, type Configuration } from './configuration.ts';
import { yamlOf } from './run.ts';

const namespace = 'kube-system';

function account(name: string, boundAs: string, role: string): JsonObject[] {
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    binding(boundAs, role, { kind: 'ServiceAccount', name, namespace }),
  ];
}

function workload(kind: string, name: string, app: string, spec: JsonObject, pod: JsonObject): JsonObject {
  const labels = { 'k8s-app': app };
  const shared = { serviceAccountName: name, nodeSelector: { 'kubernetes.io/os': 'linux' } };
  const template = { metadata: { labels }, spec: { ...shared, volumes: [{ name, configMap: { name } }], ...pod } };
  return {
    ...{ apiVersion: 'apps/v1', kind, metadata: { name, namespace, labels } },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

export function kubeProxyObjects(configuration: Configuration): JsonObject[] {
  const { cluster, proxy } = configuration;
  const [name, secrets] = ['kube-proxy', '/var/run/secrets/kubernetes.io/serviceaccount'];
  const server = { 'certificate-authority': `${secrets}/ca.crt`, server: clusterServer(configuration) };
  const kubeconfig = yamlOf({
    ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'default' },
    clusters: [{ name: 'default', cluster: server }],
    contexts: [{ name: 'default', context: { cluster: 'default', namespace: 'default', user: 'default' } }],
    users: [{ name: 'default', user: { tokenFile: `${secrets}/token` } }],
  });
  const container = {
    ...{ name, image: `${cluster.imageRepository}/${name}:${cluster.kubernetesVersion}` },
    command: [`/usr/local/bin/${name}`, `--config=/var/lib/${name}/config.conf`, '--hostname-override=$(NODE_NAME)'],
    env: [{ name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
    volumeMounts: [{ name, mountPath: `/var/lib/${name}` }],
  };
  const pod = { containers: [container], hostNetwork: true, tolerations: [{ operator: 'Exists' }] };
  return [
    ...account(name, 'kubeadm:node-proxier', 'system:node-proxier'),
    configMap(name, { 'config.conf': yamlOf(proxy), 'kubeconfig.conf': kubeconfig }),
    workload('DaemonSet', name, name, { updateStrategy: { type: 'RollingUpdate' } }, pod),
  ];
}

export function corednsObjects({ cluster }: Configuration): JsonObject[] {
  const [name, labels] = ['coredns', { 'k8s-app': 'kube-dns' }];
  const plugins = [
    ...['errors', 'health', 'ready', `kubernetes ${cluster.networking.dnsDomain} in-addr.arpa ip6.arpa`],
    ...['forward . /etc/resolv.conf', 'cache 30', 'loop', 'reload'],
  ];
  const container = {
    ...{ name, image: `${cluster.imageRepository}/coredns/coredns:${corednsTag(cluster.kubernetesVersion)}` },
    ...{ args: ['-conf', '/etc/coredns/Corefile'], volumeMounts: [{ name, mountPath: '/etc/coredns' }] },
  };
  const tolerations = [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }];
  const ports = [{ name: 'dns', port: 53, protocol: 'UDP', targetPort: 53 }];
  return [
    configMap(name, { Corefile: `.:53 {\n${plugins.map((line) => `    ${line}\n`).join('')}}\n` }),
    ...account(name, 'system:coredns', 'system:coredns'),
    workload('Deployment', name, 'kube-dns', { replicas: 2 }, { containers: [container], tolerations }),
    {
      ...{ apiVersion: 'v1', kind: 'Service', metadata: { name: 'kube-dns', namespace, labels } },
      spec: { clusterIP: serviceAddress(cluster, 10), selector: labels, ports },
    },
  ];
}
