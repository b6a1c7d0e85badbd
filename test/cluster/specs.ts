import type { Machine } from '../../cluster/machine.ts';
import type { ClusterSpec, ComponentSettings, DownloadSource, HostSpec, Spec } from '../../cluster/spec.ts';

/** Maps are merged key by key, a list replaces the default, and `undefined` removes it. */
export type Overrides<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [K in keyof T]?: Overrides<T[K]> }
    : T;

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function overlay<T>(base: T, overrides: Overrides<T>): T {
  if (!isMap(base) || !isMap(overrides)) return overrides as T;
  const result: Record<string, unknown> = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    if (value === undefined) delete result[key];
    else result[key] = overlay<unknown>(result[key], value);
  }
  return result as T;
}

const source = (url: string): DownloadSource => ({ urls: [url], digests: {} });
const kubernetes = (program: string) => source(`https://dl.k8s.io/release/v{version}/bin/linux/{arch}/${program}`);
const github = (project: string, file: string) =>
  source(`https://github.com/${project}/releases/download/v{version}/${file}`);
const component = (): ComponentSettings => ({ flags: {}, volumes: [], files: [] });

export function aCluster(overrides: Overrides<ClusterSpec> = {}): ClusterSpec {
  return overlay<ClusterSpec>(
    {
      origin: { inventory: 'inventory/hosts.ini' },
      name: 'cluster.local',
      dnsDomain: 'cluster.local',
      versions: { kubernetes: '1.33.4', containerd: '1.7.24', runc: '1.1.15', cniPlugins: '1.1.1', etcd: '3.5.16' },
      downloads: {
        kubeadm: kubernetes('kubeadm'),
        kubelet: kubernetes('kubelet'),
        kubectl: kubernetes('kubectl'),
        containerd: github('containerd/containerd', 'containerd-{version}-linux-{arch}.tar.gz'),
        runc: github('opencontainers/runc', 'runc.{arch}'),
        cniPlugins: github('containernetworking/plugins', 'cni-plugins-linux-{arch}-v{version}.tgz'),
        etcd: github('etcd-io/etcd', 'etcd-v{version}-linux-{arch}.tar.gz'),
      },
      downloadOptions: { attempts: 4, validateCertificates: true },
      images: {
        kubernetesRepository: 'registry.k8s.io',
        pause: { repository: 'registry.k8s.io/pause' },
        coredns: { repository: 'registry.k8s.io/coredns/coredns' },
        etcd: { repository: 'quay.io/coreos/etcd' },
        nginx: { repository: 'docker.io/library/nginx', tag: '1.30.1-alpine' },
        haproxy: { repository: 'docker.io/library/haproxy', tag: '3.2.19-alpine' },
      },
      binDir: '/usr/local/bin',
      certDir: '/etc/kubernetes/pki',
      api: {
        port: 6443,
        localBalancer: {
          kind: 'nginx',
          port: 6443,
          healthPort: 8081,
          idleTimeout: '5m',
          requests: { cpu: '25m', memory: '32M' },
        },
        certificateNames: [],
      },
      network: { plugin: 'routed', podSubnets: ['10.233.64.0/18'], serviceSubnets: ['10.233.0.0/18'] },
      dns: {
        deploy: true,
        serviceAddress: '10.233.0.3',
        minReplicas: 2,
        upstreams: [],
        forwardOptions: {},
        externalZones: [],
        tolerations: [],
        nodeSelector: { 'kubernetes.io/os': 'linux' },
        resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '300Mi' } },
      },
      etcd: { deployment: 'stacked', dataDir: '/var/lib/etcd', eventsCluster: false },
      kubeProxy: { mode: 'iptables' },
      kubeadm: {
        clusterConfig: {},
        initConfig: {},
        skipPhases: [],
        ignorePreflightErrors: [],
        patchDir: '/etc/kubernetes/patches',
        patchDirAccess: { mode: '0750' },
      },
      certificates: { renewWithinDays: 30, approveKubeletServing: false },
      rollout: {
        controlPlaneBatches: [1],
        workerBatches: ['20%'],
        upgradePath: [],
        errorsAreFatal: true,
        skipHealthChecks: false,
        ignoreAssertions: false,
        minimumMemoryMb: { controlPlane: 1500, worker: 1024 },
        skipReview: false,
        resetRemoved: true,
        drain: {
          enabled: true,
          gracePeriodSeconds: 300,
          timeoutSeconds: 360,
          retries: 3,
          retryDelaySeconds: 10,
          force: true,
          deleteEmptyDirData: true,
        },
        pauses: {},
        healthTimeoutSeconds: 300,
      },
      hooks: [],
    },
    overrides,
  );
}

/** A worker, unless `roles` says otherwise. `node4` has the address 10.0.0.14. */
export function aHost(name = 'node1', overrides: Overrides<HostSpec> = {}): HostSpec {
  const number = 10 + Number(/\d+$/.exec(name)?.[0] ?? 0);
  const address = overrides.addresses?.[0] ?? `10.0.${number >> 8}.${number & 255}`;
  return overlay<HostSpec>(
    {
      name,
      nodeName: name,
      roles: { controlPlane: false, worker: true, etcd: false },
      selected: true,
      login: {
        address,
        port: 22,
        user: 'ops',
        identityFiles: ['/home/ops/.ssh/id_ed25519'],
        knownHostsFiles: ['/home/ops/.ssh/known_hosts'],
        newHostKeys: 'refuse',
        connectTimeoutSeconds: 10,
        jumps: [],
      },
      addresses: [address],
      accessAddress: address,
      settings: {
        labels: {},
        taints: [],
        system: { disableSwap: true, sysctls: {}, sysctlFloors: {}, sysctlFile: '/etc/sysctl.d/99-keelson.conf' },
        proxy: {},
        containerd: {
          rootDir: '/var/lib/containerd',
          stateDir: '/run/containerd',
          oomScore: 0,
          logLevel: 'info',
          snapshotter: 'overlayfs',
          maxLogLineSize: 16384,
          defaultRuntime: 'runc',
          runtimes: [{ name: 'runc', type: 'io.containerd.runc.v2', options: {} }],
          mirrors: [],
          credentials: [],
          runtimeOptions: {},
        },
        kubelet: { config: {}, args: [] },
        ...(overrides.roles?.controlPlane && {
          controlPlane: { apiServer: component(), controllerManager: component(), scheduler: component() },
        }),
        ...(overrides.roles?.etcd && { etcd: { flags: {} } }),
        patches: [],
      },
    },
    overrides,
  );
}

/** Hosts are `node1`, `node2` and so on. The control planes come first, and run etcd. */
export function aSpec({
  controlPlanes = 3,
  workers = 2,
  cluster = {},
}: { controlPlanes?: number; workers?: number; cluster?: Overrides<ClusterSpec> } = {}): Spec {
  return {
    cluster: aCluster(cluster),
    hosts: Array.from({ length: controlPlanes + workers }, (_, index) => {
      const controlPlane = index < controlPlanes;
      return aHost(`node${index + 1}`, { roles: { controlPlane, worker: !controlPlane, etcd: controlPlane } });
    }),
  };
}

/** The machine of `aHost('node1')`. */
export function aMachine(overrides: Overrides<Machine> = {}): Machine {
  return overlay<Machine>(
    {
      hostname: 'node1',
      architecture: 'x86_64',
      kernel: '6.12.48+deb13-amd64',
      os: { id: 'debian', like: [], version: '13', name: 'Debian GNU/Linux 13 (trixie)' },
      memoryMb: 4096,
      cpus: 2,
      addresses: [{ device: 'eth0', address: '10.0.0.11', prefix: 24 }],
      defaultRoutes: { ipv4: { device: 'eth0', address: '10.0.0.11', gateway: '10.0.0.1' } },
      resolvedStub: false,
      cgroupVersion: 2,
      systemdVersion: 257,
    },
    overrides,
  );
}
