import { z } from 'zod';
import * as is from './kinds.ts';
import { OTHER_RUNTIMES } from './runtime-others.ts';
import { optional, passed, setting, type Variable } from './variable.ts';

const name = is.matching('a name', /^\w[\w.-]*$/);
/** It becomes a folder's name under `certs.d`. */
const registry = is.matching('a registry such as docker.io', /^[\w[][\w.:[\]-]*$/);
const host = is.opaque('a host or a URL', is.matching('a host or a URL', /^[^\s"'\\]+$/).schema);

const runtime = is.record({
  name: name.schema,
  type: name.schema,
  options: is.object.schema.nullish(),
  base_runtime_spec: z.literal('cri-base.json', 'Keelson writes no base specification').optional(),
  // Older releases of Kubespray required these two, and containerd 2 has dropped them.
  engine: z.literal('').nullish(),
  root: z.literal('').nullish(),
});

const mirror = is.record({
  host: host.schema,
  capabilities: is.listOf(is.oneOf('pull', 'resolve', 'push', 'referrers')).schema.default(['pull', 'resolve']),
  skip_verify: is.boolean.schema.default(false),
  override_path: is.boolean.schema.default(false),
  ca: is.listOf(is.path).schema.optional(),
  client: z.array(z.array(is.lineOrEmpty.schema).length(2)).optional(),
  header: is.mapOf(name, is.listOf(is.line)).schema.optional(),
});

const mirrored = is.record({
  prefix: registry.schema,
  server: host.schema.optional(),
  mirrors: is.listOf(mirror).schema,
});

const endpoints = is.mapOf(registry, is.listOf(host));

const secretText = z.union([z.string(), z.number().transform(String)]).optional();
const credentials = is.record({ registry: host.schema, username: secretText, password: secretText, auth: secretText });

const option = (key: string): Variable<boolean | undefined> => passed(is.boolean, { containerd: key });

export const RUNTIME = {
  container_manager: setting(is.oneOf('containerd', 'crio', 'docker'), 'containerd', 'The runtime.', {
    perHost: true,
  }),
  containerd_storage_dir: setting(is.path, '/var/lib/containerd', 'Where it keeps images.'),
  containerd_state_dir: setting(is.path, '/run/containerd', 'Where it keeps its state.'),
  containerd_oom_score: setting(is.integer(-1000, 1000), 0, 'Its OOM score.'),
  containerd_debug_level: setting(
    is.oneOf('trace', 'debug', 'info', 'warn', 'error', 'fatal', 'panic'),
    'info',
    'Its log level.',
  ),
  containerd_snapshotter: setting(name, 'overlayfs', 'Its snapshotter.'),
  containerd_metrics_address: optional(is.word, 'Where it serves metrics.'),
  containerd_max_container_log_line_size: setting(is.integer(-1), 16384, 'The longest line in a log.'),
  containerd_default_runtime: setting(name, 'runc', 'The runtime of pods that name none.'),
  containerd_runc_runtime: optional(runtime, 'Replaces the definition of runc.'),
  containerd_additional_runtimes: setting(is.listOf(runtime), [], 'More runtimes, whose programs you install.'),
  containerd_registries_mirrors: setting(is.listOf(mirrored), [], 'Mirrors of registries.', { secret: ['header'] }),
  containerd_registries: setting(endpoints, {}, 'The old form of mirrors.'),
  containerd_insecure_registries: setting(endpoints, {}, 'The old form of mirrors whose certificates are not checked.'),
  containerd_registry_auth: setting(is.listOf(credentials), [], 'Credentials for registries.', {
    secret: ['password', 'auth'],
  }),
  containerd_extra_runtime_args: setting(is.object, {}, "More keys for the CRI plugin's runtime section."),
  containerd_extra_args: optional(is.opaque('TOML', is.text.schema), 'Merged over the rest of its configuration.'),
  containerd_enable_unprivileged_ports: option('enable_unprivileged_ports'),
  containerd_enable_unprivileged_icmp: option('enable_unprivileged_icmp'),
  containerd_enable_selinux: option('enable_selinux'),
  containerd_disable_apparmor: option('disable_apparmor'),
  containerd_tolerate_missing_hugetlb_controller: option('tolerate_missing_hugetlb_controller'),
  containerd_disable_hugetlb_controller: option('disable_hugetlb_controller'),
  containerd_discard_unpacked_layers: option('discard_unpacked_layers'),
  containerd_image_pull_progress_timeout: passed(is.duration, { containerd: 'image_pull_progress_timeout' }),
  enable_cdi: option('enable_cdi'),
  ...OTHER_RUNTIMES,
};
