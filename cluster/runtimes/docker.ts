/** Docker's engine, from the system's packages, and cri-dockerd, which serves the CRI for it. */
import { KEELSON } from '../layout.ts';
import { command, unitFile } from '../render/unit.ts';
import { sh } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';
import { toYaml } from '../yaml.ts';
import { awaitCri, endListedPods } from './cri.ts';
import { dockerPackages } from './docker-packages.ts';
import { extrasOf } from './extras.ts';
import type { RenderScope, Runtime } from './runtime.ts';
import { CNI_BIN_DIR, CNI_CONF_DIR, daemonSection, proxyFiles, stopUnit } from './service.ts';
import type { DockerSettings } from './settings.ts';

const SOCKET = '/var/run/cri-dockerd.sock';

function settingsOf(host: HostSpec): DockerSettings {
  const settings = host.settings.runtime?.docker;
  if (!settings) throw new Error(`${host.name} does not run Docker.`);
  return settings;
}

/** Flags, since /etc/docker/daemon.json is where people keep settings of their own. */
export function dockerdArguments({ cluster, host }: RenderScope): string[] {
  const { rootDir, iptables, insecureRegistries, mirrors, dns, logArgs, args } = settingsOf(host);
  const each = (flag: string, values: string[] = []): string[] => values.map((value) => `--${flag}=${value}`);
  return [
    `--data-root=${rootDir}`,
    `--iptables=${iptables}`,
    '--exec-opt=native.cgroupdriver=systemd',
    ...each('insecure-registry', insecureRegistries),
    ...each('registry-mirror', mirrors),
    ...each('dns', dns?.servers),
    ...each('dns-search', dns?.searchDomains),
    ...each('dns-opt', dns?.options),
    ...extrasOf(host).map(({ handler, binary }) => `--add-runtime=${handler}=${cluster.binDir}/${binary}`),
    ...logArgs,
    ...args,
  ];
}

function engineFiles(scope: RenderScope): HostFile[] {
  const { binDir, mountFlags, versions, plugins } = settingsOf(scope.host);
  const proxy = proxyFiles('/etc/docker/proxy.env', scope.host);
  return [
    // Nothing reads it. It makes a change of packages or plugins a change to the host, which a plan shows.
    { path: `${KEELSON.state}/docker.yaml`, mode: '0644', content: toYaml({ versions: { ...versions }, plugins }) },
    ...proxy,
    unitFile('docker.service', {
      Unit: {
        Description: "Docker's engine",
        // Where the system has no such unit, dockerd starts a containerd of its own.
        Wants: 'network-online.target containerd.service',
        After: 'network-online.target containerd.service docker.socket firewalld.service',
        StartLimitIntervalSec: 0,
      },
      Service: {
        Type: 'notify',
        EnvironmentFile: proxy.map(({ path }) => path),
        ExecStart: command([`${binDir}/dockerd`, ...dockerdArguments(scope)]),
        TimeoutStartSec: 900,
        MountFlags: mountFlags,
        ...daemonSection(scope.host),
        OOMScoreAdjust: -500,
      },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}

function adapterUnit({ cluster, host, pauseImage }: RenderScope): HostFile {
  const { podSubnets } = cluster.network;
  return unitFile('cri-dockerd.service', {
    Unit: {
      Description: 'cri-dockerd, through which the kubelet uses Docker',
      Wants: 'docker.service',
      After: 'docker.service',
      StartLimitIntervalSec: 0,
    },
    Service: {
      Type: 'notify',
      ExecStart: command([
        `${cluster.binDir}/cri-dockerd`,
        `--container-runtime-endpoint=unix://${SOCKET}`,
        '--network-plugin=cni',
        `--cni-conf-dir=${CNI_CONF_DIR}`,
        `--cni-bin-dir=${CNI_BIN_DIR}`,
        `--pod-cidr=${podSubnets.join(',')}`,
        `--pod-infra-container-image=${pauseImage}`,
        `--log-level=${settingsOf(host).logLevel}`,
        ...(podSubnets.some((range) => range.includes(':')) ? ['--ipv6-dual-stack=true'] : []),
      ]),
      ...daemonSection(host),
      OOMScoreAdjust: -999,
    },
    Install: { WantedBy: 'multi-user.target' },
  });
}

export const docker: Runtime = {
  name: 'docker',
  title: 'Docker',
  scheme: 'docker',
  socket: SOCKET,
  units: ['docker', 'cri-dockerd'],
  component: 'docker',
  program: 'criDockerd',
  tools: [],
  binaries: ['cri-dockerd'],
  restartEndsPods: true,
  packaged: {
    proof: (host) => `${settingsOf(host).binDir}/dockerd`,
    wanted: (host, machine, present) => dockerPackages(machine, settingsOf(host), present),
  },
  files: (scope) => [...engineFiles(scope), adapterUnit(scope)],
  fixed: (host) => ({ "Docker's root folder": settingsOf(host).rootDir }),
  // Its containerd may have come in a new package too.
  beforeRestart: sh`${[stopUnit('cri-dockerd'), stopUnit('docker')]}
! systemctl is-active --quiet containerd || systemctl restart containerd`,
  afterRestart: ({ host }) => {
    const plugins = settingsOf(host).plugins.map(
      (name) =>
        sh`docker plugin inspect ${name} >/dev/null 2>&1 || docker plugin install --grant-all-permissions ${name}`,
    );
    return sh`${[awaitCri(SOCKET, 'cri-dockerd'), ...plugins]}`;
  },
  loadImage: (_scope, archive) => sh`docker load --quiet --input ${archive}`,
  endPods: () => endListedPods(SOCKET, ['docker', 'cri-dockerd']),
  // Docker does not tell Kubernetes' images from anyone else's, so they stay, with its packages.
  clear: () => sh`${stopUnit('cri-dockerd')}
rm -rf /var/lib/cri-dockerd`,
};
