/** What hosts download, for a new bundle and for a plan that has to make do with one. */
import semver from 'semver';
import type { AddonsSpec } from '../addons/table.ts';
import { toolDrift } from '../addons/tool-drift.ts';
import { toolArtifact, TOOLS } from '../addons/tools.ts';
import { PROGRAMS, programsOf, versionOf } from '../components.ts';
import { artifact, type Artifact } from '../downloads.ts';
import type { Observation } from '../facts.ts';
import { Findings } from '../planner/findings.ts';
import { askedFor, hopsFrom } from '../planner/versions.ts';
import { Refused } from '../problem.ts';
import { DEFAULT_KUBERNETES, minorOf, releaseFor } from '../releases.ts';
import { runtimeOf } from '../runtimes/table.ts';
import type { NodeScope } from '../scope.ts';
import type { Arch, ClusterSpec, HostSpec, Release } from '../spec.ts';
import { clusterFor } from '../systems/own-programs.ts';
import { imageNamed } from './image-name.ts';

/** Without what the host already has, if it has been seen. */
export function filesOf(scope: NodeScope, arch: Arch, seen?: Observation): Artifact[] {
  const cluster = clusterFor(scope.cluster, scope.host);
  return programsOf(scope).flatMap((program) => {
    const [version, has] = [versionOf(program, scope.release), seen?.programs[program]];
    if (has?.version === version && !has.replaced) return [];
    const isFinal = (cluster.versions[PROGRAMS[program].version] ?? version) === version;
    return [artifact(cluster, program, version, arch, isFinal)];
  });
}

export function toolsOf(scope: NodeScope, { tools }: AddonsSpec, arch: Arch, seen?: Observation): Artifact[] {
  return toolDrift(scope, tools, seen).install.map(({ tool, version }) => toolArtifact(tool, version, arch));
}

/** What a control plane needs to install a chart. */
export function helmOf({ helm }: AddonsSpec, arch: Arch, seen?: Observation): Artifact[] {
  const has = seen?.programs.helm?.version;
  const version = helm.version ?? has ?? TOOLS.helm.defaultVersion('');
  return version === has ? [] : [toolArtifact(helm, version, arch)];
}

/** Only containerd keeps the digest of an image that comes from an archive. */
export function canLoad(host: HostSpec, image: string): boolean {
  return runtimeOf(host).name === 'containerd' || imageNamed(image).digest === undefined;
}

/** What a cluster runs that was installed from this spec, but for the versions in `known`. */
export function startingRelease(cluster: ClusterSpec, known: Partial<Release> = {}): Release {
  const asked = askedFor(cluster);
  const kubernetes = known.kubernetes ?? asked.kubernetes ?? DEFAULT_KUBERNETES;
  const usual = releaseFor(kubernetes);
  // An earlier cluster may have the etcd of its own time, and then needs the releases on the way.
  const isEarlier = asked.etcd && kubernetes !== asked.kubernetes && semver.lt(usual.etcd, `${minorOf(asked.etcd)}.0`);
  return { ...usual, ...asked, ...(isEarlier && { etcd: usual.etcd }), ...known, kubernetes };
}

/** The releases that an upgrade from `running` goes through, as the planner finds them. */
export function releasesAfter(cluster: ClusterSpec, running: Release): Release[] {
  const findings = new Findings();
  const hops = hopsFrom(cluster, running, [running.kubernetes], findings);
  if (findings.refusals.length > 0) throw new Refused(findings.refusals);
  let release = running;
  return hops.map(({ versions }) => (release = { ...release, ...versions }));
}
