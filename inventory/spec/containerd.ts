import { parse, TomlError } from 'smol-toml';
import { merge, type Json } from '../../cluster/json.ts';
import { EXTRAS } from '../../cluster/runtimes/extras.ts';
import type { ContainerdSettings, RegistryMirror } from '../../cluster/spec.ts';
import { enabledExtras } from '../runtimes/host.ts';
import type { Scope } from '../scope.ts';
import { passedFields } from './passed.ts';

/** Older samples begin the shim's options in lower case. */
function optionOf([key, value]: [string, Json]): [string, Json] {
  return [key.replace(/^(systemdCgroup|binaryName)$/, (name) => name.charAt(0).toUpperCase() + name.slice(1)), value];
}

function runtimesOf(scope: Scope): ContainerdSettings['runtimes'] {
  const given = [scope.get('containerd_runc_runtime') ?? [], scope.get('containerd_additional_runtimes')].flat();
  return given.map(({ name, type, options }) => ({
    name,
    type,
    options: Object.fromEntries(Object.entries(options ?? {}).map(optionOf)),
  }));
}

function mirrorsOf(scope: Scope): RegistryMirror[] {
  const old = (name: 'containerd_registries' | 'containerd_insecure_registries'): RegistryMirror[] =>
    Object.entries(scope.get(name)).map(([prefix, urls]) => ({
      prefix,
      hosts: urls.map((url) => ({
        url,
        capabilities: ['pull', 'resolve'],
        skipVerify: name === 'containerd_insecure_registries' && !url.startsWith('http:'),
        overridePath: false,
      })),
    }));
  const current = scope.get('containerd_registries_mirrors').map(({ mirrors, ...registry }) => ({
    ...registry,
    hosts: mirrors.map(({ host, skip_verify, override_path, header, ...rest }) => ({
      url: host,
      skipVerify: skip_verify,
      overridePath: override_path,
      headers: header,
      ...rest,
    })),
  }));
  const all = [...old('containerd_registries'), ...old('containerd_insecure_registries'), ...current];
  return [...new Map(all.map((mirror) => [mirror.prefix, mirror])).values()];
}

function checkDefaultRuntime(scope: Scope): void {
  const wanted = scope.get('containerd_default_runtime');
  const runtimes = [
    scope.peek('containerd_runc_runtime') ?? { name: 'runc' },
    ...scope.peek('containerd_additional_runtimes'),
    ...enabledExtras(scope).map((extra) => ({ name: EXTRAS[extra].handler })),
  ];
  if (!runtimes.some(({ name }) => name === wanted)) {
    const message = `containerd_default_runtime is ${wanted}, and no runtime has that name.`;
    scope.refuse('containerd_default_runtime', message, 'Add it to containerd_additional_runtimes.');
  }
}

function extraTomlOf(scope: Scope): string | undefined {
  try {
    parse(scope.peek('containerd_extra_args') ?? '');
    return scope.get('containerd_extra_args');
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    scope.refuse(
      'containerd_extra_args',
      `containerd_extra_args is not TOML at its line ${error.line}.`,
      'Correct that line.',
    );
    return undefined;
  }
}

export function containerdOf(scope: Scope): ContainerdSettings {
  checkDefaultRuntime(scope);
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
    mirrors: mirrorsOf(scope),
    credentials: scope.get('containerd_registry_auth'),
    runtimeOptions: merge(passedFields(scope, 'containerd'), scope.get('containerd_extra_runtime_args')),
    extraToml: extraTomlOf(scope),
  };
}
