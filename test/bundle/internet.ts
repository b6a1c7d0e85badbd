/** A stand-in on loopback for the sites that a bundle is made from: files, and a registry that wants a token. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { sha256 } from '../../cluster/bundle/format.ts';
import { END, entry } from '../../cluster/bundle/tar.ts';

export const LOGIN = { username: 'puller', password: 'only for images' };

const TOKEN = 'a-token';
const basic = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`;

async function listen(handle: Parameters<typeof createServer>[1]): Promise<string> {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Any file exists, and holds its own path. Any image exists, for amd64 and arm64. `own` overrides, and null is a 404. */
export async function internet() {
  const own = new Map<string, string | Buffer | null>();
  const blobs = new Map<string, Buffer>();
  const requests: string[] = [];
  const keep = (mediaType: string, content: object | Buffer) => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    blobs.set(sha256(bytes), bytes);
    return { mediaType, digest: sha256(bytes), size: bytes.length };
  };
  const oci = (kind: string) => `application/vnd.oci.image.${kind}`;
  const build = (name: string, architecture: string) => {
    const layer = Buffer.concat([entry('name', `${name} ${architecture}`), END]);
    const rootfs = { type: 'layers', diff_ids: [sha256(layer)] };
    const config = keep(oci('config.v1+json'), { architecture, os: 'linux', rootfs });
    const [mediaType, layers] = [oci('manifest.v1+json'), [keep(oci('layer.v1.tar+gzip'), gzipSync(layer))]];
    return {
      ...keep(mediaType, { schemaVersion: 2, mediaType, config, layers }),
      platform: { os: 'linux', architecture },
    };
  };
  const index = (name: string) => {
    const manifests = ['arm64', 'amd64'].map((architecture) => build(name, architecture));
    return keep(oci('index.v1+json'), { schemaVersion: 2, mediaType: oci('index.v1+json'), manifests });
  };

  // As an object store does, it turns away a request that brings the registry's token along.
  const store = await listen(({ url = '', headers }, response) => {
    const path = url.slice(1);
    requests.push(`store ${path}`);
    response.writeHead(headers.authorization ? 400 : 200).end(own.get(path) ?? blobs.get(path));
  });
  const host: string = await listen(({ url = '', headers }, response) => {
    const path = url.replace(/\?.*/, '');
    const answer = (body?: string | Buffer | null) => void response.writeHead(body ? 200 : 404).end(body ?? '');
    if (path === '/token')
      return headers.authorization === basic ? answer(`{"token": "${TOKEN}"}`) : void response.writeHead(401).end();
    const [, name, kind, reference = ''] = /^\/v2\/(.+)\/(manifests|blobs)\/(.+)$/.exec(path) ?? [];
    if (name && headers.authorization !== `Bearer ${TOKEN}`)
      return void response
        .writeHead(401, { 'www-authenticate': `Bearer realm="http://${host}/token",service="x"` })
        .end();
    requests.push(path);
    if (own.has(path)) return answer(own.get(path));
    if (kind === 'blobs')
      return void response.writeHead(307, { location: `http://${store}/${reference}` }).end('moved');
    if (kind)
      return answer(blobs.get(reference.startsWith('sha256:') ? reference : index(`${name}:${reference}`).digest));
    answer(path);
  });
  const url = `http://${host}`;
  return { host, url, own, requests, keep, build, index, credentials: [{ registry: host, ...LOGIN }] };
}

export type Internet = Awaited<ReturnType<typeof internet>>;

/** An inventory's variables for it. Its files are no real releases, so each gets a URL and a digest of its own. */
export function varsFor({ host, url }: Internet, versions: string[]): object {
  const programs = {
    ...{ kubeadm: 'kubeadm_checksums', kubelet: 'kubelet_checksums', kubectl: 'kubectl_checksums' },
    ...{ containerd: 'containerd_archive_checksums', runc: 'runc_checksums' },
    ...{ cni: 'cni_binary_checksums', etcd: 'etcd_binary_checksums' },
  };
  const fixed = { containerd_version: '2.1.9', runc_version: '1.3.6', cni_version: '1.9.1', etcd_version: '3.5.33' };
  const downloads = Object.entries(programs).flatMap(([program, table]) => {
    const variable = program.startsWith('kube') ? 'kube_version' : `${program}_version`;
    const digests = (arch: string) =>
      (fixed[variable] ? [fixed[variable]] : versions).map((version) => [
        version,
        createHash(program === 'runc' ? 'sha512' : 'sha256')
          .update(`/${program}/${version}/${arch}`)
          .digest('hex'),
      ]);
    return [
      [`${program}_download_url`, `${url}/${program}/{{ ${variable} }}/{{ image_arch }}`],
      [table, { amd64: Object.fromEntries(digests('amd64')), arm64: Object.fromEntries(digests('arm64')) }],
    ];
  });
  return {
    ...fixed,
    ...Object.fromEntries(downloads),
    kube_version: versions[0],
    download_retries: 1,
    containerd_registries_mirrors: [{ prefix: '_default', server: url, mirrors: [] }],
    containerd_registry_auth: [{ registry: host, ...LOGIN }],
  };
}
