import type { AddonsSpec } from './addons/table.ts';
import type { HostLayout, Inheritance } from './adoption/record.ts';
import type { Supply } from './bundle/supply.ts';
import type { JsonObject } from './json.ts';
import type { Login } from './login.ts';
import type { InventoryRequest } from './request.ts';
import type { OsSettings, OwnPrograms } from './systems/settings.ts';
import type { RuntimeProgram, RuntimeSettings, RuntimeVersions } from './runtimes/settings.ts';

/** The cluster that an inventory asks for. It is plain JSON, and any text in it may hold a sealed secret. */
export interface Spec {
  cluster: ClusterSpec;
  /** In the inventory's order. */
  hosts: HostSpec[];
  addons?: AddonsSpec;
}

export interface ClusterSpec {
  /** Where the spec came from, and so where its sealed secrets are. */
  origin: InventoryRequest;
  name: string;
  dnsDomain: string;
  /** Without a `v`. One that the inventory does not give stays as it is on a live cluster. */
  versions: Partial<Release>;
  /** The inventory names only Kubernetes' minor, and any patch release of it that runs will do. */
  keepsPatchRelease?: boolean;
  /** A runtime's program is here only if some host uses it. */
  downloads: Record<Exclude<Program, RuntimeProgram>, DownloadSource> & Partial<Record<RuntimeProgram, DownloadSource>>;
  downloadOptions: DownloadOptions;
  images: Images;
  binDir: string;
  /** Where certificates are. `/etc/kubernetes/pki` always leads there. */
  certDir: string;
  api: ApiSettings;
  network: NetworkSettings;
  dns: DnsSettings;
  etcd: EtcdSettings;
  /** Fields of a KubeProxyConfiguration. Absent when the cluster runs no kube-proxy. */
  kubeProxy?: JsonObject;
  kubeadm: KubeadmSettings;
  encryption?: EncryptionSettings;
  certificates: CertificateSettings;
  rollout: RolloutSettings;
  hooks: Hook[];
  /** From the hosts' records, when Keelson did not build the cluster. */
  adopted?: Inheritance;
  /** For hosts that have Kubernetes from apt: a line of a sources.list, in which `{minor}` is filled in. */
  packageRepository?: { entry: string; keyUrl?: string };
  /** What an adopted cluster came with, and Keelson is now to manage. */
  takeOver?: string[];
}

export interface Release extends RuntimeVersions {
  kubernetes: string;
  containerd: string;
  runc: string;
  cniPlugins: string;
  etcd: string;
}

export type Program =
  'kubeadm' | 'kubelet' | 'kubectl' | 'containerd' | 'runc' | 'cniPlugins' | 'etcd' | RuntimeProgram;
export type Arch = 'amd64' | 'arm64';

export interface DownloadSource {
  /** Tried in order. `{version}` and `{arch}` are filled in, since one upgrade can pass through several releases. */
  urls: string[];
  /** The inventory's digests, as `sha256:…` or `sha512:…`, by architecture and version. */
  digests: Partial<Record<Arch, Record<string, string>>>;
  /** The inventory's digest for the version that it ends on, whatever the architecture. */
  digest?: string;
}

export interface DownloadOptions extends Supply {
  attempts: number;
  validateCertificates: boolean;
}

export interface Images {
  /** Holds kube-apiserver and its siblings. */
  kubernetesRepository: string;
  /** Repositories here are whole image names. Without a tag, the version table's is used. */
  pause: { repository: string; tag?: string };
  coredns: { repository: string; tag?: string };
  etcd: { repository: string; tag?: string };
  nginx: { repository: string; tag: string };
  haproxy: { repository: string; tag: string };
}

export interface ApiSettings {
  port: number;
  /** `host:port` of a balancer that outlives any control plane. Without it, a live control plane is named. */
  externalEndpoint?: string;
  /** A line for `/etc/hosts`, when the external endpoint's name is not in DNS. */
  externalHostsEntry?: { name: string; address: string };
  /** `host:port` for kubelets and kube-proxy, when it is neither the local balancer nor the external endpoint. */
  inClusterEndpoint?: string;
  localBalancer?: BalancerSettings;
  /** Names and addresses for the serving certificate, beyond the control planes' own and the endpoints'. */
  certificateNames: string[];
}

export interface BalancerSettings {
  kind: 'nginx' | 'haproxy';
  port: number;
  healthPort?: number;
  /** How long an idle connection is kept, as a Go duration. */
  idleTimeout: string;
  requests: { cpu: string; memory: string };
}

export interface NetworkSettings {
  /** `routed` and `macvlan` are files on hosts, `cni` leaves the network to the user, and the rest run as pods. */
  plugin: 'routed' | 'macvlan' | 'cni' | 'calico' | 'cilium' | 'flannel' | 'kube-router' | 'custom_cni';
  /** Whether Cilium runs beside it. */
  besideCilium?: boolean;
  /** One range per address family, the primary family first. */
  podSubnets: string[];
  serviceSubnets: string[];
  /** As `30000-32767`, the default. Every node keeps it free of outgoing connections. */
  nodePortRange?: string;
}

export interface DnsSettings {
  /** Whether Keelson runs CoreDNS. */
  deploy: boolean;
  /** CoreDNS's Service. */
  serviceAddress: string;
  /** That of a second CoreDNS beside the first. */
  secondaryAddress?: string;
  /** The user's own cluster DNS, in place of CoreDNS. */
  nameservers?: string[];
  /** Where NodeLocal DNSCache listens on every node. */
  cacheAddress?: string;
  minReplicas: number;
  /** The autoscaler sets the replicas, once there are any. */
  autoscaled?: boolean;
  /** With none, CoreDNS follows the node's resolv.conf. */
  upstreams: string[];
  forwardOptions: Record<string, string>;
  /** Zones that other servers answer for. */
  externalZones: { zones: string[]; nameservers: string[]; cacheSeconds: number; rewrite: string[] }[];
  /** In the format of `/etc/hosts`. */
  hosts?: string;
  tolerations: JsonObject[];
  nodeSelector: Record<string, string>;
  resources: JsonObject;
  /** In place of Keelson's, which keeps the replicas on different nodes. */
  affinity?: JsonObject;
  /** Of its disruption budget. By default, one. */
  maxUnavailable?: number | string;
  /** Domains that the cluster once had, whose names are still answered. */
  oldDomains?: string[];
  corefile?: CorefileSettings;
}

/** Changes to the main block of the Corefile. The texts are in its syntax. */
export interface CorefileSettings {
  plugins?: string;
  errors?: string;
  rewrites?: string;
  cache?: string;
  extraDomains?: string[];
  kubernetesOptions?: string[];
  reverseLookups?: boolean;
  endpointPodNames?: boolean;
  /** The zone in which Services' external addresses have names. */
  externalZone?: string;
}

export interface EtcdSettings {
  /** Static pods of kubeadm's on the control planes, or a systemd service on the hosts with the etcd role. */
  deployment: 'stacked' | 'host';
  dataDir: string;
  /** A second cluster on the same hosts, for events. Only as a service. */
  eventsCluster: boolean;
  /** More names and addresses for each member's certificate. */
  certificateNames?: string[];
  metricsService?: EtcdMetricsService;
}

/** A Service through which a monitoring system finds the members' metrics. */
export interface EtcdMetricsService {
  labels: Record<string, string>;
  port: number;
  members: { name: string; address: string }[];
}

export interface KubeadmSettings {
  /** Merged over the ClusterConfiguration that Keelson renders. */
  clusterConfig: JsonObject;
  /** Merged over the InitConfiguration. */
  initConfig: JsonObject;
  skipPhases: string[];
  ignorePreflightErrors: string[];
  patchDir: string;
  patchDirAccess: FileAccess;
}

export interface FileAccess {
  /** In octal, as `0644`. */
  mode: string;
  owner?: string;
  group?: string;
}

/** A file that Keelson keeps on a host. */
export interface HostFile extends FileAccess {
  path: string;
  content: string;
  /** Holds a secret, so it never shows in a diff. */
  sensitive?: boolean;
}

export interface EncryptionSettings {
  provider: 'secretbox' | 'aescbc' | 'aesgcm';
  resources: string[];
  /** The key as text. Without it, a cluster keeps the key it has, and a new one gets a random key. */
  key?: string;
}

export interface CertificateSettings {
  /** A systemd calendar expression, when certificates are to be renewed on a schedule. */
  renewalCalendar?: string;
  renewWithinDays: number;
  /** Whether Keelson approves kubelets' requests for serving certificates, after checking them. */
  approveKubeletServing: boolean;
}

/** A count, or a percentage such as `20%`. The last size repeats. */
export type BatchSizes = (number | string)[];

/** A wait for a person, or for a time. */
export type Pause = 'person' | { seconds: number };

export interface RolloutSettings {
  controlPlaneBatches: BatchSizes;
  workerBatches: BatchSizes;
  /** The patch releases to use on the way through several minors. */
  upgradePath: string[];
  /** Whether a failed worker stops the rollout. */
  errorsAreFatal: boolean;
  skipHealthChecks: boolean;
  /** Preflight findings that are only advice, such as little memory or an unknown system, become warnings. */
  ignoreAssertions: boolean;
  minimumMemoryMb: { controlPlane: number; worker: number };
  skipReview: boolean;
  drain: DrainSettings;
  /** Whether `remove` resets the hosts that leave. */
  resetRemoved: boolean;
  pauses: { beforeDrain?: Pause; beforeUpgrade?: Pause; beforeUncordon?: Pause };
  /** Updates the system's packages while a node is drained. */
  systemUpgrade?: { reboot: 'on-upgrade' | 'always' | 'never' };
  /** How long a restarted component or node may take to become healthy. */
  healthTimeoutSeconds: number;
  /** How many hosts one child workflow takes, if the inventory says. */
  sliceSize?: number;
}

export interface DrainSettings {
  /** Without it, nodes are only cordoned. */
  enabled: boolean;
  /** Negative for each pod's own. */
  gracePeriodSeconds: number;
  timeoutSeconds: number;
  retries: number;
  retryDelaySeconds: number;
  podSelector?: string;
  /** Also evicts pods that no controller would bring back. */
  force: boolean;
  deleteEmptyDirData: boolean;
  /** Once eviction has failed, deletes the pods whatever their budgets say. */
  fallback?: { gracePeriodSeconds: number; timeoutSeconds: number; retries: number; retryDelaySeconds: number };
}

export interface Hook {
  /** One of ansible-kubeadm's hook names. */
  event: string;
  /** On the worker. */
  path: string;
  kind: 'executable' | 'ansible';
  /** Of the file's content, so that an approval covers it. */
  sha256: string;
}

export interface HostSpec {
  /** The inventory's name for the host. */
  name: string;
  /** The name of its Node. */
  nodeName: string;
  /** A host with none of these is left out of the spec. */
  roles: { controlPlane: boolean; worker: boolean; etcd: boolean };
  /** Whether `--limit` selects it. */
  selected: boolean;
  login: Login;
  /** The node's addresses, one per family, the primary family first. */
  addresses: string[];
  /** Where other hosts reach it. */
  accessAddress: string;
  settings: HostSettings;
}

/** What most hosts of a cluster have in common. Nothing that identifies a host belongs here, if it can be helped. */
export interface HostSettings {
  labels: Record<string, string>;
  /** As `key=value:Effect` or `key:Effect`. */
  taints: string[];
  system: SystemSettings;
  own?: OwnPrograms;
  /** Environment for downloads and the runtime: `http_proxy`, `https_proxy`, `no_proxy`. */
  proxy: Record<string, string>;
  containerd: ContainerdSettings;
  /** Absent on a host that runs containerd and no extra runtime. */
  runtime?: RuntimeSettings;
  kubelet: KubeletSettings;
  /** On control planes. */
  controlPlane?: ControlPlaneSettings;
  /** On hosts that run etcd, in either way. */
  etcd?: EtcdMemberSettings;
  /** kubeadm patches for the static pods, by kubeadm's file names such as `kube-apiserver0+strategic.yaml`. */
  patches: HostFile[];
  /** From the hosts' records, on every host of a cluster that Keelson did not build. */
  adopted?: HostLayout;
}

export interface SystemSettings {
  disableSwap: boolean;
  /** Set as given, beyond Keelson's own. */
  sysctls: Record<string, string>;
  /** Raised if they are lower, over Keelson's own floors. */
  sysctlFloors: Record<string, number>;
  sysctlFile: string;
  /** Absent when the host's resolver is left alone. */
  resolver?: ResolverSettings;
  macvlan?: { parent: string; masquerade: boolean };
  os?: OsSettings;
}

export interface ResolverSettings {
  /** After cluster DNS, and before the host's own. */
  nameservers: string[];
  keepsOwnServers: boolean;
  /** For a host that has no others. */
  lastResort: string[];
  searchDomains: string[];
  /** Whether a Service can be named without the cluster's domain. */
  clusterSearch: boolean;
  ndots: number;
  timeoutSeconds: number;
  attempts: number;
  /** Whether systemd-resolved keeps listening on port 53. */
  stubListener: boolean;
}

export interface ContainerdSettings {
  rootDir: string;
  stateDir: string;
  oomScore: number;
  logLevel: string;
  snapshotter: string;
  metricsAddress?: string;
  maxLogLineSize: number;
  defaultRuntime: string;
  runtimes: { name: string; type: string; options: JsonObject }[];
  mirrors: RegistryMirror[];
  credentials: { registry: string; username?: string; password?: string; auth?: string }[];
  /** Keys for the CRI plugin's runtime section. */
  runtimeOptions: JsonObject;
  /** TOML that is merged over the rest. */
  extraToml?: string;
}

export interface RegistryMirror {
  prefix: string;
  server?: string;
  hosts: {
    url: string;
    capabilities: string[];
    skipVerify: boolean;
    overridePath: boolean;
    ca?: string[];
    client?: string[][];
    headers?: Record<string, string[]>;
  }[];
}

export interface KubeletSettings {
  /** Fields of a KubeletConfiguration, over Keelson's own. */
  config: JsonObject;
  /** Whole arguments, such as `--v=2`. */
  args: string[];
  /** Restricts who can reach the kubelet, through systemd, to these addresses and ranges. */
  allowedAddresses?: string[];
  /** It listens on the node's first address alone. A flag, since the address itself would set every host apart. */
  bindsNodeAddress?: boolean;
  /** The systemd slice that the kubelet and the runtime run in. By default, the system's. */
  slice?: string;
}

export interface ControlPlaneSettings {
  /** Where the API server listens. By default, everywhere. */
  bindAddress?: string;
  /** By default, the node's first address. */
  advertiseAddress?: string;
  apiServer: ComponentSettings;
  controllerManager: ComponentSettings;
  scheduler: ComponentSettings;
  kubeVip?: KubeVipSettings;
}

export interface KubeVipSettings {
  image: { repository: string; tag?: string };
  /** By kube-vip's own names. */
  environment: Record<string, string>;
  /** The prefix length of its address, or one per family. */
  prefix: string;
  metricsPort?: number;
}

/** Flags without their dashes. A list repeats the flag. */
export type Flags = Record<string, string | string[]>;

export interface ComponentSettings {
  flags: Flags;
  volumes: HostVolume[];
  /** Files that it reads as it starts, such as an audit policy. A volume must cover each. */
  files: HostFile[];
}

export interface HostVolume {
  name: string;
  hostPath: string;
  mountPath: string;
  readOnly: boolean;
  pathType?: string;
}

export interface EtcdMemberSettings {
  /** By default, the node's name. */
  memberName?: string;
  flags: Record<string, string>;
}
