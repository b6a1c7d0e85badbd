import { EXTRAS } from '../../cluster/runtimes/extras.ts';
import type { ExtraName, KataSettings, RuntimeName, RuntimeSettings } from '../../cluster/runtimes/settings.ts';
import type { Scope } from '../scope.ts';
import type { Surroundings } from '../spec/host.ts';
import { crioOf } from './crio.ts';
import { dockerOf } from './docker.ts';

const SWITCHES = {
  crun: 'crun_enabled',
  youki: 'youki_enabled',
  gvisor: 'gvisor_enabled',
  kata: 'kata_containers_enabled',
} as const;

/** These have shims of their own, which not every runtime can start. */
const ONLY_UNDER: Partial<Record<ExtraName, RuntimeName[]>> = { gvisor: ['containerd'], kata: ['containerd', 'crio'] };

export function enabledExtras(scope: Scope): ExtraName[] {
  return (Object.keys(SWITCHES) as ExtraName[]).filter((name) => scope.get(SWITCHES[name]));
}

function kataOf(scope: Scope): KataSettings {
  return {
    memoryMb: scope.get('kata_containers_qemu_default_memory'),
    debug: scope.get('kata_containers_qemu_debug'),
    sandboxCgroupOnly: scope.get('kata_containers_qemu_sandbox_cgroup_only'),
    preallocateMemory: scope.get('kata_containers_qemu_enable_mem_prealloc'),
    virtioFsCache: scope.get('kata_containers_virtio_fs_cache'),
  };
}

export function runtimeSettingsOf(scope: Scope, around: Surroundings): RuntimeSettings | undefined {
  const [manager, extras] = [scope.get('container_manager'), enabledExtras(scope)];
  if (manager === 'containerd' && extras.length === 0) return undefined;
  for (const extra of extras) {
    const runtimes = ONLY_UNDER[extra] ?? [manager];
    if (runtimes.includes(manager)) continue;
    const message = `${SWITCHES[extra]} is true, which does not work with container_manager ${manager}.`;
    scope.refuse(SWITCHES[extra], message, `Change it, or use ${runtimes.join(' or ')}.`);
  }
  const handlers = extras.map((name) => EXTRAS[name].handler);
  return {
    extras,
    ...(manager === 'crio' && { crio: crioOf(scope, handlers) }),
    ...(manager === 'docker' && { docker: dockerOf(scope, around) }),
    ...(extras.includes('kata') && { kata: kataOf(scope) }),
  };
}
