/** How a host differs from Keelson's own, read from what was found on it. */
import { posix } from 'node:path';
import type { Json, JsonObject } from '../json.ts';
import { keyed } from '../keyed.ts';
import { KUBERNETES, type StaticPod } from '../layout.ts';
import { pauseTag } from '../releases.ts';
import { at, leaves } from '../settings.ts';
import { endsIn, PAUSE_FIELDS, RUNTIME_CONFIG } from './components.ts';
import type { Found } from './found.ts';
import { readToml } from './left-files.ts';
import { flagsIn } from './meaning.ts';
import type { HostLayout } from './record.ts';
import { origins } from './table.ts';

export function podFlag({ seen }: Found, pod: StaticPod, flag: string): string | undefined {
  return at(keyed(seen.manifests[pod] ?? {}), 'spec', 'containers', `[${pod}]`, 'command', flag)?.toString();
}

export function isControlPlane({ seen }: Found): boolean {
  return Object.keys(seen.manifests['kube-apiserver'] ?? {}).length > 0;
}

export function certDirOf(found: Found): string | undefined {
  const certificate = podFlag(found, 'kube-apiserver', '--tls-cert-file');
  return certificate && posix.dirname(certificate);
}

export function runtimeTable({ files }: Found): JsonObject {
  return readToml(RUNTIME_CONFIG, files[RUNTIME_CONFIG] ?? '');
}

/** The setting whose path ends in one of these ways, in whichever plugin's table this format has it. */
export function runtimeSetting(table: JsonObject, ...ends: string[]): Json | undefined {
  const path = leaves(table).find((keys) => endsIn(keys, ends));
  return path && at(table, ...path);
}

/** The last one counts, as drop-ins come after their unit. */
function execStartOf(unit = ''): string | undefined {
  const lines = unit
    .replace(/^\s*[#;].*\n/gm, '')
    .replace(/\s*\\\n\s*/g, ' ')
    .split('\n');
  const last = lines.findLast((line) => /^\s*ExecStart\s*=/.test(line));
  return last?.replace(/^[^=]*=/, '').trim() || undefined;
}

export function layoutOf(found: Found): HostLayout {
  const { seen, units, commands, programs } = found;
  const config = flagsIn(commands.kubelet ?? [])['--config'];
  const runtime = runtimeTable(found);
  const pause = String(runtimeSetting(runtime, ...PAUSE_FIELDS));
  const kubernetes = programs.kubelet?.version;
  const listens = podFlag(found, 'kube-apiserver', '--bind-address') ?? '::';
  const bound = !['0.0.0.0', '::', '127.0.0.1'].includes(listens);
  const namesLoopback = !isControlPlane(found) || seen.certificateNames.includes('127.0.0.1');
  return {
    origins: Object.fromEntries(
      origins().flatMap((origin) => {
        const remembered = origin.recognise(found);
        return remembered ? [[origin.name, remembered]] : [];
      }),
    ),
    kubeletConfig: config === KUBERNETES.kubeletConfig ? undefined : config,
    execStart: { kubelet: execStartOf(units.kubelet), containerd: execStartOf(units.containerd) },
    runtimeFormat: programs.containerd && (Number(runtime.version) || 2),
    readsMirrors: Boolean(runtimeSetting(runtime, 'registry.config_path')),
    ownPause: kubernetes !== undefined && !pause.endsWith(`:${pauseTag(kubernetes)}`),
    runcOnPath: runtimeSetting(runtime, 'runc.options.BinaryName') ? undefined : programs.runc?.version,
    bound,
    localAddress: bound ? listens : namesLoopback ? undefined : podFlag(found, 'kube-apiserver', '--advertise-address'),
    swap: seen.kubeletConfig.failSwapOn === false || flagsIn(commands.kubelet ?? [])['--fail-swap-on'] === 'false',
  };
}
