/** Programs that are on hosts for people's sake. Nothing runs on them, so changing one restarts nothing. */
import { archOf, beside, type Artifact } from '../downloads.ts';
import { KUBERNETES } from '../layout.ts';
import { criEndpoint } from '../runtimes/table.ts';
import type { NodeScope } from '../scope.ts';
import { sh } from '../shell.ts';
import type { DownloadSource, HostFile } from '../spec.ts';
import { toYaml } from '../yaml.ts';
import { TOOL_DIGESTS } from './digests.ts';

export const TOOL_NAMES = ['helm', 'crictl', 'nerdctl', 'calicoctl'] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

export interface ToolSpec {
  name: ToolName;
  /** Without it, a host keeps the one it has. */
  version?: string;
  source: DownloadSource;
  /** Settings for its wrapper or its configuration. */
  settings?: Record<string, string>;
}

interface Tool {
  defaultVersion(kubernetes: string): string;
  everyNode: boolean;
  /** Its path in the archive, if it comes in one. */
  member?(arch: string): string;
  publishedName(version: string, arch: string): string;
  checksumFile(published: string): string;
  files?(scope: NodeScope, settings: Record<string, string>): HostFile[];
}

export const TOOLS: Record<ToolName, Tool> = {
  helm: {
    defaultVersion: () => '4.2.4',
    everyNode: false,
    member: (arch) => `linux-${arch}/helm`,
    publishedName: (version, arch) => `helm-v${version}-linux-${arch}.tar.gz`,
    checksumFile: (published) => `${published}.sha256sum`,
  },
  crictl: {
    defaultVersion: (kubernetes) => kubernetes.replace(/^(\d+\.\d+).*/, '$1.0'),
    everyNode: true,
    member: () => 'crictl',
    publishedName: (version, arch) => `crictl-v${version}-linux-${arch}.tar.gz`,
    checksumFile: (published) => `${published}.sha256`,
    files: ({ host }) => [
      {
        path: '/etc/crictl.yaml',
        mode: '0644',
        content: toYaml({ 'runtime-endpoint': criEndpoint(host), 'image-endpoint': criEndpoint(host), timeout: 30 }),
      },
    ],
  },
  nerdctl: {
    defaultVersion: () => '2.3.0',
    everyNode: true,
    member: () => 'nerdctl',
    publishedName: (version, arch) => `nerdctl-${version}-linux-${arch}.tar.gz`,
    checksumFile: () => 'SHA256SUMS',
    files: ({ host }, { snapshotter = host.settings.containerd.snapshotter }) => {
      const fields = {
        address: criEndpoint(host),
        namespace: 'k8s.io',
        snapshotter,
        cni_path: KUBERNETES.cniBin,
        cgroup_manager: 'systemd',
        hosts_dir: ['/etc/containerd/certs.d'],
      };
      const content = Object.entries(fields)
        .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
        .join('');
      return [{ path: '/etc/nerdctl/nerdctl.toml', mode: '0644', content }];
    },
  },
  calicoctl: {
    defaultVersion: () => '3.32.1',
    everyNode: false,
    publishedName: (_version, arch) => `calicoctl-linux-${arch}`,
    checksumFile: () => 'SHA256SUMS',
    files: ({ cluster }, environment) => {
      const exports = Object.entries(environment).map(([name, value]) => sh`export ${`${name}=${value}`}`);
      const script = sh`${[...exports, sh`exec ${`${cluster.binDir}/calicoctl`} --allow-version-mismatch "$@"`]}`;
      return [{ path: `${cluster.binDir}/calicoctl.sh`, mode: '0755', content: `#!/bin/bash\n${script.source}\n` }];
    },
  },
};

export function toolArtifact({ name, source }: ToolSpec, version: string, machine: string): Artifact {
  const arch = archOf(machine) ?? 'amd64';
  const tool = TOOLS[name];
  const urls = source.urls.map((url) => url.replaceAll('{version}', version).replaceAll('{arch}', arch));
  const shipped = TOOL_DIGESTS[`${name} ${version}`]?.[arch === 'amd64' ? 0 : 1];
  const digest = source.digest ?? source.digests[arch]?.[version] ?? (shipped && `sha256:${shipped}`);
  const publishedName = tool.publishedName(version, arch);
  const checksumUrls = digest === undefined ? urls.map((url) => beside(url, tool.checksumFile(publishedName))) : [];
  return { program: name, version, fileName: `${name}-${version}-${arch}`, urls, digest, checksumUrls, publishedName };
}
