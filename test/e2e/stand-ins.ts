// A registry of images that the lab lacks. Each is one of the lab's own, with a script as its entry point.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createServer, type Server } from 'node:http';
import { join } from 'node:path';

const LAB_REGISTRY = 'http://10.77.0.1:5000/v2';
const MANIFEST = 'application/vnd.docker.distribution.manifest.v2+json';
export const STAND_INS = 'http://10.77.0.1:5001';

const digestOf = (body: string): string => `sha256:${createHash('sha256').update(body).digest('hex')}`;

async function derive(base: string, script: string): Promise<{ manifest: string; config: string }> {
  const [name] = base.split(':');
  const get = async (path: string) =>
    (await fetch(`${LAB_REGISTRY}/${path}`, { headers: { accept: MANIFEST } })).json();
  const original = await get(base.replace(':', '/manifests/'));
  const image = await get(`${name}/blobs/${original.config.digest}`);
  image.config.Entrypoint = ['busybox', 'sh', '-ec', script, 'stand-in'];
  const config = JSON.stringify(image);
  const described = { ...original.config, digest: digestOf(config), size: Buffer.byteLength(config) };
  return { config, manifest: JSON.stringify({ ...original, config: described }) };
}

/** `images` are by repository, without the registry. Every tag of one is the same image. It serves `folder` too. */
export async function serveStandIns(
  images: Record<string, { base: string; script: string }>,
  folder: string,
): Promise<Server> {
  const entries = await Promise.all(
    Object.entries(images).map(async ([name, { base, script }]) => [name, await derive(base, script)] as const),
  );
  const derived = new Map(entries);
  return createServer((request, response) => {
    const { pathname } = new URL(request.url!, STAND_INS);
    if (!pathname.startsWith('/v2/')) {
      return void readFile(join(folder, pathname)).then(
        (body) => response.end(body),
        () => response.writeHead(404).end(),
      );
    }
    const [, name, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs)\/([^?]+)/.exec(request.url!) ?? [];
    const image = derived.get(name);
    if (!image) return void response.writeHead(404).end();
    if (kind === 'blobs' && reference !== digestOf(image.config)) {
      const location = `${LAB_REGISTRY}/${images[name].base.split(':')[0]}/blobs/${reference}`;
      return void response.writeHead(307, { location }).end();
    }
    const body = kind === 'blobs' ? image.config : image.manifest;
    const headers = { 'content-length': Buffer.byteLength(body), 'docker-content-digest': digestOf(body) };
    response.writeHead(200, { ...headers, 'content-type': MANIFEST }).end(body);
  })
    .listen(5001, '10.77.0.1')
    .unref();
}
