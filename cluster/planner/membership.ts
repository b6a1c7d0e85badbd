/** Which hosts are in the cluster, which are to join it, and whether there is a cluster at all. */
import { runsEtcdService } from '../etcd-layout.ts';
import { missedRestore } from '../backup/missed.ts';
import { reached, recordOf, RECORD_FORMAT, type Facts } from '../facts.ts';
import { changedFixedSettings, fixedSettings } from '../fixed.ts';
import { canonical } from '../json.ts';
import { encryptionConfiguration } from '../render/encryption.ts';
import { routesOnHosts } from '../render/routed.ts';
import { isNode } from '../scope.ts';
import type { HostSpec, Spec } from '../spec.ts';
import { isKnownEtcdHost } from './etcd-members.ts';
import type { Findings } from './findings.ts';

export interface Membership {
  clusterId?: string;
  /** With those that do not answer, if the cluster knows them. */
  members: HostSpec[];
  init?: HostSpec;
  joins: HostSpec[];
}

export function clusterIdOf({ hosts }: Spec, facts: Facts, findings: Findings): string | undefined {
  const byId = new Map<string, string[]>();
  for (const { name } of hosts) {
    const record = recordOf(facts.hosts.get(name));
    if (record === undefined) continue;
    if (record.format > RECORD_FORMAT) findings.refuse('A newer Keelson manages this host.', 'Upgrade Keelson.', name);
    byId.set(record.clusterId, byId.get(record.clusterId) ?? []);
    byId.get(record.clusterId)?.push(name);
  }
  if (byId.size > 1) {
    const groups = [...byId].map(([id, names]) => `${names.join(', ')} in ${id}`).join('; ');
    findings.refuse(`The inventory mixes hosts of different clusters: ${groups}.`, 'Keep one cluster in an inventory.');
  }
  return [...byId.keys()][0];
}

function checkMember({ cluster }: Spec, host: HostSpec, facts: Facts, findings: Findings): void {
  const seen = facts.hosts.get(host.name);
  if (seen?.state !== 'member' && seen?.state !== 'joining') return;
  for (const change of changedFixedSettings(seen.record.fixed, fixedSettings(cluster, host))) {
    findings.refuse(`${change[0]?.toUpperCase()}${change.slice(1)}`, 'Put the old value back.', host.name);
  }
  const { encryption } = cluster;
  if (encryption?.key === undefined || seen.encryptionConfig === undefined) return;
  if (canonical(encryptionConfiguration(encryption, encryption.key)) !== canonical(seen.encryptionConfig)) {
    const remedy = 'Put the old key back, or take the key out of the inventory.';
    findings.refuse('The key for encryption at rest cannot change on a live cluster.', remedy, host.name);
  }
}

/** Unreachable is not empty: a second `kubeadm init` beside a living cluster would split it. */
function chooseFirst({ cluster, hosts }: Spec, facts: Facts, findings: Findings): HostSpec | undefined {
  const controlPlanes = hosts.filter((host) => host.roles.controlPlane);
  const begun = controlPlanes.find((host) => recordOf(facts.hosts.get(host.name))?.state === 'initialising');
  const silent = hosts.filter(
    ({ name, roles }) => (roles.controlPlane || roles.etcd) && !reached(facts.hosts.get(name)),
  );
  // An etcd that runs as a service is built before `kubeadm init`.
  const unfinished = (host: HostSpec): boolean =>
    host === begun || (begun !== undefined && runsEtcdService(cluster, host));
  const belonging = hosts.filter((host) => !unfinished(host) && recordOf(facts.hosts.get(host.name)));
  if (belonging.length > 0 && silent.length === 0) {
    const names = belonging.map((host) => host.name).join(', ');
    findings.refuse(
      `No control plane holds the cluster that ${names} belong to.`,
      'Bring it back with `keelson restore`, or `keelson reset` those hosts to start anew.',
    );
  } else if (silent.length > 0) {
    const names = silent.map((host) => host.name).join(', ');
    findings.block(
      `No cluster is begun while a control plane or an etcd host does not answer (${names}): it may hold one.`,
    );
  }
  if (belonging.length > 0) return undefined;
  const first = begun ?? controlPlanes.find((host) => host.selected);
  if (first === undefined) findings.refuse('A new cluster needs a control plane.', 'Widen --limit.');
  const member = (host: HostSpec): boolean => host.selected || facts.hosts.get(host.name)?.state === 'member';
  if (first && !hosts.some((host) => host.roles.etcd && member(host)))
    findings.refuse('A new cluster needs an etcd host.', 'Widen --limit.');
  return first;
}

export function membershipOf(spec: Spec, facts: Facts, findings: Findings): Membership {
  const clusterId = clusterIdOf(spec, facts, findings);
  const nodeNames = new Set(facts.cluster?.nodes.map((node) => node.name));
  const hasForeignServer = [...facts.hosts.values()].some(
    (one) => one.state === 'foreign' && one.manifests['kube-apiserver'],
  );
  const members: HostSpec[] = [];
  const outside: HostSpec[] = [];
  for (const host of spec.hosts) {
    const seen = facts.hosts.get(host.name);
    checkMember(spec, host, facts, findings);
    if (seen?.state === 'foreign' && (host.selected || clusterId === undefined)) {
      const message = `It belongs to a cluster that Keelson did not build (${seen.evidence}).`;
      const isAdoptable = spec.cluster.adopted ?? (clusterId === undefined && hasForeignServer);
      const remedy = isAdoptable
        ? 'Run `keelson adopt`.'
        : 'Take it out of the inventory, or run `kubeadm reset` there.';
      findings.refuse(message, remedy, host.name);
    }
    if (seen?.state === 'member' && facts.cluster && isNode(host) && !nodeNames.has(host.nodeName)) {
      findings.warn('The cluster has no Node for it.', 'Restart its kubelet, which registers it again.', host.name);
    }
    const silentMember =
      seen?.state === 'unreachable' &&
      (facts.cluster && isNode(host) ? nodeNames.has(host.nodeName) : clusterId !== undefined) &&
      (isNode(host) || isKnownEtcdHost(spec, facts, host));
    if (seen?.state === 'member' || silentMember) members.push(host);
    else if (host.selected) outside.push(host);
  }

  for (const { name } of missedRestore(spec.hosts, facts.hosts)) {
    findings.refuse(
      'It missed the last restore, and its etcd holds the data from before.',
      'If that restore was cut short, run it again. Otherwise `keelson remove` this host, and add it anew.',
      name,
    );
  }

  if (spec.cluster.adopted && routesOnHosts(spec.cluster))
    findings.refuse(
      "Keelson's own networks cannot take the place of an adopted cluster's.",
      'Put kube_network_plugin back.',
    );

  const known = new Set(spec.hosts.map((host) => host.nodeName));
  for (const name of [...nodeNames].filter((node) => !known.has(node))) {
    findings.warn(
      `Node ${name} is not in the inventory, and is left as it is.`,
      'To take it out, use `keelson remove`.',
    );
  }
  const running = members.some((host) => host.roles.controlPlane && reached(facts.hosts.get(host.name)));
  const init = running ? undefined : chooseFirst(spec, facts, findings);
  return { clusterId, members, init, joins: outside.filter((host) => host !== init) };
}
