/**
 * Every restore is the same work, whatever was lost: each etcd host that answers gets the snapshot as a member of one
 * new etcd cluster. A host that is blank, or has lost its keys, is rebuilt first.
 */
import semver from 'semver';
import { snapshotOf, type Manifest } from '../backup/manifest.ts';
import { planAutomatic, type AutomaticWork } from '../certificates/automatic.ts';
import { reached, type Facts } from '../facts.ts';
import { changedFixedSettings, fixedSettings } from '../fixed.ts';
import type { Change } from '../plan.ts';
import type { Problem } from '../problem.ts';
import { minorOf } from '../releases.ts';
import { isNode } from '../scope.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import { provisionChanges } from '../systems/provision.ts';
import type { Work } from '../work.ts';
import { Findings } from './findings.ts';
import { clusterIdOf } from './membership.ts';
import type { Planned } from './plan.ts';
import { preflight } from './preflight.ts';
import { runningRelease } from './versions.ts';

/** How the hosts' keys stand. Those that the cluster has now win over the backup's, since its nodes trust them. */
export interface KeyFacts {
  /** Hosts that have the keys which the restored cluster will use. The backup gives whichever none of them has. */
  donors: string[];
  /** Members that lack keys or certificates, or trust another CA, with what is wrong. */
  unfit: ReadonlyMap<string, string>;
  /** False if the backup's Secrets were encrypted with a key that the cluster no longer has. */
  secretsReadable: boolean;
}

export interface RestoreFacts {
  hosts: Facts['hosts'];
  keys: KeyFacts;
  location: string;
  manifest: Manifest;
  /** Errors in the inventory. None of them stops a restore. */
  flaws: Problem[];
}

/** Its `joins` are the hosts that need programs first, and its `attending` the nodes that come back. */
export interface RestoreWork extends Work {
  clusterId: string;
  rebuilds: string[];
  /** The control planes that answer. */
  servers: string[];
  donors: string[];
  /** Nodes of the backup's that must not get requests if their hosts come back. */
  droppedNodes: string[];
}

const minor = (version: string): string => `${minorOf(version)}.0`;
const isCore = ({ roles }: HostSpec): boolean => roles.controlPlane || roles.etcd;
const namesOf = (hosts: HostSpec[]): string[] => hosts.map(({ name }) => name);

function checkBackup(spec: Spec, facts: RestoreFacts, release: Release, findings: Findings): void {
  const { manifest, keys } = facts;
  const clusterId = clusterIdOf(spec, facts, findings);
  if (clusterId !== undefined && clusterId !== manifest.clusterId) {
    findings.refuse(
      `The backup is of the cluster ${manifest.clusterId}, and these hosts belong to ${clusterId}.`,
      'Name a backup of this cluster, or `keelson reset` the hosts first.',
    );
    return;
  }
  for (const [key, name] of [['kubernetes', 'Kubernetes'] as const, ['etcd', 'etcd'] as const]) {
    const versions = `The backup is of ${name} ${manifest.release[key]}, and the hosts run ${release[key]}.`;
    const order = semver.compare(minor(manifest.release[key]), minor(release[key]));
    if (order > 0) findings.refuse(versions, 'Restore an older backup, or `keelson reset` the control planes first.');
    if (order < 0) findings.warn(versions, 'The data goes back, and the programs do not.');
  }
  if (!keys.secretsReadable) {
    findings.refuse(
      "The backup's Secrets are encrypted with a key that the control planes no longer have.",
      "Add the backup's key to their secrets_encryption.yaml.",
    );
  }
  if (manifest.during !== undefined) {
    findings.warn(`The backup was taken during ${manifest.during}.`, 'Run `keelson plan` afterwards.');
  }
}

function checkCoreHost({ cluster }: Spec, host: HostSpec, facts: RestoreFacts, findings: Findings): void {
  const seen = reached(facts.hosts.get(host.name));
  if (seen?.state === 'foreign') {
    const message = `It belongs to a cluster that Keelson did not build (${seen.evidence}).`;
    findings.refuse(message, 'Take it out of the inventory, or wipe it.', host.name);
  }
  const recorded = { ...facts.manifest.fixed, ...(seen?.state === 'member' && seen.record.fixed) };
  for (const change of changedFixedSettings(recorded, fixedSettings(cluster, host))) {
    findings.refuse(`In a restore too, ${change}`, 'Put the old value back.', host.name);
  }
  if (host.settings.etcd?.flags['wal-dir'] !== undefined) {
    findings.refuse('Keelson cannot restore an etcd that has a `wal-dir`.', 'Use `etcdutl` by hand.', host.name);
  }
}

/** Only for the hosts that are built. The schedule is Temporal's, and a restore leaves it alone. */
function renewalTimers(
  { cluster }: Spec,
  facts: RestoreFacts,
  servers: HostSpec[],
  release: Release,
): AutomaticWork | undefined {
  const built = namesOf(servers).filter((name) => facts.hosts.get(name)?.state !== 'member');
  const remembered = built.length === servers.length ? facts.manifest.renewalCalendar : undefined;
  const { work } = planAutomatic({ cluster, controlPlanes: servers, release }, facts, new Findings(), remembered);
  return work?.calendar !== undefined && built.length > 0 ? { ...work, timers: built, schedule: false } : undefined;
}

export function planRestore(spec: Spec, facts: RestoreFacts): Planned & { work: RestoreWork } {
  const { cluster, hosts } = spec;
  const { manifest, keys, location, flaws } = facts;
  const findings = new Findings();
  const stateOf = ({ name }: HostSpec): string | undefined => facts.hosts.get(name)?.state;
  const core = hosts.filter((host) => isCore(host) && stateOf(host) !== 'unreachable');
  const [servers, etcdHosts] = [core.filter(({ roles }) => roles.controlPlane), core.filter(({ roles }) => roles.etcd)];
  const joins = core.filter((host) => stateOf(host) !== 'member');
  const rebuilds = core.filter((host) => joins.includes(host) || keys.unfit.has(host.name));

  const survivors = core.flatMap((host) => (joins.includes(host) ? [] : (reached(facts.hosts.get(host.name)) ?? [])));
  const release = runningRelease({ ...cluster, versions: manifest.release }, survivors);
  checkBackup(spec, facts, release, findings);
  for (const host of core) checkCoreHost(spec, host, facts, findings);
  for (const { name } of cluster.adopted ? servers.filter((host) => joins.includes(host)) : []) {
    const message = 'It is built from the inventory alone, without the settings that were kept at the adoption.';
    findings.warn(message, 'State in the inventory those that it needs.', name);
  }
  if (servers.length === 0) findings.block('No control plane answers.', 'Bring one back, or put in a blank host.');
  if (etcdHosts.length === 0) findings.block('No etcd host answers.', 'Bring one back, or put in a blank host.');
  if (joins.length > 0) preflight({ cluster, hosts: core }, facts, joins, release.kubernetes, findings);
  findings.warnings.push(...flaws.map((flaw): Problem => ({ ...flaw, severity: 'warning' })));
  if (flaws.length > 0) {
    findings.warn("The inventory has errors, so the cluster's objects stay as in the backup.", 'Mend it, and apply.');
  }

  const attending: HostSpec[] = [];
  const dropped = new Set<HostSpec>();
  const changesOf = (host: HostSpec): Omit<Change, 'host'>[] => {
    const [seen, unfit] = [facts.hosts.get(host.name), keys.unfit.get(host.name)];
    if (seen?.state === 'unreachable' && host.roles.etcd) {
      const remedy = 'Keep it switched off: it holds the old data. Then `keelson remove` it, or wipe it and apply.';
      findings.warn(seen.reason, remedy, host.name);
      // If it came back, its API server would serve the old data to whoever still named it.
      if (host.roles.controlPlane) dropped.add(host);
      const action = `leave it out of etcd${dropped.has(host) ? ', and delete its Node' : ''}`;
      return [{ action, reason: 'it does not answer' }];
    }
    if (seen?.state === 'unreachable') {
      findings.warn(seen.reason, 'Restart it when it is back.', host.name);
      return host.roles.controlPlane ? [{ action: 'leave it as it is', reason: 'it does not answer' }] : [];
    }
    if (!isCore(host) && (seen?.state !== 'member' || unfit !== undefined)) {
      const remedy = unfit
        ? '`keelson remove` it afterwards, and add it anew.'
        : '`keelson apply` joins it afterwards.';
      findings.warn(`It is left as it is, since ${unfit ?? 'it is not in the cluster'}.`, remedy, host.name);
      return [];
    }
    if (isNode(host)) attending.push(host);
    const reason = 'it must forget what came after the backup';
    const programs = isNode(host) ? `Kubernetes ${release.kubernetes}` : `etcd ${release.etcd}`;
    const lines = [
      joins.includes(host) && { action: `rebuild with ${programs}`, reason: 'it is not in the cluster' },
      unfit !== undefined && { action: 'replace its keys and certificates', reason: unfit },
      host.roles.etcd && {
        action: "set etcd's data aside, and start from the snapshot",
        reason: `the new members are ${namesOf(etcdHosts).join(', ')}`,
        restarts: ['etcd'],
      },
      host.roles.controlPlane && {
        action: 'stop the control plane meanwhile',
        reason,
        restarts: ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'],
      },
      isNode(host) && { action: 'reconnect', reason, restarts: ['kubelet'] },
    ];
    return lines.filter((line) => line !== false);
  };
  const whole: Omit<Change, 'host'>[] = [
    {
      action: `restore ${location}`,
      reason:
        `every change since ${manifest.takenAt} is lost, and the API is down meanwhile ` +
        `(snapshot ${snapshotOf(manifest).sha256.slice(0, 16)})`,
    },
    ...(flaws.length > 0 ? [] : [{ action: "configure the cluster's own objects", reason: "they are the backup's" }]),
  ];
  const provision = provisionChanges(joins, [], facts, release.kubernetes);
  const changes = [
    ...provision,
    ...whole.map((line) => ({ host: 'cluster', ...line })),
    ...hosts.flatMap((host) => changesOf(host).map((line) => ({ host: host.name, ...line }))),
  ];

  const staying = hosts.filter((host) => !dropped.has(host));
  return {
    verdict: findings.verdict,
    plan: { changes, problems: findings.all },
    work: {
      clusterId: manifest.clusterId,
      controlPlanes: namesOf(staying.filter(({ roles }) => roles.controlPlane)),
      etcdHosts: namesOf(etcdHosts),
      nodes: namesOf(staying.filter(isNode)),
      release,
      joins: namesOf(joins),
      provision: [...new Set(provision.map(({ host }) => host))],
      rebuilds: namesOf(rebuilds),
      servers: namesOf(servers),
      donors: keys.donors,
      droppedNodes: [...dropped].map(({ nodeName }) => nodeName),
      attending: namesOf(attending),
      configure: flaws.length === 0,
      renewal: renewalTimers(spec, facts, servers, release),
      ...{ refresh: [], uncordon: [], pull: [], stages: [], snapshot: false },
    },
  };
}
