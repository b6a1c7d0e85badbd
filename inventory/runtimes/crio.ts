import type { CrioRegistry, CrioSettings } from '../../cluster/runtimes/settings.ts';
import type { Scope } from '../scope.ts';

/** What a subscribed RHEL host shares with its containers. CRI-O skips it elsewhere. */
const SUBSCRIPTION = '/usr/share/rhel/secrets:/run/secrets';

function registriesOf(scope: Scope): CrioRegistry[] {
  const listed = scope
    .get('crio_registries')
    .map(({ prefix, ...rest }) => ({ prefix: prefix ?? rest.location, ...rest }));
  const insecure = scope.get('crio_insecure_registries');
  const unlisted = insecure
    .filter((location) => !listed.some(({ prefix }) => prefix === location))
    .map((location) => ({
      prefix: location,
      location,
      insecure: true,
      blocked: false,
      unqualified: false,
      mirrors: [],
    }));
  const all = [...new Map([...listed, ...unlisted].map((one) => [one.prefix, one])).values()].map((one) => ({
    ...one,
    insecure: one.insecure || insecure.includes(one.location),
    mirrors: one.mirrors.map((mirror) => ({
      ...mirror,
      insecure: mirror.insecure || insecure.includes(mirror.location),
    })),
  }));
  // CRI-O does not start with either of these.
  for (const { prefix, location, unqualified } of all) {
    if (unqualified && /[/*]/.test(prefix))
      scope.refuse(
        'crio_registries',
        `crio_registries searches ${prefix}, which is not a host.`,
        'Remove its `unqualified`.',
      );
    if (location.startsWith('*.') && prefix !== location)
      scope.refuse(
        'crio_registries',
        `crio_registries sends ${prefix} to ${location}.`,
        'Name one registry as its location.',
      );
  }
  const range = insecure.find((location) => /^[\d.]+\/\d+$/.test(location));
  if (range !== undefined)
    scope.refuse('crio_insecure_registries', `crio_insecure_registries has the range ${range}.`, 'Name each registry.');
  for (const [one] of listed.map((entry) => listed.filter(({ prefix }) => prefix === entry.prefix).slice(1))) {
    if (one) scope.refuse('crio_registries', `crio_registries has ${one.prefix} twice.`, 'Join the two entries.');
  }
  return all;
}

export function crioOf(scope: Scope, extraHandlers: string[]): CrioSettings {
  const defaultRuntime = scope.get('crio_default_runtime');
  const known = ['crun', 'runc', ...extraHandlers, ...scope.peek('crio_runtimes').map(({ name }) => name)];
  if (!known.includes(defaultRuntime)) {
    const message = `crio_default_runtime is ${defaultRuntime}, and no runtime has that name.`;
    scope.refuse('crio_default_runtime', message, 'Add it to crio_runtimes.');
  }
  const mounts = scope.get('crio_additional_mounts');
  return {
    rootDir: scope.get('crio_root'),
    storageDriver: scope.get('crio_storage_driver'),
    logLevel: scope.get('crio_log_level'),
    streamPort: scope.get('crio_stream_port'),
    metricsPort: scope.get('crio_enable_metrics') ? scope.get('crio_metrics_port') : undefined,
    defaultRuntime,
    handlers: scope.get('crio_runtimes').map(({ privileged_without_host_devices, allowed_annotations, ...rest }) => ({
      ...rest,
      privilegedWithoutHostDevices: privileged_without_host_devices,
      allowedAnnotations: allowed_annotations,
    })),
    capabilities: scope.get('crio_default_capabilities'),
    selinux: scope.get('crio_selinux'),
    criu: scope.get('crio_criu_support_enabled'),
    seccompProfile: scope.get('crio_seccomp_profile'),
    signaturePolicy: scope.get('crio_signature_policy'),
    pauseImage: scope.get('crio_pause_image'),
    pullProgressTimeout: scope.get('crio_pull_progress_timeout'),
    mounts: mounts.length > 0 ? [SUBSCRIPTION, ...mounts] : [],
    registries: registriesOf(scope),
    credentials: scope.get('crio_registry_auth'),
  };
}
