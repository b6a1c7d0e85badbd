/** kubeadm's documents in v1beta4, with their defaults. */
import ipaddr from 'ipaddr.js';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { NotSimulated } from '../program.ts';
import { documentsIn, fail, ROOT, type Run } from './run.ts';

const V1BETA4 = 'kubeadm.k8s.io/v1beta4';

type Argument = { name: string; value: string };
export type Volume = { name: string; hostPath: string; mountPath: string; readOnly?: boolean; pathType?: string };
export type Component = { extraArgs?: Argument[]; extraVolumes?: Volume[]; extraEnvs?: Argument[] };
type ApiEndpoint = { advertiseAddress: string; bindPort: number };

export type ClusterConfiguration = {
  clusterName: string;
  kubernetesVersion: string;
  controlPlaneEndpoint?: string;
  certificatesDir: string;
  certificateValidityPeriod: string;
  caCertificateValidityPeriod: string;
  imageRepository: string;
  networking: { dnsDomain: string; serviceSubnet: string; podSubnet?: string };
  dns: { disabled?: boolean };
  proxy: { disabled?: boolean };
  etcd: {
    local?: Component & { dataDir: string; imageRepository?: string; imageTag?: string };
    external?: { endpoints: string[]; caFile: string; certFile: string; keyFile: string };
  };
  apiServer: Component & { certSANs?: string[] };
  controllerManager: Component;
  scheduler: Component;
};

/** What InitConfiguration and JoinConfiguration say of the host. */
export type NodeConfiguration = {
  nodeRegistration: {
    name: string;
    criSocket: string;
    taints?: JsonObject[];
    ignorePreflightErrors?: string[];
    kubeletExtraArgs?: Argument[];
    imagePullPolicy: string;
  };
  localAPIEndpoint: ApiEndpoint;
  patches?: { directory: string };
  skipPhases?: string[];
  bootstrapTokens?: { token?: string; description?: string; ttl?: string }[];
  controlPlane?: { localAPIEndpoint?: Partial<ApiEndpoint> };
  discovery?: { file?: { kubeConfigPath: string }; bootstrapToken?: { apiServerEndpoint: string; token: string } };
};

export interface Configuration {
  cluster: ClusterConfiguration;
  node: NodeConfiguration;
  kubelet: JsonObject;
  proxy: JsonObject;
}

export function milliseconds(duration: string): number {
  const units: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000 };
  return [...duration.matchAll(/([\d.]+)([hms])/g)].reduce((sum, [, n, unit]) => sum + Number(n) * units[unit!]!, 0);
}

export function serviceAddress({ networking }: ClusterConfiguration, index: number): string {
  const bytes = ipaddr.parseCIDR(networking.serviceSubnet.split(',')[0]!)[0].toByteArray();
  return ipaddr.fromByteArray([...bytes.slice(0, -1), bytes.at(-1)! + index]).toString();
}

export function localServer({ node }: Configuration): string {
  return `https://${node.localAPIEndpoint.advertiseAddress}:${node.localAPIEndpoint.bindPort}`;
}

export function clusterServer(configuration: Configuration): string {
  const endpoint = configuration.cluster.controlPlaneEndpoint;
  if (!endpoint) return localServer(configuration);
  return `https://${endpoint}${/:\d+$/.test(endpoint) ? '' : `:${configuration.node.localAPIEndpoint.bindPort}`}`;
}

function clusterDefaults(run: Run, given: JsonObject): JsonObject {
  return {
    apiVersion: V1BETA4,
    kind: 'ClusterConfiguration',
    clusterName: 'kubernetes',
    kubernetesVersion: `v${run.version}`,
    certificatesDir: `${ROOT}/pki`,
    certificateValidityPeriod: '8760h0m0s',
    caCertificateValidityPeriod: '87600h0m0s',
    encryptionAlgorithm: 'RSA-2048',
    imageRepository: 'registry.k8s.io',
    networking: { dnsDomain: 'cluster.local', serviceSubnet: '10.96.0.0/12' },
    etcd: (given as Partial<ClusterConfiguration>).etcd?.external ? {} : { local: { dataDir: '/var/lib/etcd' } },
    ...{ dns: {}, proxy: {}, apiServer: {}, controllerManager: {}, scheduler: {} },
  };
}

function kubeletDefaults(cluster: ClusterConfiguration): JsonObject {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    authentication: {
      anonymous: { enabled: false },
      webhook: { cacheTTL: '0s', enabled: true },
      x509: { clientCAFile: `${cluster.certificatesDir}/ca.crt` },
    },
    authorization: { mode: 'Webhook' },
    cgroupDriver: 'systemd',
    clusterDNS: [serviceAddress(cluster, 10)],
    clusterDomain: cluster.networking.dnsDomain,
    containerRuntimeEndpoint: '',
    healthzBindAddress: '127.0.0.1',
    healthzPort: 10248,
    rotateCertificates: true,
    shutdownGracePeriod: '0s',
    staticPodPath: `${ROOT}/manifests`,
  };
}

export function configurationOf(run: Run, documents: JsonObject[]): Configuration {
  const old = documents.find(({ apiVersion }) => apiVersion === 'kubeadm.k8s.io/v1beta3');
  if (old) throw new NotSimulated("kubeadm's v1beta3");
  const of = (...kinds: string[]): JsonObject => documents.find(({ kind }) => kinds.includes(kind as string)) ?? {};
  const given = of('ClusterConfiguration');
  const cluster = merge(clusterDefaults(run, given), given) as ClusterConfiguration;
  const own = of('InitConfiguration', 'JoinConfiguration');
  const node = merge(
    {
      nodeRegistration: {
        name: run.host.name,
        criSocket: 'unix:///var/run/containerd/containerd.sock',
        imagePullPolicy: 'IfNotPresent',
      },
      localAPIEndpoint: { advertiseAddress: run.host.address, bindPort: 6443 },
    },
    own,
    (own as Partial<NodeConfiguration>).controlPlane ?? {},
  ) as NodeConfiguration;
  const proxy = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    bindAddress: '0.0.0.0',
    clientConnection: { kubeconfig: '/var/lib/kube-proxy/kubeconfig.conf' },
    clusterCIDR: cluster.networking.podSubnet ?? '',
    mode: '',
  };
  return {
    cluster,
    node,
    kubelet: merge(kubeletDefaults(cluster), of('KubeletConfiguration')),
    proxy: merge(proxy, of('KubeProxyConfiguration')),
  };
}

export function documentsAt(run: Run, path: string | undefined): JsonObject[] {
  if (path === undefined) throw new NotSimulated('kubeadm without --config');
  const text = path === '/dev/stdin' ? run.call.read(path) : run.text(path);
  const documents = documentsIn(text ?? fail(`unable to read config from "${path}": no such file or directory`));
  return documents.length > 0 ? documents : fail(`no configuration was found in "${path}"`);
}
