import { z } from 'zod';
import { digest, digests, source } from './downloads.ts';
import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

const name = is.matching('a name', /^\w[\w.-]*$/);
const location = is.matching(
  'a registry such as quay.io or quay.io/team, with no scheme',
  /^(\*\.)?[\w[][\w.:[\]-]*(\/[\w.:@-]+)*$/,
);
const flag = is.boolean.schema.default(false);
const secretText = z.union([z.string(), z.number().transform(String)]);
const release = (example: string): is.Kind<string> =>
  is.parsedBy(`a version such as ${example}`, (text) => /^v?(\d+(\.\d+){0,2})$/.exec(text)?.[1]);
const logLevel = is.oneOf('trace', 'debug', 'info', 'warn', 'error', 'fatal', 'panic');
const toggle = (about: string): Variable<boolean> => setting(is.boolean, false, about, { perHost: true });

const handler = is.record({
  name: name.schema,
  path: is.path.schema,
  type: is.oneOf('oci', 'vm', 'pod').schema.default('oci'),
  root: is.path.schema.optional(),
  privileged_without_host_devices: is.boolean.schema.optional(),
  allowed_annotations: is.listOf(is.word).schema.optional(),
});

const registry = is.record({
  prefix: location.schema.optional(),
  location: location.schema,
  insecure: flag,
  blocked: flag,
  unqualified: flag,
  mirrors: is.listOf(is.record({ location: location.schema, insecure: flag })).schema.default([]),
});

const CAPABILITIES = 'CHOWN DAC_OVERRIDE FSETID FOWNER SETGID SETUID SETPCAP NET_BIND_SERVICE KILL'.split(' ');

const CRIO = {
  crio_version: optional(is.version, 'CRI-O. By default it follows the minor of Kubernetes.'),
  crio_download_url: source(
    '{{ storage_googleapis_url }}/cri-o/artifacts/cri-o.{{ image_arch }}.v{{ crio_version }}.tar.gz',
  ),
  crio_archive_checksums: digests,
  crio_archive_checksum: digest,
  skopeo_version: optional(is.version, 'skopeo, which comes with CRI-O to load images from files.'),
  skopeo_download_url: source(
    '{{ github_url }}/lework/skopeo-binary/releases/download/v{{ skopeo_version }}/skopeo-linux-{{ image_arch }}',
  ),
  skopeo_binary_checksums: digests,
  skopeo_binary_checksum: digest,
  crio_root: setting(is.path, '/var/lib/containers/storage', 'Where CRI-O keeps images.'),
  crio_storage_driver: setting(name, 'overlay', 'Its storage driver.'),
  crio_log_level: setting(logLevel, 'info', 'Its log level.'),
  crio_stream_port: setting(is.port, 10010, 'The port on loopback for exec and attach.'),
  crio_enable_metrics: setting(is.boolean, false, 'Whether it serves metrics.'),
  crio_metrics_port: setting(is.port, 9090, 'Their port.'),
  crio_default_runtime: setting(name, 'crun', 'The runtime of pods that name none.'),
  crio_runtimes: setting(is.listOf(handler), [], 'More runtimes, or other definitions of crun and runc.'),
  crio_default_capabilities: setting(
    is.listOf(is.matching('a capability', /^[A-Z_]+$/)),
    CAPABILITIES,
    'What containers may do.',
  ),
  crio_selinux: setting(is.boolean, "{{ preinstall_selinux_state == 'enforcing' }}", 'Whether it labels containers.'),
  crio_criu_support_enabled: setting(is.boolean, false, 'Whether containers can be checkpointed. You install CRIU.'),
  crio_seccomp_profile: optional(is.path, 'The default seccomp profile.'),
  crio_signature_policy: optional(is.path, 'The policy for signatures. By default, any image is accepted.'),
  crio_pause_image: optional(is.word, "In place of the cluster's pause image."),
  crio_pull_progress_timeout: setting(is.duration, '10s', 'How long a pull may stall.'),
  crio_additional_mounts: setting(
    is.listOf(is.matching('/on/host:/in/container', /^\/[^\s:]*(:\/[^\s:]*)?$/)),
    [],
    'Files that every container gets.',
  ),
  crio_registries: setting(is.listOf(registry), [], 'Registries and their mirrors.'),
  crio_insecure_registries: setting(is.listOf(location), [], 'Registries whose certificates are not checked.'),
  crio_registry_auth: setting(
    is.listOf(is.record({ registry: is.word.schema, username: secretText, password: secretText })),
    [],
    'Credentials for registries.',
    { secret: ['password'] },
  ),
};

/** systemd splits these at white space for Kubespray, too. */
const words = is.kind(
  'arguments, without quotes',
  z
    .union([z.string(), z.array(z.string()).transform((list) => list.join(' '))])
    .refine((text) => !/["'\\]|(?!\s)\p{Cc}/u.test(text), 'it must have no quotes or backslashes')
    .transform((text) => text.split(/\s+/).filter(Boolean)),
);

const packaged = is.matching('a version such as "28.3", or latest', /^(\d+\.\d+(\.\d+)?|latest|stable|edge)$/);
const repository = optional(is.url, "In place of Docker's repository.");
const key = optional(is.url, "In place of Docker's key.");

export const USUAL_LOG_OPTIONS = '--log-opt max-size=50m --log-opt max-file=5';

const DOCKER = {
  docker_version: optional(packaged, "Docker's engine. Without a version, a host keeps the one it has."),
  docker_cli_version: optional(packaged, "Its client. By default, the engine's version."),
  docker_containerd_version: optional(packaged, 'The package containerd.io, which it runs on.'),
  docker_debian_repo_base_url: repository,
  docker_debian_repo_gpgkey: key,
  docker_ubuntu_repo_base_url: repository,
  docker_ubuntu_repo_gpgkey: key,
  docker_fedora_repo_base_url: repository,
  docker_fedora_repo_gpgkey: key,
  docker_rh_repo_base_url: repository,
  docker_rh_repo_gpgkey: key,
  docker_bin_dir: setting(is.path, '/usr/bin', 'Where its packages put dockerd.'),
  docker_daemon_graph: setting(is.path, '/var/lib/docker', 'Where it keeps images.'),
  docker_iptables_enabled: setting(is.boolean, false, 'Whether it adds firewall rules of its own.'),
  docker_insecure_registries: setting(is.listOf(is.word), [], 'Registries whose certificates are not checked.'),
  docker_registry_mirrors: setting(
    is.listOf(is.matching('a URL without a password', /^https?:\/\/[^\s"'\\@]+$/)),
    [],
    'Mirrors of Docker Hub.',
  ),
  docker_log_opts: setting(words, USUAL_LOG_OPTIONS, "dockerd's arguments for logs, except on SUSE."),
  docker_storage_options: optional(words, 'Its arguments for storage.'),
  docker_options: optional(words, 'More arguments.'),
  docker_mount_flags: optional(is.oneOf('shared', 'slave', 'private'), "Its unit's MountFlags."),
  docker_plugins: setting(is.listOf(is.word), [], 'Plugins to install, with all the rights that they ask for.'),
  docker_dns_options: setting(
    is.listOf(is.word),
    "{{ ['ndots:' ~ ndots, 'timeout:2', 'attempts:2'] }}",
    'With `resolvconf_mode: docker_dns`, the options of its containers.',
  ),
  docker_dns_search_domains: setting(
    is.listOf(is.hostName),
    "{{ ['default.svc.' ~ dns_domain, 'svc.' ~ dns_domain] }}",
    'Their search domains.',
  ),
  docker_dns_servers_strict: setting(is.boolean, false, 'Refuses more than three servers, rather than drop the rest.'),
  cri_dockerd_version: optional(is.version, 'cri-dockerd.'),
  cri_dockerd_download_url: source(
    '{{ github_url }}/Mirantis/cri-dockerd/releases/download/v{{ cri_dockerd_version }}/cri-dockerd-{{ cri_dockerd_version }}.{{ image_arch }}.tgz',
  ),
  cri_dockerd_archive_checksums: digests,
  cri_dockerd_archive_checksum: digest,
  cri_dockerd_log_level: setting(logLevel, 'info', 'Its log level.'),
};

const gvisor = (file: string): ReturnType<typeof source> =>
  source(
    `{{ storage_googleapis_url }}/gvisor/releases/release/{{ gvisor_version }}/{{ ansible_architecture }}/${file}`,
  );

const EXTRAS = {
  crun_enabled: toggle('Adds crun, as the RuntimeClass `crun`.'),
  crun_version: optional(release('"1.17"'), 'Its version. CRI-O brings its own.'),
  crun_download_url: source(
    '{{ github_url }}/containers/crun/releases/download/{{ crun_version }}/crun-{{ crun_version }}-linux-{{ image_arch }}',
  ),
  crun_checksums: digests,
  crun_binary_checksum: digest,
  youki_enabled: toggle('Adds youki, as the RuntimeClass `youki`.'),
  youki_version: optional(is.version, 'Its version.'),
  youki_download_url: source(
    '{{ github_url }}/youki-dev/youki/releases/download/v{{ youki_version }}/youki-{{ youki_version }}-{{ ansible_architecture }}-gnu.tar.gz',
  ),
  youki_checksums: digests,
  youki_archive_checksum: digest,
  gvisor_enabled: toggle('Adds gVisor, as the RuntimeClass `gvisor`.'),
  gvisor_version: optional(release('"20260817.0"'), 'Its version.'),
  gvisor_runsc_download_url: gvisor('runsc'),
  gvisor_runsc_binary_checksums: digests,
  gvisor_runsc_binary_checksum: digest,
  gvisor_containerd_shim_runsc_download_url: gvisor('containerd-shim-runsc-v1'),
  gvisor_containerd_shim_binary_checksums: digests,
  gvisor_containerd_shim_binary_checksum: digest,
  kata_containers_enabled: toggle('Adds Kata Containers, as the RuntimeClass `kata-qemu`.'),
  kata_containers_version: optional(is.version, 'Its version.'),
  kata_containers_download_url: source(
    '{{ github_url }}/kata-containers/kata-containers/releases/download/{{ kata_containers_version }}/kata-static-{{ kata_containers_version }}-{{ image_arch }}.tar.zst',
  ),
  kata_containers_binary_checksums: digests,
  kata_containers_binary_checksum: digest,
  kata_containers_qemu_default_memory: optional(is.integer(1), "A pod's memory before its limits are added, in MiB."),
  kata_containers_qemu_debug: setting(is.boolean, false, 'Whether it logs in detail.'),
  kata_containers_qemu_sandbox_cgroup_only: setting(is.boolean, true, "Keeps all of a machine in its pod's cgroup."),
  kata_containers_qemu_enable_mem_prealloc: setting(is.boolean, false, 'Whether a machine takes its memory at once.'),
  kata_containers_virtio_fs_cache: setting(
    is.oneOf('never', 'metadata', 'auto', 'always'),
    'always',
    'How it caches files.',
  ),
  kata_containers_qemu_overhead: setting(is.boolean, true, 'Whether the scheduler counts what a machine itself uses.'),
  kata_containers_qemu_overhead_fixed_cpu: setting(is.quantity, '250m', 'Its CPU.'),
  kata_containers_qemu_overhead_fixed_memory: setting(is.quantity, '160Mi', 'Its memory.'),
};

export const OTHER_RUNTIMES = {
  storage_googleapis_url: setting(
    is.url,
    'https://storage.googleapis.com',
    "A mirror of CRI-O's and gVisor's downloads.",
  ),
  ...EXTRAS,
  ...CRIO,
  ...DOCKER,
};
