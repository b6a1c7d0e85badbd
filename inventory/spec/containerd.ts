import { parse, TomlError } from 'smol-toml';
import { merge, type Json } from '../../cluster/json.ts';
import type { ContainerdSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { passedFields } from './passed.ts';

/** Kubespray's templates take the text "true" for a boolean, and its older samples spell one key in lower case. */
function optionOf([key, value]: [string, Json]): [string, Json] {
  const truth = typeof value === 'string' && /^(true|false)$/i.test(value) ? /true/i.test(value) : value;
  return [key.replace(/^(systemdCgroup|binaryName)$/, (name) => name.charAt(0).toUpperCase() + name.slice(1)), truth];
}

function runtimesOf(scope: Scope): ContainerdSettings['runtimes'] {
  const runc = scope.get('containerd_runc_runtime') ?? { name: 'runc', type: 'io.containerd.runc.v2', options: {} };
  return [runc, ...scope.get('containerd_additional_runtimes')].map(({ name, type, options }) => ({
    name,
    type,
    options: Object.fromEntries(Object.entries(options ?? {}).map(optionOf)),
  }));
}

function check(scope: Scope): void {
  const wanted = scope.get('containerd_default_runtime');
  const runtimes = [
    scope.peek('containerd_runc_runtime') ?? { name: 'runc' },
    ...scope.peek('containerd_additional_runtimes'),
  ];
  if (!runtimes.some(({ name }) => name === wanted)) {
    const message = `containerd_default_runtime is ${wanted}, and no runtime has that name.`;
    scope.refuse('containerd_default_runtime', message, 'Add it to containerd_additional_runtimes.');
  }
  try {
    parse(scope.peek('containerd_extra_args') ?? '');
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    scope.refuse(
      'containerd_extra_args',
      `containerd_extra_args is not TOML at its line ${error.line}.`,
      'Correct that line.',
    );
  }
}

export function containerdOf(scope: Scope): ContainerdSettings {
  check(scope);
  return {
    rootDir: scope.get('containerd_storage_dir'),
    stateDir: scope.get('containerd_state_dir'),
    oomScore: scope.get('containerd_oom_score'),
    logLevel: scope.get('containerd_debug_level'),
    snapshotter: scope.get('containerd_snapshotter'),
    metricsAddress: scope.get('containerd_metrics_address'),
    maxLogLineSize: scope.get('containerd_max_container_log_line_size'),
    defaultRuntime: scope.get('containerd_default_runtime'),
    runtimes: runtimesOf(scope),
    mirrors: scope.get('containerd_registries_mirrors').map(({ mirrors, ...registry }) => ({
      ...registry,
      hosts: mirrors.map(({ host, skip_verify, override_path, header, ...rest }) => ({
        url: host,
        skipVerify: skip_verify,
        overridePath: override_path,
        headers: header,
        ...rest,
      })),
    })),
    credentials: scope.get('containerd_registry_auth'),
    runtimeOptions: merge(passedFields(scope, 'containerd'), scope.get('containerd_extra_runtime_args')),
    extraToml: scope.get('containerd_extra_args'),
  };
}
