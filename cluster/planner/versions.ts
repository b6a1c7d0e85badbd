/** What runs now, and the releases that lead from there to what the inventory asks for. */
import semver from 'semver';
import type { Observation } from '../facts.ts';
import { versionOfTag } from '../images.ts';
import { lostInV1beta3, needsV1beta3 } from '../kubeadm-format.ts';
import {
  DEFAULT_KUBERNETES,
  etcdPath,
  latestPatch,
  minorOf,
  releaseFor,
  releaseProblems,
  supportOf,
} from '../releases.ts';
import { installedRuntimeVersions } from '../runtimes/versions.ts';
import type { ClusterSpec, Release } from '../spec.ts';
import { liveImage } from '../static-pods.ts';
import type { Findings } from './findings.ts';

function defined(versions: Partial<Release>): Partial<Release> {
  return Object.fromEntries(Object.entries(versions).filter(([, version]) => version !== undefined));
}

export function sorted(versions: (string | undefined)[]): string[] {
  return semver.sort([...new Set(versions.filter((version) => version !== undefined))]);
}

export function minorNumber(version: string): number {
  return semver.minor(version);
}

/** The versions of a host's kubelet and control plane. They differ after an interrupted upgrade. */
export function kubernetesVersions(seen: Observation): string[] {
  const pods = (['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const).map((pod) =>
    liveImage(seen, pod),
  );
  return sorted([seen.programs.kubelet?.version, ...pods.map(versionOfTag)]);
}

export function installedOn(seen: Observation): Partial<Release> {
  const { containerd, runc, cniPlugins, etcd } = seen.programs;
  return defined({
    ...installedRuntimeVersions(seen.programs),
    kubernetes: kubernetesVersions(seen)[0],
    containerd: containerd?.version,
    runc: runc?.version,
    cniPlugins: cniPlugins?.version,
    etcd: versionOfTag(liveImage(seen, 'etcd')) ?? etcd?.version,
  });
}

export function askedFor(cluster: ClusterSpec): Partial<Release> {
  const tagged = cluster.etcd.deployment === 'stacked' ? versionOfTag(cluster.images.etcd.tag) : undefined;
  return defined({ ...cluster.versions, etcd: tagged ?? cluster.versions.etcd });
}

/** The oldest of each that the control planes and etcd hosts run, or what a new cluster gets. */
export function runningRelease(cluster: ClusterSpec, core: Observation[]): Release {
  const installed = core.map(installedOn);
  const oldest = (key: keyof Release): string | undefined => sorted(installed.map((one) => one[key]))[0];
  const asked = askedFor(cluster);
  const kubernetes = oldest('kubernetes') ?? asked.kubernetes ?? DEFAULT_KUBERNETES;
  const live = defined({
    ...installedRuntimeVersions(core[0]?.programs ?? {}),
    containerd: oldest('containerd'),
    runc: oldest('runc'),
    cniPlugins: oldest('cniPlugins'),
    etcd: oldest('etcd'),
  });
  return { ...releaseFor(kubernetes), ...asked, ...live, kubernetes };
}

/** One step of an upgrade. What it does not name stays as it is on each host. */
export interface Hop {
  versions: Partial<Release>;
  /** Only etcd moves. */
  etcdOnly: boolean;
}

function kubernetesPath(cluster: ClusterSpec, live: string[], target: string, findings: Findings): string[] {
  const { upgradePath } = cluster.rollout;
  const path: string[] = [];
  for (let minor = minorNumber(live[0] ?? target) + 1; minor < minorNumber(target); minor++) {
    const inMinor = (version: string): boolean => minorNumber(version) === minor;
    // No host goes back, so a patch release that one already runs is the least for this minor.
    const version = sorted([upgradePath.findLast(inMinor), live.findLast(inMinor)]).at(-1) ?? latestPatch(`1.${minor}`);
    if (version === undefined)
      findings.refuse(`Keelson knows no release of Kubernetes 1.${minor}.`, 'Name one in `keelson_upgrade_path`.');
    else path.push(version);
  }
  return [...path, target];
}

/** What the inventory is silent about moves only when the next Kubernetes cannot run with it. */
function withNecessities(cluster: ClusterSpec, release: Release): Partial<Release> {
  const [asked, defaults] = [askedFor(cluster), releaseFor(release.kubernetes)];
  const fits = (key: keyof Release, version: string): boolean =>
    releaseProblems({ ...defaults, [key]: version }, cluster.etcd.deployment).length === 0;
  const stale = (['containerd', 'cniPlugins', 'etcd'] as const).filter((key) => !fits(key, release[key]));
  return Object.fromEntries(
    stale.map((key) => [key, asked[key] && fits(key, asked[key]) ? asked[key] : defaults[key]]),
  );
}

/** `live` holds every Kubernetes version on the hosts that may change, oldest first. There is always a last hop. */
export function hopsFrom(cluster: ClusterSpec, running: Release, live: string[], findings: Findings): Hop[] {
  const asked = askedFor(cluster);
  const newest = sorted([running.kubernetes, ...live]).at(-1) ?? running.kubernetes;
  const stays = cluster.keepsPatchRelease && minorOf(asked.kubernetes ?? '') === minorOf(newest);
  const target = stays ? newest : (asked.kubernetes ?? newest);
  if (semver.lt(target, newest)) {
    findings.refuse(
      `The cluster runs Kubernetes ${newest}, and cannot go back to ${target}.`,
      `Set \`kube_version: ${newest}\`.`,
    );
    return [];
  }
  if (supportOf(target) === 'unsupported') {
    findings.refuse(`Keelson cannot bring a cluster to Kubernetes ${minorOf(target)}.`);
    return [];
  }
  if (needsV1beta3(running.kubernetes)) {
    for (const field of [cluster.kubeadm.clusterConfig, cluster.kubeadm.initConfig].flatMap(lostInV1beta3))
      findings.warn(`kubeadm's setting ${field} has no effect until the cluster runs Kubernetes 1.31.`);
  }

  const hops: Hop[] = [];
  let current = running;
  for (const kubernetes of kubernetesPath(cluster, live, target, findings)) {
    // Workers that lag catch up by themselves. What the control planes run is not judged against an older release.
    if (semver.lt(kubernetes, running.kubernetes)) {
      hops.push({ versions: { kubernetes }, etcdOnly: false });
      continue;
    }
    const versions = {
      ...withNecessities(cluster, { ...current, kubernetes }),
      ...(kubernetes === target && asked),
      kubernetes,
    };
    const next = { ...current, ...versions };
    for (const problem of releaseProblems(next, cluster.etcd.deployment)) findings.refuse(problem);
    const etcd = etcdPath(current.etcd, next.etcd);
    if ('problem' in etcd) findings.refuse(etcd.problem);
    else hops.push(...etcd.versions.slice(0, -1).map((version) => ({ versions: { etcd: version }, etcdOnly: true })));
    hops.push({ versions, etcdOnly: false });
    current = next;
  }
  return hops;
}
