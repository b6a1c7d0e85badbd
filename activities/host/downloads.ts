import { setTimeout as sleep } from 'node:timers/promises';
import { placesOfFile, type Place } from '../../cluster/bundle/supply.ts';
import { PROGRAMS, versionOf } from '../../cluster/components.ts';
import { archOf, artifact, digestFromChecksumFile, type Artifact } from '../../cluster/downloads.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { DownloadOptions, Program, Release } from '../../cluster/spec.ts';
import { clusterFor } from '../../cluster/systems/own-programs.ts';
import { deliverFile } from '../bundle/deliver.ts';
import { delegatesOf, depotFor } from '../bundle/depot.ts';
import { tail, type Remote } from '../remote.ts';
import { here, type NodeSession, type Session } from '../session.ts';
import { putPrivate } from './files.ts';

const CURL_CANNOT_WRITE = 23;
const WRONG_DIGEST = 65;

class DownloadFailed extends Error {}

/** In the words of the kernel, and of apt. It is no fault of a mirror's, and a person can mend it and go on. */
export function tellsOfFullDisk(output: string): boolean {
  return /No space left on device|enough free space/.test(output);
}

/** A host that downloads. */
export interface Downloader {
  host: Remote;
  proxy: Record<string, string>;
  options: DownloadOptions;
  signal: AbortSignal;
  /** Those that may fetch for all, under `download_run_once`. */
  delegates?: Remote[];
}

export function downloaderOn(session: Session, host: Remote, proxy: Downloader['proxy']): Downloader {
  const { cluster, signal } = session;
  return { host, proxy, options: cluster.downloadOptions, signal, delegates: delegatesOf(session) };
}

export function downloaderOf(session: NodeSession): Downloader {
  return downloaderOn(session, here(session), session.host.settings.proxy);
}

/** The URL and the proxies may hold passwords, so they reach curl on standard input and in its environment. */
export function curl({ proxy, options }: Downloader, url: string, output: string): Script {
  const proxies = Object.entries(proxy).map(([name, value]) => sh`export ${`${name}=${value}`}`);
  const insecure = options.validateCertificates ? [] : ['--insecure'];
  return sh`${proxies}
printf 'url = %s\n' ${JSON.stringify(url)} |
  curl --config - --globoff --fail --silent --show-error --location ${insecure} --connect-timeout 15 --speed-limit 1000 --speed-time 60 --output ${output}`;
}

/** Kept beside the download, so that what was staged can be installed while the mirror is away. */
async function publishedDigest(from: Downloader, file: Artifact, url: string): Promise<string> {
  const note = `${KEELSON.downloads}/${file.fileName}.digest`;
  const noted = await from.host.read('look in its cache', sh`cat ${note} 2>/dev/null || true`);
  if (noted !== '') return noted;
  const { code, stdout, stderr } = await from.host.ask(curl(from, url, '-'));
  const digest = code === 0 ? digestFromChecksumFile(stdout, file.publishedName) : undefined;
  if (digest === undefined) throw new DownloadFailed(`${url} gives no checksum. ${tail(stderr, 1)}`);
  return digest;
}

async function fetchFrom(from: Downloader, file: Artifact, { url, checksumUrl = '' }: Place): Promise<string> {
  const digest = file.digest ?? (await publishedDigest(from, file, checksumUrl));
  const [algorithm = '', expected = ''] = digest.split(':');
  const path = `${KEELSON.downloads}/${file.fileName}`;
  const partial = `${path}.partial`;
  // The lock is for an earlier attempt that is still downloading.
  const { code, stdout, stderr } = await from.host.attempt(sh`mkdir -p ${KEELSON.downloads}
exec 9>${`${KEELSON.downloads}/.${file.fileName}.lock`}; flock 9
digest() { openssl dgst ${`-${algorithm}`} -r "$1" | cut -d ' ' -f 1; }
[[ -f ${path} && $(digest ${path}) == ${expected} ]] && exit 0
discard() { rm -f ${partial}; }; trap discard EXIT
${curl(from, url, partial)}
found=$(digest ${partial})
[[ $found == ${expected} ]] || { echo "$found"; exit ${WRONG_DIGEST}; }
mv -f ${partial} ${path}
${file.digest === undefined ? putPrivate(`${path}.digest`, digest) : sh``}`);
  if (code === 0) return path;
  if (code === CURL_CANNOT_WRITE || tellsOfFullDisk(stderr)) {
    const cause = `cannot write ${file.program} ${file.version} to ${KEELSON.downloads}: ${tail(stderr, 1)}`;
    throw new NeedsPerson(`${from.host.name}: ${cause}\nMake room on that disk, then resume.`);
  }
  throw new DownloadFailed(
    code === WRONG_DIGEST
      ? `${url} has the checksum ${algorithm}:${stdout.trim()}, not ${digest}.`
      : `${url}: ${tail(stderr, 1)}`,
  );
}

/** Gives the path of a verified copy in the host's cache. */
export function download(session: NodeSession, seen: Observation, program: Program, release: Release): Promise<string> {
  const cluster = clusterFor(session.cluster, session.host);
  const version = versionOf(program, release);
  const final = cluster.versions[PROGRAMS[program].version] ?? version;
  const file = artifact(cluster, program, version, archOf(seen.machine.architecture) ?? 'amd64', final === version);
  return downloadFile(downloaderOf(session), file);
}

export async function downloadFile(from: Downloader, file: Artifact): Promise<string> {
  const { host, options, signal } = from;
  const depot = await depotFor(from);
  if (depot) return deliverFile(host, depot, file);
  const failures = new Set<string>();
  for (let attempt = 0; attempt < Math.max(1, options.attempts); attempt++) {
    await sleep(attempt * 1000, undefined, { signal });
    for (const place of placesOfFile(file, options)) {
      try {
        return await fetchFrom(from, file, place);
      } catch (error) {
        if (!(error instanceof DownloadFailed)) throw error;
        failures.add(error.message);
      }
    }
  }
  const message = `${file.program} ${file.version} cannot be had. ${[...failures].join(' ')}`;
  throw new Refused([
    {
      severity: 'error',
      host: host.name,
      message,
      remedy: "Check the mirror, and the inventory's versions and checksums.",
    },
  ]);
}
