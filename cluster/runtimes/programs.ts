/** The downloads of CRI-O, cri-dockerd and the extra runtimes: what their makers call them, and what is in them. */
import { sh, type Script } from '../shell.ts';
import type { Arch } from '../spec.ts';
import { KATA_DIR, KATA_DROP_INS } from './extras.ts';
import type { RuntimeProgram, RuntimeVersions } from './settings.ts';

interface RuntimeDownload {
  version: keyof RuntimeVersions;
  /** The file that stands for it in the folder of programs. */
  main: string;
  /** For an archive: puts the files for the folder of programs into `scratch`. */
  unpack?(archive: string, scratch: string): Script;
  extension: string;
  name(version: string, arch: Arch): string;
  /** Absent when its makers publish none, so that only a known digest will do. */
  checksumFile?(name: string): string;
}

/** An architecture as `uname -m` has it. */
export const MACHINES: Record<Arch, string> = { amd64: 'x86_64', arm64: 'aarch64' };

export const CRIO_BINARIES = ['crio', 'pinns', 'conmon', 'conmonrs', 'crun', 'runc'];

function take(...members: string[]): RuntimeDownload['unpack'] {
  return (archive, scratch) =>
    sh`tar -xzf ${archive} -C ${scratch} --no-same-owner --transform 's|.*/||' --no-anchored ${members}`;
}

/** Kata is a tree with its own hypervisor and kernel, which only works at one path. */
function unpackKata(archive: string, scratch: string): Script {
  const fresh = '/opt/.kata.keelson';
  return sh`command -v zstd >/dev/null || { echo "Kata's archive needs zstd. Install it." >&2; exit 1; }
rm -rf ${fresh}; mkdir -p ${fresh} ${KATA_DROP_INS}
tar -xf ${archive} -C ${fresh} --no-same-owner
ln -sfnT ${KATA_DROP_INS} ${`${fresh}${KATA_DIR}/share/defaults/kata-containers/config.d`}
sync -f ${fresh}
[[ ! -e ${KATA_DIR} ]] || mv -T ${KATA_DIR} ${`${fresh}/old`}
mv -T ${fresh + KATA_DIR} ${KATA_DIR}; rm -rf ${fresh}
ln -s ${`${KATA_DIR}/bin/containerd-shim-kata-v2`} ${`${scratch}/containerd-shim-kata-qemu-v2`}`;
}

function gvisor(main: string): RuntimeDownload {
  return { version: 'gvisor', main, extension: '', name: () => main, checksumFile: (name) => `${name}.sha512` };
}

export const RUNTIME_PROGRAMS: Record<RuntimeProgram, RuntimeDownload> = {
  crio: {
    version: 'crio',
    main: 'crio',
    unpack: take(...CRIO_BINARIES.map((name) => `bin/${name}`)),
    extension: '.tar.gz',
    name: (version, arch) => `cri-o.${arch}.v${version}.tar.gz`,
    checksumFile: (name) => `${name}.sha256sum`,
  },
  skopeo: {
    version: 'skopeo',
    main: 'skopeo',
    extension: '',
    name: (_version, arch) => `skopeo-linux-${arch}`,
    checksumFile: (name) => `${name}.sha256`,
  },
  criDockerd: {
    version: 'criDockerd',
    main: 'cri-dockerd',
    unpack: take('cri-dockerd/cri-dockerd'),
    extension: '.tar.gz',
    name: (version, arch) => `cri-dockerd-${version}.${arch}.tgz`,
  },
  crun: { version: 'crun', main: 'crun', extension: '', name: (version, arch) => `crun-${version}-linux-${arch}` },
  runsc: gvisor('runsc'),
  runscShim: gvisor('containerd-shim-runsc-v1'),
  youki: {
    version: 'youki',
    main: 'youki',
    unpack: take('youki'),
    extension: '.tar.gz',
    name: (version, arch) => `youki-${version}-${MACHINES[arch]}-gnu.tar.gz`,
  },
  kata: {
    version: 'kata',
    main: 'containerd-shim-kata-qemu-v2',
    unpack: unpackKata,
    extension: '.tar.zst',
    name: (version, arch) => `kata-static-${version}-${arch}.tar.zst`,
  },
};

export function isRuntimeProgram(program: string): program is RuntimeProgram {
  return Object.hasOwn(RUNTIME_PROGRAMS, program);
}
