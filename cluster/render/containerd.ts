import semver from 'semver';
import { parse, stringify, TomlError } from 'smol-toml';
import { isObject, merge, type JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';
import { EXTRAS, extrasOf } from '../runtimes/extras.ts';
import { CNI_BIN_DIR, CNI_CONF_DIR, daemonSection, proxyFiles, searchPath, tomlFile } from '../runtimes/service.ts';
import type { ClusterSpec, ContainerdSettings, HostFile, HostSpec, RegistryMirror } from '../spec.ts';
import { command, unitFile } from './unit.ts';

const REGISTRIES_DIR = '/etc/containerd/certs.d';
const PROXY_FILE = '/etc/containerd/proxy.env';
const RUNC = 'io.containerd.runc.v2';

// containerd 2 split the CRI plugin in three, and ignores a key that is in the wrong part.
const CRI = 'io.containerd.grpc.v1.cri';
const CRI_RUNTIME = 'io.containerd.cri.v1.runtime';
const CRI_IMAGES = 'io.containerd.cri.v1.images';
const SERVER_KEYS = [
  'disable_tcp_service',
  'enable_tls_streaming',
  'stream_idle_timeout',
  'stream_server_address',
  'stream_server_port',
  'x509_key_pair_streaming',
];
/** In version 2 these two are beside the snapshotter. */
const SNAPSHOT_KEYS = ['disable_snapshot_annotations', 'discard_unpacked_layers'];
const IMAGE_KEYS = [
  ...SNAPSHOT_KEYS,
  'concurrent_layer_fetch_buffer',
  'image_decryption',
  'image_pull_progress_timeout',
  'image_pull_with_sync_fs',
  'max_concurrent_downloads',
  'stats_collect_period',
  'use_local_image_pull',
];

function keep(table: JsonObject, wanted: (key: string) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(table).filter(([key]) => wanted(key)));
}

/** Inventories write `SystemdCgroup: "true"`, and containerd wants a boolean. */
function withBooleans(options: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(options).map(([key, value]) => [
      key,
      typeof value === 'string' && /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value,
    ]),
  );
}

function runtimes(cluster: ClusterSpec, host: HostSpec): JsonObject {
  const settings = host.settings.containerd;
  const extras = extrasOf(host);
  const usual = [
    { name: 'runc', type: RUNC, options: {} },
    ...extras.map(({ handler, shim = RUNC }) => ({ name: handler, type: shim, options: {} })),
  ];
  const tables = [...usual, ...settings.runtimes].map(({ name, type, options }) => {
    const binary = extras.find(({ handler, shim }) => handler === name && !shim)?.binary ?? 'runc';
    const runcOptions = { BinaryName: `${cluster.binDir}/${binary}`, SystemdCgroup: true };
    const table = { runtime_type: type, options: merge(type === RUNC ? runcOptions : {}, withBooleans(options)) };
    // A virtual machine cannot be given all of the host's devices.
    const isKata = extras.includes(EXTRAS.kata) && name === EXTRAS.kata.handler;
    return [name, { ...table, ...(isKata && { privileged_without_host_devices: true }) }];
  });
  return { default_runtime_name: settings.defaultRuntime, runtimes: Object.fromEntries(tables) };
}

function registry({ credentials }: ContainerdSettings): JsonObject {
  const configs = credentials.map(({ registry, ...auth }) => [registry, { auth }]);
  return { config_path: REGISTRIES_DIR, ...(configs.length > 0 && { configs: Object.fromEntries(configs) }) };
}

function pluginsOfVersion2(cluster: ClusterSpec, host: HostSpec, pauseImage: string): JsonObject {
  const settings = host.settings.containerd;
  const options = withBooleans(settings.runtimeOptions);
  return {
    [CRI]: merge(
      {
        sandbox_image: pauseImage,
        max_container_log_line_size: settings.maxLogLineSize,
        cni: { bin_dir: CNI_BIN_DIR, conf_dir: CNI_CONF_DIR },
        containerd: {
          snapshotter: settings.snapshotter,
          ...keep(options, (key) => SNAPSHOT_KEYS.includes(key)),
          ...runtimes(cluster, host),
        },
        registry: registry(settings),
      },
      keep(options, (key) => !SNAPSHOT_KEYS.includes(key)),
    ),
  };
}

function pluginsOfVersion3(cluster: ClusterSpec, host: HostSpec, pauseImage: string, version: string): JsonObject {
  const settings = host.settings.containerd;
  const options = withBooleans(settings.runtimeOptions);
  const server = keep(options, (key) => SERVER_KEYS.includes(key));
  const binaries: JsonObject = semver.lt(version, '2.1.0') ? { bin_dir: CNI_BIN_DIR } : { bin_dirs: [CNI_BIN_DIR] };
  return {
    [CRI_RUNTIME]: merge(
      {
        max_container_log_line_size: settings.maxLogLineSize,
        cni: { ...binaries, conf_dir: CNI_CONF_DIR },
        containerd: runtimes(cluster, host),
      },
      keep(options, (key) => !SERVER_KEYS.includes(key) && !IMAGE_KEYS.includes(key)),
    ),
    [CRI_IMAGES]: {
      snapshotter: settings.snapshotter,
      pinned_images: { sandbox: pauseImage },
      registry: registry(settings),
      ...keep(options, (key) => IMAGE_KEYS.includes(key)),
    },
    ...(Object.keys(server).length > 0 && { [CRI]: server }),
  };
}

/** Integers become bigints, so that `1.0` stays a float: containerd does not take one for the other. */
function readToml(text: string): JsonObject {
  return parse(text, { integersAsBigInt: true }) as JsonObject;
}

function refuseExtra(host: HostSpec, fault: string, remedy: string): Refused {
  return new Refused([{ severity: 'error', host: host.name, message: `containerd_extra_args ${fault}.`, remedy }]);
}

function extraConfig(host: HostSpec, containerdVersion: string, format: 2 | 3): JsonObject {
  let extra: JsonObject;
  try {
    extra = readToml(host.settings.containerd.extraToml ?? '');
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's message quotes the text, which may hold a password.
    throw refuseExtra(host, `is not valid TOML at its line ${error.line}, column ${error.column}`, 'Correct it.');
  }
  const plugins = isObject(extra.plugins) ? extra.plugins : {};
  const unread =
    format === 2
      ? [CRI_RUNTIME, CRI_IMAGES].filter((name) => name in plugins).map((name) => `plugins."${name}"`)
      : Object.keys(plugins[CRI] ?? {})
          .filter((key) => !SERVER_KEYS.includes(key))
          .map((key) => `plugins."${CRI}".${key}`);
  if ('version' in extra && Number(extra.version) !== format) unread.push('another version');
  if (unread.length > 0) {
    throw refuseExtra(
      host,
      `sets ${unread.join(', ')}, which would have no effect on containerd ${containerdVersion}`,
      `Write it for version ${format} of containerd's configuration.`,
    );
  }
  return extra;
}

function configFile(cluster: ClusterSpec, host: HostSpec, version: string, pauseImage: string): HostFile {
  const settings = host.settings.containerd;
  const format = semver.major(version) < 2 ? 2 : 3;
  const ours = stringify({
    version: format,
    root: settings.rootDir,
    state: settings.stateDir,
    oom_score: settings.oomScore,
    debug: { level: settings.logLevel },
    ...(settings.metricsAddress && { metrics: { address: settings.metricsAddress } }),
    plugins:
      format === 2
        ? pluginsOfVersion2(cluster, host, pauseImage)
        : pluginsOfVersion3(cluster, host, pauseImage, version),
  });
  const toml = stringify(merge(readToml(ours), extraConfig(host, version, format)), { numbersAsFloat: true });
  // The user's own TOML can hold a registry's credentials too.
  const sensitive = settings.credentials.length > 0 || /auth|password|token|header/i.test(settings.extraToml ?? '');
  return tomlFile('/etc/containerd/config.toml', toml, sensitive);
}

function mirrorFile({ prefix, server, hosts }: RegistryMirror): HostFile {
  if (!/^[\w[][\w.:[\]-]*$/.test(prefix)) {
    throw new Refused(
      `The registry mirror's prefix ${JSON.stringify(prefix)} is not a registry. Use a host, host:port or _default.`,
    );
  }
  const tables = hosts.map(({ url, capabilities, skipVerify, overridePath, ca, client, headers }) => [
    url,
    {
      capabilities,
      // Any TLS key, even a false one, makes containerd try HTTPS first on an http:// mirror.
      skip_verify: skipVerify || undefined,
      override_path: overridePath,
      ca,
      // Inventories give no key for a certificate that holds its own, but containerd reads both paths of a pair.
      client: client?.map(([certificate, key]) => [certificate, key || certificate]),
      header: headers,
    },
  ]);
  const urls = [server ?? '', ...hosts.map(({ url }) => url)];
  return tomlFile(
    `${REGISTRIES_DIR}/${prefix}/hosts.toml`,
    // Older releases of containerd need the host table, even if it is empty.
    stringify({ server, host: Object.fromEntries(tables) }),
    urls.some((url) => /@|<sealed:/.test(url)) || hosts.some(({ headers }) => Object.keys(headers ?? {}).length > 0),
  );
}

export function containerdFiles(
  cluster: ClusterSpec,
  host: HostSpec,
  containerdVersion: string,
  pauseImage: string,
): HostFile[] {
  const { containerd } = host.settings;
  const proxy = proxyFiles(PROXY_FILE, host);
  const needsSearchPath = host.settings.runtime?.hasRivalShim ?? extrasOf(host).some(({ shim }) => shim);
  const mirrors = new Map(containerd.mirrors.map((mirror) => [mirror.prefix, mirror]));
  return [
    configFile(cluster, host, containerdVersion, pauseImage),
    ...[...mirrors.values()].map(mirrorFile),
    ...proxy,
    unitFile('containerd.service', {
      Unit: {
        Description: 'containerd, the container runtime',
        After: 'network.target local-fs.target dbus.service',
        StartLimitIntervalSec: 0,
      },
      Service: {
        Type: 'notify',
        ...(needsSearchPath && searchPath(cluster.binDir)),
        EnvironmentFile: proxy.map(({ path }) => path),
        ExecStartPre: command(['/sbin/modprobe', 'overlay'], { mayFail: true }),
        ExecStart: command([`${cluster.binDir}/containerd`]),
        ...daemonSection(host),
        OOMScoreAdjust: containerd.oomScore === 0 ? -999 : containerd.oomScore,
      },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}
