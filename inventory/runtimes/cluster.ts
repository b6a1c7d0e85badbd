/** What the cluster's spec takes from the runtimes that its nodes turn out to use. */
import semver from 'semver';
import { shippedDigest } from '../../cluster/digests.ts';
import { minorOf } from '../../cluster/releases.ts';
import { extraLabel } from '../../cluster/runtimes/extras.ts';
import { isRuntimeProgram, RUNTIME_PROGRAMS } from '../../cluster/runtimes/programs.ts';
import type { RuntimeProgram, RuntimeVersions } from '../../cluster/runtimes/settings.ts';
import { runtimeOf, runtimePrograms } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import type { DownloadSource, HostSettings, HostSpec, Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { sourceOf } from '../spec/downloads.ts';
import { extrasInUse } from './classes.ts';
import { RUNTIME_SOURCES, runtimeVersionsOf } from './sources.ts';
import { fitRuntimesToSystems } from './systems.ts';
import { checkUnreadRuntimeVariables } from './unread.ts';

/** So that a RuntimeClass can keep its pods to the Nodes that have the runtime. */
function labelNodes(hosts: HostSpec[]): void {
  const partial = extrasInUse(hosts).filter(({ everyNode }) => !everyNode);
  const labelled = new Map<HostSettings, HostSettings>();
  for (const host of hosts) {
    const { settings } = host;
    const own = partial.filter(({ extra }) => settings.runtime?.extras.includes(extra));
    if (own.length === 0) continue;
    const labels = Object.fromEntries(own.map(({ extra }) => [extraLabel(extra), 'true']));
    host.settings = labelled.get(settings) ?? { ...settings, labels: { ...settings.labels, ...labels } };
    labelled.set(settings, host.settings);
  }
}

function checkDigest(scope: Scope, program: RuntimeProgram, versions: RuntimeVersions, source: DownloadSource): void {
  const { version: key, checksumFile } = RUNTIME_PROGRAMS[program];
  const [version, names] = [versions[key], RUNTIME_SOURCES[program]];
  if (version === undefined || checksumFile || source.digest || shippedDigest(program, version, 'amd64')) return;
  if (Object.values(source.digests).some((known) => version in known)) return;
  const message = `${names.version} is ${version}. Keelson has no digest for it, and its makers publish none.`;
  scope.refuse(names.version, message, `Set ${names.digest}, and put the version in quotes.`);
}

function checkCrio(scope: Scope, { crio, kubernetes }: RuntimeVersions & { kubernetes?: string }): void {
  if (crio === undefined) return;
  if (semver.lt(crio, '1.31.0')) {
    const message = `crio_version is ${crio}, and Keelson installs CRI-O from 1.31 on.`;
    scope.lacks('crio_version', message, 'Remove it, to follow Kubernetes.');
  } else if (kubernetes !== undefined && minorOf(crio) !== minorOf(kubernetes)) {
    const message = `crio_version is ${crio}, and CRI-O is made for the same minor of Kubernetes, here ${kubernetes}.`;
    scope.report('warning', 'crio_version', message, 'Remove it, to follow Kubernetes.');
  }
}

export function completeRuntimes(scope: Scope, { cluster, hosts }: Spec): void {
  fitRuntimesToSystems(scope, { cluster, hosts });
  const special = hosts.filter((host) => isNode(host) && host.settings.runtime);
  if (special.length === 0) return;
  const programs = [...new Set(special.flatMap(runtimePrograms))].filter(isRuntimeProgram);
  const versions = runtimeVersionsOf(scope, programs);
  Object.assign(cluster.versions, versions);
  // Read for its problems' sake: the URLs take it in through templates.
  scope.get('storage_googleapis_url');
  for (const program of programs) {
    const source = sourceOf(scope, RUNTIME_SOURCES[program]);
    Object.assign(cluster.downloads, { [program]: source });
    checkDigest(scope, program, versions, source);
  }
  checkCrio(scope, { ...versions, kubernetes: cluster.versions.kubernetes });
  if (versions.kata !== undefined && !semver.satisfies(versions.kata, '^3.21.0')) {
    const message = `kata_containers_version is ${versions.kata}, and Keelson installs Kata from 3.21 to the last 3.x.`;
    scope.lacks('kata_containers_version', message, 'Name one of those: the others are packed differently.');
  }
  const other = special.map(runtimeOf).find(({ name }) => name !== 'containerd');
  if (other && cluster.network.plugin === 'kube-router' && scope.get('kube_router_enable_dsr')) {
    const message = `kube_router_enable_dsr is true, which Keelson sets up for containerd and not for ${other.title}.`;
    scope.lacks('kube_router_enable_dsr', message, 'Set it to false.');
  }
  labelNodes(hosts);
  checkUnreadRuntimeVariables(scope);
}
