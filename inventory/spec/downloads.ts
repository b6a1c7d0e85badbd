import type { ToolName } from '../../cluster/addons/tools.ts';
import type { JsonObject } from '../../cluster/json.ts';
import type { RuntimeProgram } from '../../cluster/runtimes/settings.ts';
import type { Arch, DownloadSource, Program } from '../../cluster/spec.ts';
import type { Inventory } from '../ansible/inventory.ts';
import { show } from '../reader.ts';
import { machinePlaceholders, RUNTIME_SOURCES } from '../runtimes/sources.ts';
import type { Scope } from '../scope.ts';
import { sealSecrets } from '../sealing.ts';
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
  const names = Object.values({ ...PROGRAMS, ...TOOL_SOURCES, ...RUNTIME_SOURCES }).find((names) => names.url === url);
  if (!names) return undefined;
  const version = String(inventory.value(host, names.version)?.value);
  const ownUrl = inventory.explain(host, url).at(-1)?.raw;
  // A URL from the time when versions had a v counts on it, unless it has its own.
  const needsV = typeof ownUrl === 'string' && version.startsWith('v') && !/v\{\{\s*\w+_version/.test(ownUrl);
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
    return [sealSecrets(variable, given, parsed.data as string, { host, variable: url }) as string];
  }
  if (given && scope.has(url)) {
    const shown = given.secretPaths.length > 0 || String(given.value).includes('@') ? 'not valid' : show(given.value);
    scope.refuse(url, `${url} is ${shown}.`, `Make it ${variable.kind.expects}.`);
  }
  const plain = withPlaceholders(inventory.within({ overrides: { ...defaults, [version]: '0' } }), host, url);
  return [String(plain?.value(host, url)?.value)];
}

export function sourceOf(scope: Scope, names: Names): DownloadSource {
  const table = scope.get(names.digests) ?? {};
  const digests = ARCHITECTURES.filter((arch) => table[arch]).map((arch) => {
    const known = Object.entries(table[arch] ?? {}).filter(([, digest]) => digest !== undefined);
    return [arch, Object.fromEntries(known.map(([version, digest]) => [version.replace(/^v/, ''), digest]))];
  });
  return {
    urls: urlsOf(scope, names),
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
