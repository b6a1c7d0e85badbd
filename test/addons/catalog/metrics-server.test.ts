import { expect, test } from 'vitest';
import { rendered, type RenderSetting } from '../rendered.ts';
import { containerOf, podOf } from './pods.ts';

const upstream = `
{apiVersion: v1, kind: Service, metadata: {name: metrics-server, namespace: kube-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: kube-system}
spec:
  template:
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      containers:
        - name: metrics-server
          args: [--cert-dir=/tmp, --secure-port=1, --kubelet-preferred-address-types=Hostname]
          ports: [{name: https, containerPort: 1}]
`;

const metrics = (vars: object, setting: RenderSetting = {}) =>
  rendered('metrics-server', { metrics_server_enabled: true, ...vars }, { upstream, ...setting });

test("has Kubespray's defaults, and a digest for each file", async () => {
  const made = await metrics({});
  expect(containerOf(made.get('Deployment/metrics-server'))).toMatchObject({
    image: 'registry.k8s.io/metrics-server/metrics-server:v0.8.1',
    args: [
      '--cert-dir=/tmp',
      '--secure-port=10250',
      '--kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname',
      '--kubelet-insecure-tls',
      '--metric-resolution=15s',
    ],
    resources: { limits: { cpu: '100m', memory: '200Mi' } },
  });
  expect(made.get('Service/metrics-server').spec).toEqual({ selector: { 'k8s-app': 'metrics-server' } });
  expect(made.sources.filter(({ digest }) => digest)).toHaveLength(4);
});

test('takes its port, its placement and its image from the inventory', async () => {
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [] };
  const made = await metrics({
    metrics_server_host_network: true,
    metrics_server_container_port: 4443,
    metrics_server_kubelet_insecure_tls: false,
    kubelet_rotate_server_certificates: true,
    metrics_server_kubelet_preferred_address_types: '',
    metrics_server_nodeselector: { pool: 'system' },
    metrics_server_extra_tolerations: [{ key: 'pool', operator: 'Exists' }],
    metrics_server_extra_affinity: { nodeAffinity },
    metrics_server_image_repo: 'mirror.example.com/ms',
    metrics_server_digest_checksum: 'b'.repeat(64),
  });
  const deployment = made.get('Deployment/metrics-server');
  expect(deployment.spec).toMatchObject({ strategy: { rollingUpdate: { maxUnavailable: 1 } } });
  expect(podOf(deployment)).toMatchObject({
    hostNetwork: true,
    nodeSelector: { 'kubernetes.io/os': 'linux', pool: 'system' },
    tolerations: [{ key: 'node-role.kubernetes.io/control-plane' }, { key: 'pool' }],
    affinity: { nodeAffinity, podAntiAffinity: {} },
  });
  expect(containerOf(deployment)).toMatchObject({
    image: `mirror.example.com/ms:v0.8.1@sha256:${'b'.repeat(64)}`,
    args: ['--cert-dir=/tmp', '--secure-port=4443', '--metric-resolution=15s'],
    ports: [{ name: 'https', containerPort: 4443 }],
  });
  expect(made.warnings).toEqual([]);
});

test('keeps the selector that Kubespray gave it', async () => {
  const matchLabels = { 'app.kubernetes.io/name': 'metrics-server', version: '0.7.0' };
  const metadata = { name: 'metrics-server', namespace: 'kube-system' };
  const live = [{ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector: { matchLabels } } }];
  const made = await metrics({}, { live });
  expect(made.get('Deployment/metrics-server').spec).toMatchObject({ template: { metadata: { labels: matchLabels } } });
  expect(made.get('Deployment/metrics-server').spec).toHaveProperty('selector', { matchLabels });
  expect(made.get('Service/metrics-server').spec).toEqual({ selector: matchLabels });
});

test.each([
  [{ metrics_server_host_network: true }, /main.yml:\d+: .* the kubelet has port 10250/],
  [{ metrics_server_metric_resolution: '5s' }, /main.yml:\d+: .* does not start/],
  [{ metrics_server_kubelet_preferred_address_types: 'InternalIp' }, /one of InternalIP/],
  [{ metrics_server_extra_tolerations: [{ keys: 'a' }] }, /metrics_server_extra_tolerations\[0\]/],
])('refuses %j', async (vars, message) => {
  await expect(metrics(vars)).rejects.toThrow(message);
});

test('warns of kubelets that it will not trust, and of a Kubernetes that is too old for it', async () => {
  const vars = { metrics_server_kubelet_insecure_tls: false, metrics_server_version: '0.9.0' };
  const made = await metrics(vars, { kubernetes: '1.33.5' });
  expect(made.warnings).toEqual([expect.stringContaining('kubelet_rotate_server_certificates')]);
  expect(made.problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining('from 1.34') }]);
});

test('warns that there is no resizer', async () => {
  expect((await metrics({ addon_resizer_image_repo: 'mirror.example.com/resizer' })).warnings).toEqual([
    expect.stringMatching(/main.yml:\d+: addon_resizer_image_repo .* nothing runs that image/),
  ]);
});
