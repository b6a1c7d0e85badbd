/** GET requests from the worker or through a host, streamed, with redirects followed the same way for both. */
import { readFile } from 'node:fs/promises';
import { Writable } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { rootCertificates } from 'node:tls';
import type { buildConnector, Dispatcher } from 'undici';
import { basic } from '../../cluster/bundle/registries.ts';
import { publicForm } from '../../cluster/bundle/supply.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import { admitPath } from '../confinement.ts';
import { proxySettings } from '../http-proxy.ts';
import { tail, type Remote } from '../remote.ts';
import { messageOf } from '../session.ts';
import { ConnectionLost } from '../ssh/shell.ts';

const REDIRECTS = 10;
const SILENCE_SECONDS = 60;

export interface Request {
  url: string;
  headers?: Record<string, string>;
  insecure?: boolean;
  /** Paths on the machine that asks. */
  ca?: string[];
  client?: string[];
}

export interface Reply {
  status: number;
  /** By their names in lower case. */
  headers: Record<string, string | undefined>;
}

/** One request. The body goes to `sink`, which is not ended. */
export type Http = (request: Request, sink: Writable) => Promise<Reply>;

/** A way to the network, and how hard to try. */
export interface Line {
  http: Http;
  attempts: number;
  validateCertificates: boolean;
  signal: AbortSignal;
}

/** Through the worker's proxies, if it has any. Destroy it after use. */
export async function agentWith(tls: buildConnector.BuildOptions): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');
  const proxies = proxySettings(process.env);
  return proxies ? new EnvHttpProxyAgent({ ...proxies, connect: tls, requestTls: tls }) : new Agent({ connect: tls });
}

export function fromWorker(signal: AbortSignal): Http {
  // The inventory names the hosts' files, which the worker need not have.
  const ifThere = async (path?: string): Promise<string | undefined> => {
    if (!path) return undefined;
    await admitPath(path);
    return readFile(path, 'utf8').catch(() => undefined);
  };
  return async ({ url, headers, insecure, ca = [], client = [] }, sink) => {
    const authorities = (await Promise.all(ca.map(ifThere))).filter((one) => one !== undefined);
    const tls = {
      rejectUnauthorized: !insecure,
      ...(authorities.length > 0 && { ca: [...rootCertificates, ...authorities] }),
      cert: await ifThere(client[0]),
      key: await ifThere(client[1] || client[0]),
    };
    const { request: send } = await import('undici');
    const dispatcher = await agentWith(tls);
    try {
      const timeout = SILENCE_SECONDS * 1000;
      const reply = await send(url, {
        headers: { 'user-agent': 'keelson', ...headers },
        ...{ dispatcher, signal, headersTimeout: timeout, bodyTimeout: timeout },
      });
      await pipeline(reply.body, sink, { end: false });
      const fields = Object.entries(reply.headers).map(([name, value]) => [name, [value].flat()[0]] as const);
      return { status: reply.statusCode, headers: Object.fromEntries(fields) };
    } finally {
      await dispatcher.destroy();
    }
  };
}

/** Nothing is stored on the host. Logins reach curl on standard input. */
export function fromHost(host: () => Promise<Remote>, proxy: Record<string, string>): Http {
  return async ({ url, headers = {}, insecure, ca = [], client: [certificate, key] = [] }, sink) => {
    const settings = [
      ['url', url],
      ...Object.entries(headers).map(([name, value]) => ['header', `${name}: ${value}`]),
      ...(certificate === undefined
        ? []
        : [
            ['cert', certificate],
            ['key', key || certificate],
          ]),
    ].map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
    const remote = await host();
    const { code, stderr } = await remote.ask(
      sh`${Object.entries(proxy).map(([name, value]) => sh`export ${`${name}=${value}`}`)}
scratch=$(mktemp -d); discard() { rm -rf "$scratch"; }; trap discard EXIT
${ca.length > 0 ? sh`cat ${ca} >"$scratch/ca"; export CURL_CA_BUNDLE=$scratch/ca` : sh``}
printf %s ${settings.join('')} |
  curl --config - --globoff --silent --show-error ${insecure ? ['--insecure'] : []} --connect-timeout 15 --speed-limit 1000 --speed-time ${SILENCE_SECONDS} --dump-header "$scratch/headers" --output -
cat "$scratch/headers" >&2`,
      { stdout: sink },
    );
    if (code !== 0) throw new Error(`on ${remote.name}, ${tail(stderr, 1)}`);
    // A proxy's answer comes first.
    const [status = '', ...lines] = (stderr.split(/^HTTP\/\S+ /m).at(-1) ?? '').split(/\r?\n/);
    const fields = lines.map((line) => /^([^:]+):\s*(.*)$/.exec(line) ?? []);
    return {
      status: parseInt(status, 10),
      headers: Object.fromEntries(fields.map(([, name = '', value]) => [name.toLowerCase(), value])),
    };
  };
}

/** A login in the URL becomes a header. Headers go no further than the server that they were meant for. */
export async function follow<S extends Writable>(
  { http, validateCertificates }: Line,
  first: Request,
  newSink: () => S,
): Promise<Reply & { sink: S }> {
  let request: Request = { ...first, insecure: first.insecure || !validateCertificates };
  for (let hop = 0; hop <= REDIRECTS; hop++) {
    const url = new URL(request.url);
    if (!['http:', 'https:'].includes(url.protocol)) throw new Error(`it leads to a ${url.protocol} URL`);
    const headers = { ...request.headers };
    if (url.username) headers.authorization = basic(decodeURIComponent(url.username), decodeURIComponent(url.password));
    url.username = url.password = '';
    const sink = newSink();
    const written = finished(sink);
    written.catch(() => undefined);
    const reply = await http({ ...request, url: url.href, headers }, sink).catch(async (error: unknown) => {
      sink.destroy();
      await written.catch(() => undefined);
      throw error;
    });
    sink.end();
    await written;
    const { location } = reply.headers;
    if (![301, 302, 303, 307, 308].includes(reply.status) || location === undefined) return { ...reply, sink };
    const next = new URL(location, url);
    request = { ...request, url: next.href, headers: next.origin === url.origin ? headers : {} };
  }
  throw new Error(`it redirects more than ${REDIRECTS} times`);
}

/** A body that is small enough to hold. */
export class Gathered extends Writable {
  readonly #chunks: Buffer[] = [];
  #size = 0;

  constructor(readonly mostMiB: number) {
    super();
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    done(this.#size > this.mostMiB * 2 ** 20 ? new Error(`it is larger than ${this.mostMiB} MiB`) : undefined);
  }

  get bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }
}

export function requireOk<R extends Reply>(reply: R): R {
  if (reply.status !== 200) throw new Error(`HTTP ${reply.status}`);
  return reply;
}

export async function readSmall(line: Line, request: Request, mostMiB = 1): Promise<Buffer> {
  return requireOk(await follow(line, request, () => new Gathered(mostMiB))).sink.bytes;
}

/** Tries each place in order, and the round again after a pause. Refuses with what each of them said. */
export async function fromAny<P extends { url: string }, T>(
  { attempts, signal }: Line,
  what: string,
  places: P[],
  take: (place: P) => Promise<T>,
): Promise<T> {
  const failures = new Set<string>();
  for (let attempt = 0; attempt < Math.max(1, attempts); attempt++) {
    await sleep(attempt * 1000, undefined, { signal });
    for (const place of places) {
      try {
        return await take(place);
      } catch (error) {
        if (signal.aborted || [ConnectionLost, NeedsPerson, Refused].some((kind) => error instanceof kind)) throw error;
        const reason = messageOf(error) || String((error as NodeJS.ErrnoException).code);
        failures.add(`${publicForm(place.url)}: ${reason.replace(/\.$/, '')}.`);
      }
    }
  }
  const remedy = "Check the mirror, and the inventory's versions and checksums.";
  throw new Refused([{ severity: 'error', message: `${what} cannot be had. ${[...failures].join(' ')}`, remedy }]);
}
