/** Downloads into memory. At one site only the hosts reach the mirror, and at another only the worker does. */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { Source } from '../../cluster/addons/addon.ts';
import { manifestIn } from '../../cluster/bundle/format.ts';
import { placesOf, publicForm } from '../../cluster/bundle/supply.ts';
import { Refused } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import type { DownloadOptions } from '../../cluster/spec.ts';
import { agentWith } from '../bundle/http.ts';
import { admitFile } from '../confinement.ts';
import { lacking } from '../bundle/archive.ts';
import { openBundle } from '../bundle/open.ts';
import { messageOf } from '../session.ts';
import { curl, type Downloader } from '../host/downloads.ts';
import { tail } from '../remote.ts';

const LARGEST = 16 * 2 ** 20;
const PATIENCE_MS = 120_000;

export type Route = (url: string) => Promise<Buffer>;

export function throughHost(from: Downloader): Route {
  return async (url) => {
    const { code, stdout, stderr } = await from.host.ask(
      sh`{ ${curl(from, url, '-')}; } | head -c ${LARGEST + 1} | base64 -w 0`,
    );
    const bytes = Buffer.from(stdout, 'base64');
    if (code !== 0 && bytes.length <= LARGEST) throw new Error(`On ${from.host.name}: ${tail(stderr, 1)}.`);
    return bytes;
  };
}

export function throughWorker({ validateCertificates }: DownloadOptions, signal: AbortSignal): Route {
  return async (text) => {
    const url = new URL(text);
    const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
    const headers: Record<string, string> = url.username
      ? { authorization: `Basic ${Buffer.from(login).toString('base64')}` }
      : {};
    url.username = url.password = '';
    const { fetch } = await import('undici');
    const dispatcher = await agentWith({ rejectUnauthorized: validateCertificates });
    try {
      const response = await fetch(url, {
        headers,
        dispatcher,
        signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
      });
      if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
      const chunks: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
        chunks.push(chunk);
        if ((size += chunk.length) > LARGEST) break;
      }
      return Buffer.concat(chunks);
    } catch (error) {
      throw new Error(`On the worker: ${messageOf((error as Error).cause ?? error)}.`);
    } finally {
      await dispatcher.destroy();
    }
  };
}

const fromDisk: Route = (url) => readFile(fileURLToPath(url));

export async function fetchSource(
  { url, digest }: Source,
  routes: Route[],
  attempts: number,
  signal: AbortSignal,
): Promise<Buffer> {
  if (url.startsWith('file:')) await admitFile(fileURLToPath(url));
  const failures = new Set<string>();
  const tries = url.startsWith('file:')
    ? [fromDisk]
    : Array.from({ length: Math.max(1, attempts) }, () => routes).flat();
  for (const route of tries) {
    signal.throwIfAborted();
    const bytes = await route(url).catch((error: unknown) => void failures.add(messageOf(error)));
    if (bytes === undefined) continue;
    if (bytes.length > LARGEST) throw new Refused(`${url} is larger than ${LARGEST / 2 ** 20} MiB.`);
    const algorithm = digest?.split(':')[0] ?? 'sha256';
    const found = `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
    if (found === (digest ?? found)) return bytes;
    failures.add(`It has the checksum ${found}, not ${digest}.`);
  }
  const remedy = url.startsWith('file:')
    ? 'It changed since the plan was made. Plan again.'
    : "Check the mirror, and the inventory's versions and checksums.";
  throw new Refused([{ severity: 'error', message: `${url} cannot be had. ${[...failures].join(' ')}`, remedy }]);
}

/** From the bundle if there is one, and else from the first mirror or site that has it. */
export async function fetchSupplied(
  source: Source,
  routes: Route[],
  options: DownloadOptions,
  signal: AbortSignal,
): Promise<Buffer> {
  if (options.bundle && !source.url.startsWith('file:')) {
    const bundle = await openBundle(options.bundle);
    const found = manifestIn(bundle.contents, source);
    if (found === undefined) throw lacking(bundle, [publicForm(source.url)]);
    return buffer(bundle.read(found));
  }
  const mirrored = placesOf(source.url, options).flatMap((url) =>
    routes.map(
      (route): Route =>
        () =>
          route(url),
    ),
  );
  return fetchSource(source, mirrored, options.attempts, signal);
}
