/** What a host runs pods with, beyond plain containerd, whose settings are `HostSettings.containerd`. */
export interface RuntimeSettings {
  /** With neither of these, the runtime is containerd. */
  crio?: CrioSettings;
  docker?: DockerSettings;
  extras: ExtraName[];
  kata?: KataSettings;
  /** The system has a shim of another release, which containerd would find on its PATH before its own. */
  hasRivalShim?: true;
}

export type RuntimeName = 'containerd' | 'crio' | 'docker';
export type ExtraName = 'crun' | 'gvisor' | 'youki' | 'kata';
export type RuntimeProgram = 'crio' | 'skopeo' | 'criDockerd' | 'crun' | 'runsc' | 'runscShim' | 'youki' | 'kata';

/** Each is absent unless the inventory names it or a host has it. */
export type RuntimeVersions = Partial<Record<'crio' | 'skopeo' | 'criDockerd' | ExtraName, string>>;

export interface CrioHandler {
  name: string;
  path: string;
  type: string;
  root?: string;
  privilegedWithoutHostDevices?: boolean;
  allowedAnnotations?: string[];
}

export interface CrioRegistry {
  prefix: string;
  location: string;
  insecure: boolean;
  blocked: boolean;
  /** Whether it is searched for an image whose name has no registry. */
  unqualified: boolean;
  mirrors: { location: string; insecure: boolean }[];
}

export interface CrioSettings {
  rootDir: string;
  storageDriver: string;
  logLevel: string;
  streamPort: number;
  metricsPort?: number;
  defaultRuntime: string;
  handlers: CrioHandler[];
  capabilities: string[];
  selinux: boolean;
  criu: boolean;
  seccompProfile?: string;
  signaturePolicy?: string;
  pauseImage?: string;
  pullProgressTimeout: string;
  /** As `host:container`. Every container gets a copy of each. */
  mounts: string[];
  registries: CrioRegistry[];
  credentials: { registry: string; username: string; password: string }[];
}

export type DockerRepositoryName = 'debian' | 'ubuntu' | 'fedora' | 'rh';

export interface DockerSettings {
  /** Of the packages. Without one, a host keeps what it has. */
  versions: { engine?: string; cli?: string; containerd?: string };
  /** In place of Docker's own. */
  repositories: Partial<Record<DockerRepositoryName, { url?: string; keyUrl?: string }>>;
  binDir: string;
  rootDir: string;
  iptables: boolean;
  insecureRegistries: string[];
  mirrors: string[];
  logArgs: string[];
  /** More of dockerd's arguments. */
  args: string[];
  dns?: { servers: string[]; searchDomains: string[]; options: string[] };
  mountFlags?: string;
  plugins: string[];
  /** cri-dockerd's. */
  logLevel: string;
}

export interface KataSettings {
  memoryMb?: number;
  debug: boolean;
  sandboxCgroupOnly: boolean;
  preallocateMemory: boolean;
  virtioFsCache: string;
}
