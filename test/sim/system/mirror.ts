/** A mirror of the makers' downloads. Each file holds simulated programs of the version in its URL. */
import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import { toBytes, type Bytes } from '../disk.ts';
import { executable } from '../program.ts';

/** A worker fetches some files itself if hosts cannot, so this is a port on loopback where nothing listens. */
export const MIRROR_URL = 'http://127.77.0.1:4';

async function archive(version: string, folder: string, names: string[]): Promise<Bytes> {
  const entries = names.map((name) => {
    const body = Buffer.from(executable(name, version));
    return { header: { name: `${folder}/${name}`, mode: 0o755, mtime: new Date(1.7e12), size: body.length }, body };
  });
  return toBytes(gzipSync(await packTar(entries)));
}

const FILES: [RegExp, (version: string, path: string) => Bytes | Promise<Bytes>][] = [
  [
    /^\/dl\.k8s\.io\/release\/v([\d.]+)\/bin\/linux\/amd64\/kube(adm|let|ctl)$/,
    (version, path) => executable(posix.basename(path), version),
  ],
  [/\/helm-v([\d.]+)-linux-amd64\.tar\.gz$/, (version) => archive(version, 'linux-amd64', ['helm'])],
  [/\/runc\/releases\/download\/v([\d.]+)\/runc\.amd64$/, (version) => executable('runc', version)],
  [
    /\/containerd-([\d.]+)-linux-amd64\.tar\.gz$/,
    (version) => archive(version, 'bin', ['containerd', 'containerd-shim-runc-v2', 'ctr']),
  ],
  [
    /\/cni-plugins-linux-amd64-v([\d.]+)\.tgz$/,
    (version) => archive(version, '.', ['bridge', 'host-local', 'loopback', 'portmap', 'ptp']),
  ],
  [
    /\/etcd-v([\d.]+)-linux-amd64\.tar\.gz$/,
    (version) => archive(version, `etcd-v${version}-linux-amd64`, ['etcd', 'etcdctl', 'etcdutl']),
  ],
];

const made = new Map<string, Bytes | Promise<Bytes>>();

export async function fileAt(path: string): Promise<Bytes | undefined> {
  for (const [pattern, make] of made.has(path) ? [] : FILES) {
    const version = pattern.exec(path)?.[1];
    if (version !== undefined) made.set(path, make(version, path));
  }
  return made.get(path);
}
