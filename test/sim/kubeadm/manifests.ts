/** The static pods of a control plane, as kubeadm writes them. */
import { posix } from 'node:path';
import type { JsonObject } from '../../../cluster/json.ts';
import type { Component, Configuration, Volume } from './configuration.ts';
import { patched } from './patches.ts';
import { MANIFESTS, minorOf, ROOT, yamlOf, type Run } from './run.ts';

export const CONTROL_PLANE = ['apiserver', 'controller-manager', 'scheduler'] as const;
export const ETCD_URL = 'kubeadm.kubernetes.io/etcd.advertise-client-urls';
export const API_ENDPOINT = 'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint';

const ETCD_TAGS: Record<number, string> = { 32: '3.5.16-0', 33: '3.5.21-0', 34: '3.6.5-0' };

type Flags = Record<string, string>;

interface Pod {
  name: string;
  image: string;
  flags: Flags;
  volumes: Volume[];
  probe: { host?: string; port: number; scheme: string; live: string; ready?: string };
  annotations?: Flags;
  component: Component;
}

function volume(name: string, path: string, readOnly = true): Volume {
  const pathType = path.endsWith('.conf') ? 'FileOrCreate' : 'DirectoryOrCreate';
  return { name, hostPath: path, mountPath: path, readOnly, pathType };
}

function write(run: Run, { node }: Configuration, pod: Pod): void {
  const { name, image, probe, annotations, component } = pod;
  const { extraArgs = [], extraVolumes = [], extraEnvs } = component;
  const own = Object.entries(pod.flags).filter(([flag]) => !extraArgs.some((extra) => extra.name === flag));
  const flags = [...own, ...extraArgs.map((extra) => [extra.name, extra.value])].map(([a, b]) => `--${a}=${b}`);
  const volumes = [...new Map([...pod.volumes, ...extraVolumes].map((one) => [one.name, one])).values()];
  volumes.sort((a, b) => (a.name < b.name ? -1 : 1));
  const namesPort = minorOf(run.version) >= 34;
  const check = (path: string, failureThreshold: number, periodSeconds: number): JsonObject => ({
    httpGet: {
      ...(probe.host && { host: probe.host }),
      path,
      port: namesPort ? 'probe-port' : probe.port,
      scheme: probe.scheme,
    },
    ...{ failureThreshold, periodSeconds, timeoutSeconds: 15 },
  });
  const container = {
    ...{ name, image, imagePullPolicy: 'IfNotPresent', command: [name, ...flags.sort()] },
    ...(extraEnvs && { env: extraEnvs }),
    ...(namesPort && { ports: [{ containerPort: probe.port, name: 'probe-port', protocol: 'TCP' }] }),
    livenessProbe: check(probe.live, 8, 10),
    ...(probe.ready && { readinessProbe: check(probe.ready, 3, 1) }),
    resources: { requests: { cpu: '100m' } },
    volumeMounts: volumes.map(({ name, mountPath, readOnly }) => ({ name, mountPath, ...(readOnly && { readOnly }) })),
  };
  const labels = { component: name, tier: 'control-plane' };
  const manifest = {
    ...{ apiVersion: 'v1', kind: 'Pod', status: {} },
    metadata: { name, namespace: 'kube-system', labels, ...(annotations && { annotations }) },
    spec: {
      ...{ containers: [container], hostNetwork: true, priority: 2000001000 },
      priorityClassName: 'system-node-critical',
      volumes: volumes.map(({ name, hostPath: path, pathType: type = '' }) => ({ name, hostPath: { path, type } })),
    },
  };
  run.write(`${MANIFESTS}/${name}.yaml`, yamlOf(patched(run, node.patches?.directory, name, manifest)));
}

function given({ extraArgs = [] }: Component, flag: string, usual: string): string {
  return extraArgs.findLast(({ name }) => name === flag)?.value ?? usual;
}

function apiServerFlags({ cluster, node }: Configuration): Flags {
  const { certificatesDir: pki, etcd, networking } = cluster;
  return {
    'advertise-address': node.localAPIEndpoint.advertiseAddress,
    'allow-privileged': 'true',
    'authorization-mode': 'Node,RBAC',
    'client-ca-file': `${pki}/ca.crt`,
    'enable-admission-plugins': 'NodeRestriction',
    'enable-bootstrap-token-auth': 'true',
    'etcd-cafile': etcd.external?.caFile ?? `${pki}/etcd/ca.crt`,
    'etcd-certfile': etcd.external?.certFile ?? `${pki}/apiserver-etcd-client.crt`,
    'etcd-keyfile': etcd.external?.keyFile ?? `${pki}/apiserver-etcd-client.key`,
    'etcd-servers':
      etcd.external?.endpoints.join(',') ?? given(etcd.local ?? {}, 'advertise-client-urls', 'https://127.0.0.1:2379'),
    'kubelet-client-certificate': `${pki}/apiserver-kubelet-client.crt`,
    'kubelet-client-key': `${pki}/apiserver-kubelet-client.key`,
    'proxy-client-cert-file': `${pki}/front-proxy-client.crt`,
    'proxy-client-key-file': `${pki}/front-proxy-client.key`,
    'requestheader-client-ca-file': `${pki}/front-proxy-ca.crt`,
    'secure-port': String(node.localAPIEndpoint.bindPort),
    'service-account-issuer': `https://kubernetes.default.svc.${networking.dnsDomain}`,
    'service-account-key-file': `${pki}/sa.pub`,
    'service-account-signing-key-file': `${pki}/sa.key`,
    'service-cluster-ip-range': networking.serviceSubnet,
    'tls-cert-file': `${pki}/apiserver.crt`,
    'tls-private-key-file': `${pki}/apiserver.key`,
  };
}

function controllerManagerFlags({ cluster }: Configuration): Flags {
  const { certificatesDir: pki, networking } = cluster;
  return {
    'client-ca-file': `${pki}/ca.crt`,
    'cluster-name': cluster.clusterName,
    'cluster-signing-cert-file': `${pki}/ca.crt`,
    'cluster-signing-key-file': `${pki}/ca.key`,
    controllers: '*,bootstrapsigner,tokencleaner',
    'requestheader-client-ca-file': `${pki}/front-proxy-ca.crt`,
    'root-ca-file': `${pki}/ca.crt`,
    'service-account-private-key-file': `${pki}/sa.key`,
    'use-service-account-credentials': 'true',
    ...(networking.podSubnet && {
      'allocate-node-cidrs': 'true',
      'cluster-cidr': networking.podSubnet,
      'service-cluster-ip-range': networking.serviceSubnet,
    }),
  };
}

function externalEtcdVolumes({ cluster: { etcd, certificatesDir } }: Configuration): Volume[] {
  const files = etcd.external ? [etcd.external.caFile, etcd.external.certFile, etcd.external.keyFile] : [];
  const folders = new Set(files.filter((file) => !file.startsWith(`${certificatesDir}/`)).map(posix.dirname));
  return [...folders].sort().map((folder, index) => volume(`etcd-certs-${index}`, folder));
}

export function writeControlPlanePod(run: Run, configuration: Configuration, part: string): void {
  const { cluster, node } = configuration;
  const { advertiseAddress: host, bindPort: port } = node.localAPIEndpoint;
  const name = `kube-${part}`;
  const image = `${cluster.imageRepository}/${name}:${cluster.kubernetesVersion}`;
  const certificates = [volume('ca-certs', '/etc/ssl/certs'), volume('k8s-certs', cluster.certificatesDir)];
  run.say(`[control-plane] Creating static Pod manifest for "${name}"`);
  if (part === 'apiserver') {
    return write(run, configuration, {
      ...{ name, image, component: cluster.apiServer, flags: apiServerFlags(configuration) },
      volumes: [...certificates, ...externalEtcdVolumes(configuration)],
      probe: { host, port, scheme: 'HTTPS', live: '/livez', ready: '/readyz' },
      annotations: { [API_ENDPOINT]: `${host}:${port}` },
    });
  }
  const schedules = part === 'scheduler';
  const [component, kubeconfig] = [schedules ? cluster.scheduler : cluster.controllerManager, `${ROOT}/${part}.conf`];
  const bound = given(component, 'bind-address', '127.0.0.1');
  write(run, configuration, {
    ...{ name, image, component },
    flags: {
      ...{ kubeconfig, 'authentication-kubeconfig': kubeconfig, 'authorization-kubeconfig': kubeconfig },
      ...{ 'bind-address': '127.0.0.1', 'leader-elect': 'true' },
      ...(!schedules && controllerManagerFlags(configuration)),
    },
    volumes: [volume('kubeconfig', kubeconfig), ...(schedules ? [] : certificates)],
    probe: {
      ...{ host: ['0.0.0.0', '::'].includes(bound) ? undefined : bound, scheme: 'HTTPS' },
      ...(schedules ? { port: 10259, live: '/livez', ready: '/readyz' } : { port: 10257, live: '/healthz' }),
    },
  });
}

function etcdImage(run: Run, { cluster }: Configuration): string {
  const { imageRepository = cluster.imageRepository, imageTag } = cluster.etcd.local ?? {};
  return `${imageRepository}/etcd:${imageTag ?? ETCD_TAGS[minorOf(run.version)]}`;
}

/** `members` are `name=URL`, for one that joins others. */
export function writeEtcdPod(run: Run, configuration: Configuration, members?: string[]): void {
  const { cluster, node } = configuration;
  const component = cluster.etcd.local;
  if (component === undefined) return;
  const [name, pki] = [node.nodeRegistration.name, `${cluster.certificatesDir}/etcd`];
  const url = (port: number): string => `https://${node.localAPIEndpoint.advertiseAddress}:${port}`;
  const metrics = given(component, 'listen-metrics-urls', 'http://127.0.0.1:2381');
  const { hostname: host, port, protocol } = new URL(metrics.split(',')[0]!);
  run.say('[etcd] Creating static Pod manifest for "etcd"');
  write(run, configuration, {
    ...{ name: 'etcd', image: etcdImage(run, configuration), component, annotations: { [ETCD_URL]: url(2379) } },
    flags: {
      ...{ name, 'data-dir': component.dataDir, 'snapshot-count': '10000', 'listen-metrics-urls': metrics },
      ...{ 'listen-client-urls': `https://127.0.0.1:2379,${url(2379)}`, 'advertise-client-urls': url(2379) },
      ...{ 'listen-peer-urls': url(2380), 'initial-advertise-peer-urls': url(2380) },
      ...{ 'cert-file': `${pki}/server.crt`, 'key-file': `${pki}/server.key`, 'trusted-ca-file': `${pki}/ca.crt` },
      ...{ 'peer-cert-file': `${pki}/peer.crt`, 'peer-key-file': `${pki}/peer.key` },
      ...{ 'peer-trusted-ca-file': `${pki}/ca.crt`, 'client-cert-auth': 'true', 'peer-client-cert-auth': 'true' },
      'initial-cluster': members?.join(',') ?? `${name}=${url(2380)}`,
      ...(members && { 'initial-cluster-state': 'existing' }),
    },
    volumes: [volume('etcd-certs', pki, false), volume('etcd-data', component.dataDir, false)],
    probe: { host, port: Number(port), scheme: protocol.slice(0, -1).toUpperCase(), live: '/livez', ready: '/readyz' },
  });
}
