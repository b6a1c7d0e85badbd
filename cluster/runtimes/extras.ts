/** Runtimes that a pod asks for by its RuntimeClass. They run under containerd, CRI-O or Docker. */
import { stringify } from 'smol-toml';
import { MANAGED_NOTICE } from '../render/unit.ts';
import { sh, type Script } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';
import { tomlFile } from './service.ts';
import type { ExtraName, KataSettings, RuntimeProgram } from './settings.ts';

export interface Extra {
  runtimeClass: string;
  handler: string;
  programs: RuntimeProgram[];
  /** In the folder of programs: what the runtime starts. */
  binary: string;
  /** containerd's name for its shim. Without one, it takes runc's command line. */
  shim?: string;
}

export const EXTRAS: Record<ExtraName, Extra> = {
  crun: { runtimeClass: 'crun', handler: 'crun', programs: ['crun'], binary: 'crun' },
  youki: { runtimeClass: 'youki', handler: 'youki', programs: ['youki'], binary: 'youki' },
  gvisor: {
    runtimeClass: 'gvisor',
    handler: 'runsc',
    programs: ['runsc', 'runscShim'],
    binary: 'containerd-shim-runsc-v1',
    shim: 'io.containerd.runsc.v1',
  },
  kata: {
    runtimeClass: 'kata-qemu',
    handler: 'kata-qemu',
    programs: ['kata'],
    binary: 'containerd-shim-kata-qemu-v2',
    shim: 'io.containerd.kata-qemu.v2',
  },
};

export const KATA_DIR = '/opt/kata';
export const KATA_DROP_INS = '/etc/kata-containers/config.d';
export const KATA_CONFIG = `${KATA_DROP_INS}/50-keelson.toml`;
export const CLEAR_KATA = sh`rm -rf --one-file-system ${KATA_DIR}`;
const KATA_MODULES = ['vhost_vsock', 'vhost_net'];

export function extrasOf(host: HostSpec): Extra[] {
  return (host.settings.runtime?.extras ?? []).map((name) => EXTRAS[name]);
}

/** Marks the Nodes that have an extra runtime, when others lack it. */
export function extraLabel(name: ExtraName): string {
  return `runtime.keelson.io/${name}`;
}

function kataFiles(kata: KataSettings): HostFile[] {
  const debug = { enable_debug: kata.debug };
  const qemu = {
    default_memory: kata.memoryMb,
    virtio_fs_cache: kata.virtioFsCache,
    enable_mem_prealloc: kata.preallocateMemory,
    ...debug,
  };
  const runtime = { sandbox_cgroup_only: kata.sandboxCgroupOnly, ...debug };
  return [
    tomlFile(KATA_CONFIG, stringify({ hypervisor: { qemu }, agent: { kata: debug }, runtime })),
    {
      path: '/etc/modules-load.d/keelson-kata.conf',
      mode: '0644',
      content: [MANAGED_NOTICE, ...KATA_MODULES, ''].join('\n'),
    },
  ];
}

/** What a boot would do for them. */
export function prepareExtras(host: HostSpec): Script {
  return host.settings.runtime?.kata ? sh`modprobe --all ${KATA_MODULES}` : sh``;
}

/** They are read as each pod starts. */
export function extraFiles(host: HostSpec): HostFile[] {
  const kata = host.settings.runtime?.kata;
  return kata ? kataFiles(kata) : [];
}
