import { posix } from 'node:path';
import { stringify } from 'smol-toml';
import { command, unitFile } from '../render/unit.ts';
import { sh } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';
import { awaitCri, endListedPods } from './cri.ts';
import { extrasOf } from './extras.ts';
import { CRIO_BINARIES } from './programs.ts';
import type { RenderScope, Runtime } from './runtime.ts';
import { CNI_BIN_DIR, CNI_CONF_DIR, daemonSection, proxyFiles, searchPath, stopUnit, tomlFile } from './service.ts';
import type { CrioHandler, CrioSettings } from './settings.ts';

const SOCKET = '/var/run/crio/crio.sock';
const RUN_ROOT = '/run/containers/storage';
const AUTH_FILE = '/etc/crio/config.json';
/** Not policy.json, which is where people keep a policy of their own. */
const POLICY_FILE = '/etc/crio/keelson-policy.json';
const MOUNTS_FILE = '/etc/crio/mounts.conf';
const ROOT = "CRI-O's root folder";
const DRIVER = "CRI-O's storage driver";

function settingsOf(host: HostSpec): CrioSettings {
  const settings = host.settings.runtime?.crio;
  if (!settings) throw new Error(`${host.name} does not run CRI-O.`);
  return settings;
}

/** Inventories name the folder that CRI-O's own installer uses, which is read-only on some systems. */
function installedPath(path: string, binDir: string): string {
  const name = posix.basename(path);
  return path === `/usr/libexec/crio/${name}` && CRIO_BINARIES.includes(name) ? `${binDir}/${name}` : path;
}

function handlersOf({ cluster: { binDir }, host }: RenderScope): CrioHandler[] {
  const oci = (name: string): CrioHandler => ({ name, path: `${binDir}/${name}`, type: 'oci', root: `/run/${name}` });
  const extras = extrasOf(host).map(({ handler, binary, shim }) =>
    shim === undefined
      ? oci(handler)
      : { ...oci(handler), path: `${binDir}/${binary}`, type: 'vm', privilegedWithoutHostDevices: true },
  );
  const own = settingsOf(host).handlers.map((one) => ({ ...one, path: installedPath(one.path, binDir) }));
  return [oci('crun'), oci('runc'), ...extras, ...own];
}

function configFile(scope: RenderScope): HostFile {
  const { cluster, host, pauseImage } = scope;
  const settings = settingsOf(host);
  const monitor = {
    monitor_path: `${cluster.binDir}/conmon`,
    monitor_cgroup: host.settings.kubelet.slice ?? 'system.slice',
  };
  const runtimes = handlersOf(scope).map((handler) => [
    handler.name,
    {
      runtime_path: handler.path,
      runtime_type: handler.type,
      // Left out, it would be runc's for every one of them.
      runtime_root: handler.root ?? `/run/${handler.name}`,
      privileged_without_host_devices: handler.privilegedWithoutHostDevices,
      allowed_annotations: handler.allowedAnnotations,
      ...(handler.type === 'oci' && monitor),
    },
  ]);
  const crio = {
    root: settings.rootDir,
    runroot: RUN_ROOT,
    storage_driver: settings.storageDriver,
    api: { listen: SOCKET, stream_address: '127.0.0.1', stream_port: String(settings.streamPort) },
    runtime: {
      default_runtime: settings.defaultRuntime,
      cgroup_manager: 'systemd',
      log_level: settings.logLevel,
      selinux: settings.selinux,
      seccomp_profile: settings.seccompProfile,
      default_capabilities: settings.capabilities,
      default_mounts_file: settings.mounts.length > 0 ? MOUNTS_FILE : undefined,
      enable_criu_support: settings.criu,
      pinns_path: `${cluster.binDir}/pinns`,
      runtimes: Object.fromEntries(runtimes) as object,
    },
    image: {
      pause_image: settings.pauseImage ?? pauseImage,
      global_auth_file: AUTH_FILE,
      signature_policy: settings.signaturePolicy ?? POLICY_FILE,
      pull_progress_timeout: settings.pullProgressTimeout,
    },
    network: { network_dir: CNI_CONF_DIR, plugin_dirs: [CNI_BIN_DIR] },
    metrics: { enable_metrics: settings.metricsPort !== undefined, metrics_port: settings.metricsPort },
  };
  return tomlFile('/etc/crio/crio.conf', stringify({ crio }));
}

function registriesFile({ registries }: CrioSettings): HostFile {
  const searched = registries.filter(({ unqualified }) => unqualified).map(({ prefix }) => prefix);
  const registry = registries.map(({ prefix, location, insecure, blocked, mirrors }) => ({
    prefix,
    // A wildcard matches many hosts, and so stands for none.
    location: location.startsWith('*.') ? undefined : location,
    insecure,
    blocked,
    mirror: mirrors.length > 0 ? mirrors : undefined,
  }));
  return tomlFile(
    '/etc/containers/registries.conf.d/10-keelson.conf',
    stringify({
      // Kubernetes takes a name without a registry to be on Docker Hub, and so do most manifests.
      'unqualified-search-registries': searched.length > 0 ? searched : ['docker.io'],
      registry: registry.length > 0 ? registry : undefined,
    }),
  );
}

function jsonText(value: object): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

function authFile({ credentials }: CrioSettings): HostFile {
  const auths = credentials.map(({ registry, username, password }) => [
    registry,
    { auth: Buffer.from(`${username}:${password}`).toString('base64') },
  ]);
  const content = jsonText({ auths: Object.fromEntries(auths) as object });
  return { path: AUTH_FILE, mode: '0600', sensitive: true, content };
}

function files(scope: RenderScope): HostFile[] {
  const { cluster, host } = scope;
  const settings = settingsOf(host);
  const proxy = proxyFiles('/etc/crio/proxy.env', host);
  const mounts = settings.mounts.map((mount) => `${mount}\n`).join('');
  return [
    configFile(scope),
    registriesFile(settings),
    authFile(settings),
    { path: POLICY_FILE, mode: '0644', content: jsonText({ default: [{ type: 'insecureAcceptAnything' }] }) },
    ...(mounts === '' ? [] : [{ path: MOUNTS_FILE, mode: '0644', content: mounts }]),
    ...proxy,
    unitFile('crio.service', {
      Unit: {
        Description: 'CRI-O, the container runtime',
        Wants: 'network-online.target',
        After: 'network-online.target',
        StartLimitIntervalSec: 0,
      },
      Service: {
        Type: 'notify',
        ...searchPath(cluster.binDir),
        EnvironmentFile: proxy.map(({ path }) => path),
        ExecStart: command([`${cluster.binDir}/crio`]),
        // After a crash of the host it checks all of its storage before it answers.
        TimeoutStartSec: 900,
        ...daemonSection(host),
        OOMScoreAdjust: -999,
      },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}

export const crio: Runtime = {
  name: 'crio',
  title: 'CRI-O',
  scheme: 'cri-o',
  socket: SOCKET,
  units: ['crio'],
  component: 'crio',
  program: 'crio',
  // CRI-O takes images from registries alone, so skopeo is what loads an archive.
  tools: ['skopeo'],
  binaries: [...CRIO_BINARIES, 'skopeo'],
  restartEndsPods: false,
  files,
  fixed: (host) => {
    const { rootDir, storageDriver, defaultRuntime } = settingsOf(host);
    // It would look for the running containers among those of the new default, and lose them.
    return { [ROOT]: rootDir, [DRIVER]: storageDriver, "CRI-O's default runtime": defaultRuntime };
  },
  afterRestart: () => awaitCri(SOCKET, 'crio'),
  loadImage: ({ cluster, host }, archive, image) => {
    const { storageDriver, rootDir } = settingsOf(host);
    const store = `containers-storage:[${storageDriver}@${rootDir}+${RUN_ROOT}]`;
    return sh`${`${cluster.binDir}/skopeo`} --insecure-policy copy --quiet ${`docker-archive:${archive}`} ${store + image}`;
  },
  endPods: () => endListedPods(SOCKET, ['crio']),
  // Podman keeps its images in the same folder.
  clear: (_binDir, fixed) => sh`${stopUnit('crio')}
store=${`${String(fixed[ROOT])}/${String(fixed[DRIVER])}`}
if ! command -v podman >/dev/null && ! command -v buildah >/dev/null; then
  umount "$store" 2>/dev/null || true
  rm -rf --one-file-system "$store" "$store"-{containers,images,layers}
fi
rm -rf /var/lib/crio /var/log/crio`,
};
