import { shippedDigest } from './digests.ts';
import { Refused } from './problem.ts';
import { MACHINES, RUNTIME_PROGRAMS } from './runtimes/programs.ts';
import type { Arch, ClusterSpec, Program } from './spec.ts';

/** One file to download. */
export interface Artifact {
  program: string;
  version: string;
  /** Its name in a host's cache, which no other program, version or architecture shares. */
  fileName: string;
  urls: string[];
  /** As `sha256:…` or `sha512:…`. */
  digest?: string;
  /** When there is no digest, the publisher's checksum file beside each of `urls`. */
  checksumUrls: string[];
  /** What the publisher's checksum file calls it. */
  publishedName: string;
}

interface Publisher {
  extension: string;
  name(version: string, arch: Arch): string;
  checksumFile?(name: string): string;
}

function kubernetes(program: string): Publisher {
  return { extension: '', name: () => program, checksumFile: (name) => `${name}.sha256` };
}

const PUBLISHERS: Record<Program, Publisher> = {
  ...RUNTIME_PROGRAMS,
  kubeadm: kubernetes('kubeadm'),
  kubelet: kubernetes('kubelet'),
  kubectl: kubernetes('kubectl'),
  containerd: {
    extension: '.tar.gz',
    name: (version, arch) => `containerd-${version}-linux-${arch}.tar.gz`,
    checksumFile: (name) => `${name}.sha256sum`,
  },
  runc: { extension: '', name: (_version, arch) => `runc.${arch}`, checksumFile: () => 'runc.sha256sum' },
  cniPlugins: {
    extension: '.tar.gz',
    name: (version, arch) => `cni-plugins-linux-${arch}-v${version}.tgz`,
    checksumFile: (name) => `${name}.sha256`,
  },
  etcd: {
    extension: '.tar.gz',
    name: (version, arch) => `etcd-v${version}-linux-${arch}.tar.gz`,
    checksumFile: () => 'SHA256SUMS',
  },
};

export function archOf(unameMachine: string): Arch | undefined {
  if (unameMachine === 'x86_64' || unameMachine === 'amd64') return 'amd64';
  if (unameMachine === 'aarch64' || unameMachine === 'arm64') return 'arm64';
  return undefined;
}

/** Works on the text, because a URL with a sealed password in it does not parse. */
export function beside(url: string, name: string): string {
  const end = url.search(/[?#]|$/);
  return url.slice(0, url.lastIndexOf('/', end) + 1) + name + url.slice(end);
}

/** `isFinalVersion` is false for a release that an upgrade only passes through, which a lone digest is not meant for. */
export function artifact(
  cluster: ClusterSpec,
  program: Program,
  version: string,
  arch: Arch,
  isFinalVersion: boolean,
): Artifact {
  const source = cluster.downloads[program];
  if (!source) throw new Error(`The spec has no download of ${program}.`);
  const publisher = PUBLISHERS[program];
  const urls = source.urls.map((url) =>
    url.replaceAll('{version}', version).replaceAll('{arch}', arch).replaceAll('{machine}', MACHINES[arch]),
  );
  const isStatic = program === 'containerd' && urls.some((url) => url.includes('/containerd-static-'));
  const build = isStatic ? 'containerdStatic' : program;
  const publishedName = publisher.name(isStatic ? `static-${version}` : version, arch);
  const digest =
    (isFinalVersion ? source.digest : undefined) ??
    source.digests[arch]?.[version] ??
    shippedDigest(build, version, arch);
  const checksumFile = publisher.checksumFile?.(publishedName);
  if (digest === undefined && checksumFile === undefined)
    throw new Refused(
      `No digest of ${publishedName} is known, and its makers publish none. Give one in the inventory.`,
    );
  return {
    program,
    version,
    fileName: `${build}-${version}-${arch}${publisher.extension}`,
    urls,
    ...(digest !== undefined && { digest }),
    checksumUrls: digest === undefined ? urls.map((url) => beside(url, checksumFile ?? '')) : [],
    publishedName,
  };
}

/**
 * Reads a digest alone, as Kubernetes publishes it, or the lines of `sha256sum`, which runc wraps in a signature.
 * Returns it as `sha256:…` or `sha512:…`.
 */
export function digestFromChecksumFile(text: string, publishedName: string): string | undefined {
  const lines = text
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  for (const [digest = '', name] of lines) {
    const isOurs = name === undefined ? lines.length === 1 : name.split(/[*/]/).at(-1) === publishedName;
    if (isOurs && /^([\da-f]{64}){1,2}$/i.test(digest)) return `sha${digest.length * 4}:${digest.toLowerCase()}`;
  }
  return undefined;
}
