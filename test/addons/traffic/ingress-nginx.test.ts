import { describe, expect, it } from 'vitest';
import { BUILT, site } from '../../inventory/site.ts';
import { HAS_UPSTREAM, rendered, type Made, type RenderSetting } from '../rendered.ts';
import { BEHIND_A_SERVICE } from './cases.ts';
import { containerOf, idsOf, podOf, running } from './parts.ts';

const CONTROLLER = 'DaemonSet/ingress-nginx-controller';
const LABELS = { 'app.kubernetes.io/name': 'ingress-nginx', 'app.kubernetes.io/part-of': 'ingress-nginx' };

const made = (vars: object = {}, setting?: RenderSetting): Promise<Made> =>
  rendered('ingress-nginx', { ingress_nginx_enabled: true, ...vars }, setting);
const read = (vars: object): ReturnType<typeof site> => site({ ...vars, ...BUILT, ingress_nginx_enabled: true });

describe.skipIf(!HAS_UPSTREAM)("the maker's manifest", () => {
  it('takes the shape that Kubespray gave it', async () => {
    const { objects, get, images } = await made({ ingress_publish_status_address: '' });
    expect(idsOf(objects).sort()).toEqual([
      ...['ClusterRole/ingress-nginx', 'ClusterRoleBinding/ingress-nginx'],
      ...['ConfigMap/ingress-nginx', 'ConfigMap/tcp-services', 'ConfigMap/udp-services', CONTROLLER],
      ...['IngressClass/nginx', 'Namespace/ingress-nginx', 'PriorityClass/k8s-cluster-critical'],
      ...['Role/ingress-nginx', 'RoleBinding/ingress-nginx', 'Service/ingress-nginx', 'ServiceAccount/ingress-nginx'],
    ]);
    expect(images).toEqual(['registry.k8s.io/ingress-nginx/controller:v1.15.1']);
    expect(get(CONTROLLER)).toHaveProperty('spec.selector', { matchLabels: LABELS });
    expect(get('Service/ingress-nginx').spec).toMatchObject({ type: 'LoadBalancer', selector: LABELS });
    expect(podOf(get(CONTROLLER))).not.toHaveProperty('volumes');
    expect(containerOf(get(CONTROLLER))).toMatchObject({
      name: 'ingress-nginx-controller',
      image: images[0],
      ports: [{ hostPort: 80 }, { hostPort: 443 }, { hostPort: 10254 }],
      args: [
        '/nginx-ingress-controller',
        '--controller-class=k8s.io/ingress-nginx',
        '--configmap=$(POD_NAMESPACE)/ingress-nginx',
        '--tcp-services-configmap=$(POD_NAMESPACE)/tcp-services',
        '--udp-services-configmap=$(POD_NAMESPACE)/udp-services',
        '--election-id=ingress-controller-leader-nginx',
        '--ingress-class=nginx',
        '--watch-ingress-without-class=true',
        '--publish-service=ingress-nginx/ingress-nginx',
      ],
    });
  });

  it('takes a class, ports, streams and settings', async () => {
    const { get, objects } = await made(BEHIND_A_SERVICE);
    expect(JSON.stringify(objects)).not.toContain('"namespace":"ingress-nginx"');
    expect(get('IngressClass/public').metadata).toMatchObject({
      annotations: { 'ingressclass.kubernetes.io/is-default-class': 'true' },
    });
    expect(get('Role/ingress-nginx').rules).toContainEqual(
      expect.objectContaining({ resourceNames: ['ingress-controller-leader-public'] }),
    );
    expect(get('ConfigMap/ingress-nginx').data).toEqual({
      'use-gzip': 'true',
      'map-hash-bucket-size': '128',
      'http-snippet': 'a on;\nb off;\n',
    });
    expect(get('ConfigMap/udp-services').data).toEqual({ 53: 'kube-system/coredns:53' });
    expect(get('Service/ingress-nginx')).toMatchObject({
      metadata: { annotations: { 'example.org/weight': '5' } },
      spec: {
        type: 'NodePort',
        ports: [
          { port: 80, targetPort: 80, nodePort: 30080 },
          { port: 443, nodePort: 30443 },
          { name: 'tcp-port-53', protocol: 'TCP' },
          { name: 'tcp-port-9000', port: 9000, targetPort: 9000 },
          { name: 'udp-port-53', protocol: 'UDP' },
        ],
      },
    });
    const { args, ports } = containerOf(get(CONTROLLER));
    expect((args as string[]).slice(-3)).toEqual([
      '--publish-service=edge/ingress-nginx',
      ...BEHIND_A_SERVICE.ingress_nginx_extra_args,
    ]);
    expect(ports).toMatchObject([
      { containerPort: 80, hostPort: 8080 },
      { containerPort: 443, hostPort: 4443 },
      { containerPort: 10254, hostPort: 10255 },
      ...[53, 9000, 53].map((hostPort) => ({ hostPort })),
      { name: 'webhook', containerPort: 8443 },
    ]);
    expect(podOf(get(CONTROLLER)).nodeSelector).toEqual({ edge: 'true' });
  });

  it("runs the webhook's Jobs where the controller may run, and behind no Service", async () => {
    const { get, images } = await made(BEHIND_A_SERVICE);
    expect(containerOf(get(CONTROLLER)).args).toContain('--validating-webhook=:8443');
    expect(get('Service/ingress-nginx-controller-admission')).toHaveProperty('spec.selector', LABELS);
    for (const job of ['create', 'patch'].map((name) => get(`Job/ingress-nginx-admission-${name}`))) {
      expect(job).toHaveProperty('spec.ttlSecondsAfterFinished', 60);
      expect(job).not.toHaveProperty(['spec', 'template', 'metadata', 'labels', 'app.kubernetes.io/part-of']);
      expect(podOf(job).tolerations).toEqual(BEHIND_A_SERVICE.ingress_nginx_tolerations);
      expect(containerOf(job).image).toBe('registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.9');
      expect(images).toContain(containerOf(job).image);
    }
  });

  it("listens by itself on the host's network", async () => {
    const { get, objects } = await made({ ingress_nginx_host_network: true, ingress_nginx_insecure_port: 8080 });
    expect(idsOf(objects)).not.toContain('Service/ingress-nginx');
    expect(podOf(get(CONTROLLER))).toMatchObject({ hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' });
    const { args, ports } = containerOf(get(CONTROLLER));
    expect((args as string[]).slice(-2)).toEqual(['--report-node-internal-ip-address', '--http-port=8080']);
    expect(ports).toContainEqual({ name: 'http', containerPort: 8080, protocol: 'TCP' });
  });

  it.each([
    [{ ingress_publish_status_address: '192.0.2.7,192.0.2.8' }, ['--publish-status-address=192.0.2.7,192.0.2.8']],
    [
      { ingress_publish_status_address: '192.0.2.7', ingress_nginx_host_network: true },
      ['--publish-status-address=192.0.2.7'],
    ],
    [{ ingress_nginx_publish_service: 'edge/balancer' }, ['--publish-service=edge/balancer']],
    [{ ingress_nginx_publish_service: '' }, []],
  ])('publishes by %j', async (vars, expected) => {
    const args = containerOf((await made(vars)).get(CONTROLLER)).args as string[];
    expect(args.filter((arg) => /^--(publish|report)/.test(arg))).toEqual(expected);
  });

  it("shares the OpenTelemetry module with the controller, beside the webhook's certificate", async () => {
    const { get } = await made({ ingress_nginx_opentelemetry_enabled: true, ingress_nginx_webhook_enabled: true });
    expect(podOf(get(CONTROLLER))).toMatchObject({
      initContainers: [{ image: 'registry.k8s.io/ingress-nginx/opentelemetry:v20230721-3e2062ee5' }],
      containers: [{ volumeMounts: [{ name: 'webhook-cert' }, { mountPath: '/modules_mount' }] }],
      volumes: [{ name: 'webhook-cert' }, { name: 'modules' }],
    });
  });

  it('stays at the version that Kubespray installed, with the images that went with it', async () => {
    const live = [running('DaemonSet', 'registry.k8s.io/ingress-nginx/controller:v1.13.3')];
    expect((await made({ ingress_nginx_webhook_enabled: true }, { live })).images).toEqual([
      'registry.k8s.io/ingress-nginx/controller:v1.13.3',
      'registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.3',
    ]);
  });

  it("leaves Kubespray's priority class to its other pods", async () => {
    const live = [
      {
        apiVersion: 'scheduling.k8s.io/v1',
        kind: 'PriorityClass',
        metadata: { name: 'k8s-cluster-critical' },
        description: 'Made by kubespray.',
      },
    ];
    const { objects, get } = await made({}, { live });
    expect(idsOf(objects)).not.toContain('PriorityClass/k8s-cluster-critical');
    expect(podOf(get(CONTROLLER)).priorityClassName).toBe('k8s-cluster-critical');
  });
});

it.each([
  [{ ingress_nginx_configmap_tcp_services: { 443: 'default/shop:443' } }, 'needs port 443'],
  [{ ingress_nginx_secure_port: 80 }, 'needs port 80'],
  [
    { ingress_nginx_secure_port: 8443, ingress_nginx_host_network: true, ingress_nginx_webhook_enabled: true },
    'needs port 8443',
  ],
  [{ ingress_nginx_configmap_tcp_services: { 9000: 'shop:80' } }, 'namespace/service:port'],
  [{ ingress_nginx_configmap_udp_services: { dns: 'default/dns:53' } }, 'ingress_nginx_configmap_udp_services["dns"]'],
  [{ ingress_nginx_configmap: { deep: { er: 1 } } }, 'it must be text'],
  [{ ingress_nginx_service_nodeport_http: 80 }, 'outside 30000-32767'],
  [{ ingress_nginx_service_nodeport_https: 30080, ingress_nginx_service_nodeport_http: 30080 }, 'are both 30080'],
  [{ ingress_nginx_tolerations: [{ key: 'a', efect: 'NoSchedule' }] }, 'efect'],
])('refuses %j', async (vars, words) => {
  const { errors } = await read(vars);
  expect(errors).toEqual([expect.stringContaining(words)]);
  expect(errors[0]).toMatch(/^group_vars\/all\/main.yml:\d+: /);
});

it.each([
  [
    { ingress_nginx_host_network: true, ingress_nginx_service_type: 'NodePort' },
    'ingress_nginx_service_type has no effect',
  ],
  [
    { ingress_nginx_service_type: 'ClusterIP', ingress_nginx_service_nodeport_http: 30080 },
    'nodeport_http has no effect',
  ],
])('warns of %j', async (vars, words) => {
  expect(await read(vars)).toMatchObject({ errors: [], warnings: [expect.stringContaining(words)] });
});

it.each([
  { ingress_nginx_secure_port: 8443, ingress_nginx_webhook_enabled: true },
  { ingress_nginx_service_nodeport_http: '', ingress_nginx_configmap: null, ingress_nginx_extra_args: [] },
  { ingress_nginx_service_nodeport_http: 8080, kube_apiserver_node_port_range: '8000-32767' },
  { ingress_nginx_host_network: true, ingress_nginx_service_type: 'LoadBalancer' },
])('accepts %j', async (vars) => {
  expect(await read(vars)).toMatchObject({ errors: [], warnings: [] });
});
