import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ToolName } from '../../cluster/addons/tools.ts';
import type { CacheSettings, Supply } from '../../cluster/bundle/supply.ts';
import type { JsonObject } from '../../cluster/json.ts';
import type { RuntimeProgram } from '../../cluster/runtimes/settings.ts';
import type { Arch, DownloadSource, Program } from '../../cluster/spec.ts';
import type { Inventory } from '../ansible/inventory.ts';
import { show } from '../reader.ts';
import { machinePlaceholders, RUNTIME_SOURCES } from '../runtimes/sources.ts';
import type { Scope } from '../scope.ts';
import { sealSecrets } from '../sealing.ts';
import type { Urls } from '../variables/downloads.ts';
import { VARIABLES, type Name } from '../variables/table.ts';
import type { Variable } from '../variables/variable.ts';

interface Names {
  url: Extract<Name, `${string}_download_url`>;
  version: Extract<Name, `${string}_version`>;
  digests: Extract<Name, `${string}_checksums`>;
  digest: Extract<Name, `${string}_checksum`>;
}

// prettier-ignore
const PROGRAMS: Record<Exclude<Program, RuntimeProgram>, Names> = {
  kubeadm: { url: 'kubeadm_download_url', version: 'kube_version', digests: 'kubeadm_checksums', digest: 'kubeadm_binary_checksum' },
  kubelet: { url: 'kubelet_download_url', version: 'kube_version', digests: 'kubelet_checksums', digest: 'kubelet_binary_checksum' },
  kubectl: { url: 'kubectl_download_url', version: 'kube_version', digests: 'kubectl_checksums', digest: 'kubectl_binary_checksum' },
  containerd: { url: 'containerd_download_url', version: 'containerd_version', digests: 'containerd_archive_checksums', digest: 'containerd_archive_checksum' },
  runc: { url: 'runc_download_url', version: 'runc_version', digests: 'runc_checksums', digest: 'runc_binary_checksum' },
  cniPlugins: { url: 'cni_download_url', version: 'cni_version', digests: 'cni_binary_checksums', digest: 'cni_binary_checksum' },
  etcd: { url: 'etcd_download_url', version: 'etcd_version', digests: 'etcd_binary_checksums', digest: 'etcd_binary_checksum' },
};

// prettier-ignore
export const TOOL_SOURCES: Record<ToolName, Names> = {
  helm: { url: 'helm_download_url', version: 'helm_version', digests: 'helm_archive_checksums', digest: 'helm_archive_checksum' },
  crictl: { url: 'crictl_download_url', version: 'crictl_version', digests: 'crictl_checksums', digest: 'crictl_binary_checksum' },
  nerdctl: { url: 'nerdctl_download_url', version: 'nerdctl_version', digests: 'nerdctl_archive_checksums', digest: 'nerdctl_archive_checksum' },
  calicoctl: { url: 'calicoctl_download_url', version: 'calico_ctl_version', digests: 'calicoctl_binary_checksums', digest: 'calicoctl_binary_checksum' },
};

const ARCHITECTURES: Arch[] = ['amd64', 'arm64'];

/** The inventory in which a download's URL comes out with `{version}` and `{arch}`. Undefined for any other variable. */
export function withPlaceholders(inventory: Inventory, host: string, url: string): Inventory | undefined {
  const first = url.replace('_alternate_', '_');
  const names = Object.values({ ...PROGRAMS, ...TOOL_SOURCES, ...RUNTIME_SOURCES }).find((one) => one.url === first);
  if (!names) return undefined;
  const version = String(inventory.value(host, names.version)?.value);
  const ownUrl = inventory.explain(host, url).at(-1)?.raw;
  // A URL from the time when versions had a v counts on it, unless it has its own.
  const needsV = !!ownUrl && version.startsWith('v') && !/v\{\{\s*\w+_version/.test(JSON.stringify(ownUrl));
  const overrides: JsonObject = {
    [names.version]: `${needsV ? 'v' : ''}{version}`,
    image_arch: '{arch}',
    host_architecture: '{arch}',
    ansible_system: 'Linux',
    ...machinePlaceholders(url),
  };
  if (ownUrl === null || ownUrl === '') overrides[url] = VARIABLES.get(url)?.defaults.kubespray ?? '';
  return inventory.within({ overrides });
}

function urlsOf(scope: Scope, { url, version }: Names): string[] {
  const host = scope.hostFor(url);
  const { inventory, defaults } = scope.source;
  const variable = VARIABLES.get(url) as Variable;
  const usable =
    scope.has(version) && scope.given(version) === undefined
      ? inventory.within({ overrides: { [version]: '0' } })
      : inventory;
  const given = scope.reader.evaluate(host, url, withPlaceholders(usable, host, url));
  const parsed = variable.kind.schema.safeParse(given?.value);
  if (given && parsed.success) {
    return [sealSecrets(variable, given, parsed.data as Urls, { host, variable: url }) as Urls].flat();
  }
  if (given && scope.has(url)) {
    const shown = given.secretPaths.length > 0 || String(given.value).includes('@') ? 'not valid' : show(given.value);
    scope.refuse(url, `${url} is ${shown}.`, `Make it ${variable.kind.expects}.`);
  }
  if (variable.defaults.kubespray === undefined) return [];
  const plain = withPlaceholders(inventory.within({ overrides: { ...defaults, [version]: '0' } }), host, url);
  return [String(plain?.value(host, url)?.value)];
}

export function sourceOf(scope: Scope, names: Names): DownloadSource {
  const table = scope.get(names.digests) ?? {};
  const digests = ARCHITECTURES.filter((arch) => table[arch]).map((arch) => {
    const known = Object.entries(table[arch] ?? {}).filter(([, digest]) => digest !== undefined);
    return [arch, Object.fromEntries(known.map(([version, digest]) => [version.replace(/^v/, ''), digest]))];
  });
  const url = 'calicoctl_alternate_download_url';
  const alternates = names.url === 'calicoctl_download_url' && scope.has(url) ? urlsOf(scope, { ...names, url }) : [];
  return {
    urls: [...urlsOf(scope, names), ...alternates],
    digests: Object.fromEntries(digests) as DownloadSource['digests'],
    digest: scope.get(names.digest),
  };
}

export function downloadsOf(scope: Scope): Record<Program, DownloadSource> {
  // Read for their problems' sake: the URLs take them in through templates.
  scope.get('dl_k8s_io_url');
  scope.get('github_url');
  const isStatic = scope.get('containerd_static_binary');
  const containerd: Names = {
    ...PROGRAMS.containerd,
    ...(isStatic && { digests: 'containerd_static_archive_checksums', digest: 'containerd_static_archive_checksum' }),
    ...(scope.has('containerd_checksum') && { digest: 'containerd_checksum' }),
  };
  const sources = Object.entries({ ...PROGRAMS, containerd }).map(([program, names]) => [
    program,
    sourceOf(scope, names),
  ]);
  return Object.fromEntries(sources) as Record<Program, DownloadSource>;
}

function onWorker(scope: Scope, path: string): string {
  return pathToFileURL(resolve(scope.source.directory, path.replace(/^~(?=\/|$)/, homedir))).href;
}

function cacheOf(scope: Scope): CacheSettings | undefined {
  const url = onWorker(scope, scope.peek('download_cache_dir'));
  const [once, local] = [scope.get('download_run_once'), scope.get('download_localhost')];
  const [forced, delegate] = [scope.get('download_force_cache'), scope.peek('download_delegate')];
  if (local || (once && delegate === 'localhost')) return { url, fetcher: 'worker' };
  if (!once) return forced ? { url, fetcher: 'self' } : undefined;
  const { inventory } = scope.source;
  const able = inventory.hosts.includes(delegate ?? '') ? inventory.value(delegate ?? '', 'group_names')?.value : [];
  if (
    delegate !== undefined &&
    ![able].flat().some((group) => /^(etcd|kube[_-](control_plane|master))$/.test(String(group)))
  ) {
    const message = `download_delegate is ${delegate}, which is no control plane and no etcd host.`;
    scope.refuse('download_delegate', message, 'Name one of those, or localhost.');
  }
  return { url, fetcher: 'delegate', ...(delegate !== undefined && { delegate }) };
}

/** Holds only what the inventory asks for. */
export function supplyOf(scope: Scope): Supply {
  // Other variables may make a URL of a bare host, or use it for anything else.
  const repository = /^https?:\/\/\S+$/.test(scope.peek('files_repo') ?? '') ? scope.get('files_repo') : undefined;
  const mirrors = [...(repository ? [repository] : []), ...(scope.get('keelson_download_mirrors') ?? [])];
  const [path, id, cache] = [scope.peek('keelson_bundle'), scope.get('keelson_bundle_id'), cacheOf(scope)];
  const extraImages = scope.get('keelson_bundle_images');
  const always = [scope.get('download_always_pull'), ...scope.everywhere('download_always_pull')].includes(true);
  const beforehand = [scope.get('download_container'), ...scope.everywhere('download_container')].includes(true);
  return {
    ...(path !== undefined && { bundle: { url: onWorker(scope, path), ...(id && { id }) } }),
    ...(cache && { cache }),
    ...(mirrors.length > 0 && { mirrors }),
    ...(extraImages && { extraImages }),
    ...(scope.get('download_keep_remote_cache') && { keepOnHosts: true }),
    ...(beforehand ? always && { pull: 'always' } : { pull: 'on demand' }),
  };
}
