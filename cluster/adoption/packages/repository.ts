/** pkgs.k8s.io and its mirrors have a repository for each minor. The next one is found from those that a host has. */
import { minorOf } from '../../releases.ts';
import { sh } from '../../shell.ts';
import type { Repository } from '../../systems/system.ts';

/** A URL in it may hold a password. */
export type Source = Omit<Repository, 'name'>;

/** Stands for the minor in the inventory's `kubernetes_repository`. */
export const MINOR = '{minor}';

const MINOR_IN_URL = /(?<=[/:]v?)1\.\d\d(?=:?\/|$)/g;
const RETIRED = /^https?:\/\/(apt\.kubernetes\.io|packages\.cloud\.google\.com\/(apt|yum\/repos\/kubernetes))/;

export const READ_SOURCES = sh`for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources} /etc/{yum.repos.d,zypp/repos.d}/*.repo; do
  if [[ -f $file ]]; then cat "$file"; printf '\n\n'; fi
done`;

const asFileUrl = (path: string | undefined): string | undefined =>
  path?.startsWith('/') ? `file://${path}` : undefined;

/** A line of a sources.list. */
export function aptEntry(line: string): Source | undefined {
  const [, options = '', rest] = /^\s*deb\s+(?:\[([^\]]*)\]\s*)?([^#]+)/.exec(line) ?? [];
  const [url, suite, ...components] = rest?.trim().split(/\s+/) ?? [];
  if (url === undefined || suite === undefined) return undefined;
  const keyUrl = asFileUrl(/\bsigned-by=([^\s,]+)/.exec(options)?.[1]);
  return { url, suite, components, keyUrl, unsigned: /\btrusted=yes\b/.test(options) };
}

/** A paragraph of apt's newer format, or a section of a file for dnf or zypper. */
function stanza(text: string): Source | undefined {
  const field = (name: string): string[] =>
    new RegExp(`^${name}[ \\t]*[:=][ \\t]*(\\S.*)$`, 'im').exec(text)?.[1]?.trim().split(/\s+/) ?? [];
  const isOff = (name: string): boolean => /^(0|no|false)$/i.test(field(name)[0] ?? '');
  const [[uri], [baseurl]] = [field('URIs'), field('baseurl')];
  if (isOff('enabled')) return undefined;
  if (baseurl !== undefined) return { url: baseurl, keyUrl: field('gpgkey')[0], unsigned: isOff('gpgcheck') };
  if (uri === undefined) return undefined;
  const [keyUrl, unsigned] = [asFileUrl(field('Signed-By')[0]), field('Trusted')[0] === 'yes'];
  return { url: uri, suite: field('Suites')[0], components: field('Components'), keyUrl, unsigned };
}

/** Of what `READ_SOURCES` printed, those that are in use. */
export function sourcesIn(text: string): Source[] {
  const sections = text.split(/^(?=\[)/m);
  const stanzas = sections.flatMap((section) => (section.startsWith('[') ? [section] : section.split(/\n\s*\n/)));
  return [...text.split('\n').map(aptEntry), ...stanzas.map(stanza)].filter((source) => source !== undefined);
}

function isPerMinor({ url }: Source): boolean {
  return url.search(MINOR_IN_URL) >= 0 && /k8s|kube|core:?\/stable/i.test(url) && !/cri-o|libcontainers/.test(url);
}

function upstream(format: string): Source {
  return { url: `https://pkgs.k8s.io/core:/stable:/v${MINOR}/${format}/` };
}

/**
 * Undefined if the host has no such repository, and then those that it has must hold the release. The key has been
 * renewed since many hosts got it, so it is fetched anew wherever TLS vouches for it.
 */
export function repositoryFor(
  kubernetes: string,
  format: string,
  sources: Source[],
  stated?: Source,
): Repository | undefined {
  const minor = minorOf(kubernetes);
  const retired = sources.some(({ url }) => RETIRED.test(url));
  const source = stated ?? sources.find(isPerMinor) ?? (retired ? upstream(format) : undefined);
  if (source === undefined) return undefined;
  const moved = (text: string): string => text.replace(MINOR_IN_URL, minor).replaceAll(MINOR, minor);
  const url = moved(source.url);
  const published = `${url.replace(/\/$/, '')}/${format === 'deb' ? 'Release.key' : 'repodata/repomd.xml.key'}`;
  const isLocal = source.keyUrl === undefined || source.keyUrl.startsWith('file:');
  const fresh = url.startsWith('https:') && /\/(deb|rpm)\/?$/.test(url) && !source.unsigned;
  const keyUrl = isLocal ? (fresh ? published : source.keyUrl) : moved(source.keyUrl ?? '');
  return { ...source, name: `keelson-kubernetes-${minor}`, url, keyUrl };
}

/** apt stops at a second entry for one repository, if that names another key file. */
export function isAmong({ url }: Source, sources: Source[]): boolean {
  const bare = (text: string): string => text.replace(/^\w+:\/\/([^/]*@)?|\/+$/g, '');
  return sources.some((source) => bare(source.url) === bare(url));
}
