/** What hosts that join or leave mean for etcd, and for the API servers that name its members. */
import { unexplainedSettings } from '../adoption/kubespray/etcd-settings.ts';
import { kubesprayOf } from '../adoption/kubespray/remembered.ts';
import { clientUrl, mainStore } from '../etcd-layout.ts';
import { staleEtcdServers } from '../etcd-servers.ts';
import { memberOf } from '../etcd.ts';
import { reached, type Facts } from '../facts.ts';
import type { Change } from '../plan.ts';
import type { Scope } from '../scope.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import { settingLines } from './describe.ts';
import type { Findings } from './findings.ts';
import { checkInheritedLimits } from './inherited-etcd.ts';
import type { Membership } from './membership.ts';

/** For a host without a Node, the API servers' flags are what shows that it has been a member. */
export function isKnownEtcdHost({ cluster, hosts }: Spec, facts: Facts, host: HostSpec): boolean {
  const url = clientUrl(host, mainStore(cluster));
  const servers = hosts.flatMap(({ name }) => reached(facts.hosts.get(name))?.settings['kube-apiserver'] ?? []);
  return servers.length === 0 || servers.some(({ asked }) => JSON.stringify(asked).includes(url));
}

function reportKeptSettings(host: HostSpec, facts: Facts, findings: Findings): void {
  for (const [path, { applied, live }] of Object.entries(reached(facts.hosts.get(host.name))?.files.etcd ?? {})) {
    const names = unexplainedSettings(applied, live?.content ?? '');
    if (names.length === 0) continue;
    const message = `${path} has ${names.join(', ')}. Keelson did not set that, and keeps it.`;
    findings.warn(message, 'A member that joins gets only what etcd_extra_vars has.', host.name);
  }
}

export function checkEtcdMembers(
  { hosts }: Spec,
  facts: Facts,
  { members, joins }: Membership,
  findings: Findings,
): void {
  for (const host of members.filter(kubesprayOf)) reportKeptSettings(host, facts, findings);
  checkInheritedLimits(members, joins, facts, findings);
  const listed = facts.etcd ?? [];
  const claimed = new Set(hosts.filter(({ roles }) => roles.etcd).map((host) => memberOf(listed, host)));
  for (const name of listed.filter((member) => !claimed.has(member)).map(({ name, id }) => name || id)) {
    findings.warn(`etcd's member ${name} is not in the inventory.`, `To take it out, use \`keelson remove ${name}\`.`);
  }
  const silent = members.filter((host) => host.roles.etcd && !reached(facts.hosts.get(host.name)));
  const accounted = new Set([...silent, ...joins].map((host) => memberOf(listed, host)));
  const unwell = listed.filter((member) => !member.healthy && !accounted.has(member));
  const names = [
    ...silent.map(({ name }) => name),
    ...unwell.map((member) => hosts.find((host) => memberOf([member], host))?.name ?? (member.name || member.id)),
  ];
  if (names.length === 0) return;
  for (const { name } of joins.filter(({ roles }) => roles.etcd)) {
    findings.block(
      `etcd takes no new member while another is down, and ${names.join(', ')} does not answer.`,
      `Bring that back, or first run \`keelson remove ${names.join(' ')}\`.`,
      name,
    );
  }
}

export function repointChanges(scope: Scope, release: Release, hosts: HostSpec[], facts: Facts): Change[] {
  return hosts.flatMap((host) => {
    const seen = facts.hosts.get(host.name);
    const changes = seen?.state === 'member' ? staleEtcdServers({ ...scope, host, release }, seen) : [];
    return settingLines("point the API server at etcd's members", changes, ['kube-apiserver']).map((line) => ({
      ...line,
      host: host.name,
      reason: 'they change',
    }));
  });
}
