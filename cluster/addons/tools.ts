/** Programs that are on hosts for people's sake. Nothing runs on them, so changing one restarts nothing. */
import { kubesprayOf } from '../adoption/kubespray/remembered.ts';
import { driftOf, type Component } from '../components.ts';
import { archOf, beside, type Artifact } from '../downloads.ts';
import type { Observation } from '../facts.ts';
import { KUBERNETES } from '../layout.ts';
import type { Change } from '../plan.ts';
import { criEndpoint, runtimeOf } from '../runtimes/table.ts';
import { isNode, type NodeScope } from '../scope.ts';
import { sh } from '../shell.ts';
import type { DownloadSource, HostFile } from '../spec.ts';
import { isWithheld } from '../take-over.ts';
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

export interface ToolDrift {
  install: { tool: ToolSpec; version: string }[];
  remove: ToolName[];
  settings: Component;
}

/** Those of the wanted that Kubespray put on this host, and that stay its own. */
export function withheldTools({ cluster, host }: NodeScope, tools: ToolSpec[], seen?: Observation): ToolName[] {
  const asked = tools.map(({ name }) => name).filter((name) => kubesprayOf(host)?.tools.includes(name));
  return asked.filter((name) => isWithheld(cluster, name) && !seen?.programs[name]);
}

export function toolDrift(scope: NodeScope, tools: ToolSpec[], seen?: Observation): ToolDrift {
  const { host, release } = scope;
  const theirs = withheldTools(scope, tools, seen);
  const wanted = tools.filter(
    ({ name }) =>
      !theirs.includes(name) &&
      (TOOLS[name].everyNode ? isNode(host) : host.roles.controlPlane) &&
      (name !== 'nerdctl' || runtimeOf(host).name === 'containerd'),
  );
  return {
    install: wanted.flatMap((tool) => {
      const has = seen?.programs[tool.name];
      // crictl speaks the runtime interface of its own minor, so it follows an upgrade.
      const stays = tool.name === 'crictl' ? undefined : has?.version;
      const version = tool.version ?? stays ?? TOOLS[tool.name].defaultVersion(release.kubernetes);
      return has?.version === version && !has.replaced ? [] : [{ tool, version }];
    }),
    remove: TOOL_NAMES.filter((name) => seen?.programs[name] && !wanted.some((tool) => tool.name === name)),
    settings: {
      name: 'tool-settings',
      programs: [],
      files: wanted.flatMap(({ name, settings = {} }) => TOOLS[name].files?.(scope, settings) ?? []),
    },
  };
}

export function toolChanges(scope: NodeScope, tools: ToolSpec[], seen: Observation): Change[] {
  const { install, remove, settings } = toolDrift(scope, tools, seen);
  const { files } = driftOf(settings, scope.release, seen);
  const actions = [
    ...install.map(({ tool, version }) => `install ${tool.name} ${version}`),
    ...remove.map((name) => `remove ${name}`),
    ...files.map(({ path, wanted }) => `${wanted ? 'write' : 'remove'} ${path}`),
  ];
  return actions.length === 0
    ? []
    : [{ host: scope.host.name, action: actions.join(', '), reason: 'its tools differ from the inventory' }];
}
