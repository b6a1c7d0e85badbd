import type { Artifact } from '../downloads.ts';

/** How files and images reach the hosts, where each host does not simply download its own. */
export interface Supply {
  /** The only source, as a `file:` URL. `id` is the inventory's, and from the plan on that of the bundle it verified. */
  bundle?: { url: string; id?: string };
  cache?: CacheSettings;
  /** Servers that keep each public site in a folder of its name. They are tried in order, before the site itself. */
  mirrors?: string[];
  /** For a new bundle to hold, beside those that Keelson finds. */
  extraImages?: string[];
  /** Whether a host's verified downloads outlive the operation. */
  keepOnHosts?: boolean;
  /** By default an image is fetched beforehand, unless the host has it. */
  pull?: 'always' | 'on demand';
}

/** A folder on the worker, through which each file and image passes once. */
export interface CacheSettings {
  /** As a `file:` URL. */
  url: string;
  /** Who fetches what the folder lacks: the worker, one host for all, or the host that needs it. */
  fetcher: 'worker' | 'delegate' | 'self';
  /** An inventory name. By default, the first control plane that answers. */
  delegate?: string;
  /** What the add-ons run. The plan fills it in. */
  images?: string[];
}

const PUBLIC_SITE =
  /^https:\/\/(dl\.k8s\.io|github\.com|raw\.githubusercontent\.com|get\.helm\.sh|storage\.googleapis\.com)\//;

/** The places to try for a URL, in order. One that the inventory has pointed elsewhere is left alone. */
export function placesOf(url: string, { mirrors = [] }: Supply): string[] {
  if (!PUBLIC_SITE.test(url)) return [url];
  return [...mirrors.map((mirror) => `${mirror.replace(/\/+$/, '')}/${url.slice('https://'.length)}`), url];
}

/** Without the login, and without the query, in which signed URLs carry theirs. */
export function publicForm(url: string): string {
  return url.replace(/(?<=:\/\/)[^/]*@/, '').replace(/[?#].*/, '');
}

export interface Place {
  url: string;
  checksumUrl?: string;
}

export function placesOfFile({ urls, checksumUrls }: Artifact, supply: Supply): Place[] {
  return urls.flatMap((given, index) => {
    const checksums = placesOf(checksumUrls[index] ?? '', supply);
    return placesOf(given, supply).map((url, nth) => ({ url, checksumUrl: checksums[nth] }));
  });
}
