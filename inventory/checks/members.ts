import type { Problem } from '../../cluster/problem.ts';
import { someOf } from '../../cluster/some-of.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import { familyOf, numberOf } from '../addresses.ts';
import type { Members } from '../members.ts';
import { HostScope, type Scope } from '../scope.ts';

/** How a check that Kubespray's `ignore_assert_errors` waives is reported. */
export function assertion({ cluster }: Spec): Problem['severity'] {
  return cluster.rollout.ignoreAssertions ? 'warning' : 'error';
}

function checkGroups(scope: Scope, spec: Spec, members: Members): void {
  const { inventory } = scope.source;
  const report = (severity: Problem['severity'], host: string | undefined, message: string, remedy: string): void =>
    scope.reader.findings.add({ severity, message, remedy, ...(host !== undefined && inventory.hostOrigin(host)) });
  const [anyHost] = inventory.hosts;

  if (members.controlPlanes.size === 0) {
    report(
      'error',
      anyHost,
      `The group ${scope.get('kube_cp_group')} has no hosts.`,
      'Put one, three or five hosts in it.',
    );
  }
  const etcd = spec.hosts.filter(({ roles }) => roles.etcd).map(({ name }) => name);
  if (spec.cluster.etcd.deployment === 'host' && etcd.length === 0) {
    report(
      'error',
      anyHost,
      'The group etcd has no hosts.',
      'Put the control planes in it, or set etcd_deployment_type: kubeadm.',
    );
  }
  if (etcd.length > 0 && etcd.length % 2 === 0) {
    const message = `etcd would have ${etcd.length} members (${someOf(etcd, 3)}), and an even number survives no more failures than one fewer.`;
    report(assertion(spec), etcd.at(-1), message, 'Add or remove one.');
  }
  if (spec.cluster.etcd.deployment === 'stacked' && members.etcdGroup.size > 0) {
    const strays = [...members.etcdGroup].filter((host) => !members.controlPlanes.has(host));
    const unlisted = [...members.controlPlanes].filter((host) => !members.etcdGroup.has(host));
    const cause = 'With etcd_deployment_type: kubeadm, etcd runs on the control planes';
    if (strays.length > 0) {
      report(
        'error',
        strays[0],
        `${cause}, and the group etcd also has ${someOf(strays, 3)}.`,
        'Set etcd_deployment_type: host, or take them out.',
      );
    } else if (unlisted.length > 0) {
      report('warning', unlisted[0], `${cause}, so also on ${someOf(unlisted, 3)}.`, 'Add them to the group etcd.');
    }
  }
  const inCluster = new Set([...members.all, 'bastion', 'localhost', ...(inventory.groups.get('bastion') ?? [])]);
  const outsiders = inventory.hosts.filter((host) => !inCluster.has(host));
  if (outsiders.length > 0) {
    const groups = `${scope.get('kube_cp_group')}, ${scope.get('kube_worker_group')} or etcd`;
    report(
      'warning',
      outsiders[0],
      `Keelson leaves ${someOf(outsiders, 3)} alone.`,
      `A host of the cluster belongs in ${groups}.`,
    );
  }
}

function checkUnique(
  scope: Scope,
  { hosts }: Spec,
  what: string,
  remedy: string,
  valuesOf: (host: HostSpec) => (string | undefined)[],
): void {
  const owners = new Map<string | bigint, string>();
  for (const host of hosts) {
    for (const value of valuesOf(host).filter((value) => value !== undefined)) {
      const key = value.includes(':') && familyOf(value) ? numberOf(value) : value;
      const owner = owners.get(key) ?? host.name;
      owners.set(key, owner);
      if (owner === host.name) continue;
      const definitions = [...scope.source.inventory.definitions(host.name).values()];
      const origin =
        definitions.find(({ raw }) => raw === value)?.origin ?? scope.source.inventory.hostOrigin(host.name);
      const message = `${owner} and ${host.name} have the same ${what}, ${value}.`;
      scope.reader.findings.add({ severity: 'error', message, remedy, ...origin }, what);
    }
  }
}

/** Until a host without `ip` has answered, the address that SSH goes straight to stands for its own. */
function checkLoginAddresses(scope: Scope, spec: Spec, addresses: ReadonlyMap<string, string[]>): void {
  const silent = spec.hosts.filter(
    ({ name, login }) =>
      !addresses.get(name)?.length && login.port === 22 && !login.jumps.length && !login.proxyCommand,
  );
  if (silent.length === 0) return;
  const reachedAt = new Map(silent.map(({ name, login }) => [login.address, name]));
  for (const [host, own] of addresses) {
    for (const address of own.filter((address) => reachedAt.has(address))) {
      scope.reader.findings.add({
        severity: 'error',
        message: `${reachedAt.get(address)} and ${host} have the same address, ${address}.`,
        remedy: 'Give each its own ip and access_ip.',
        ...new HostScope(scope.reader, host).origin(['ip', 'access_ip', 'ip6', 'access_ip6']),
      });
    }
  }
}

export function checkMembers(
  scope: Scope,
  spec: Spec,
  members: Members,
  addresses: ReadonlyMap<string, string[]>,
): void {
  checkGroups(scope, spec, members);
  checkUnique(scope, spec, 'node name', 'Give each its own kube_override_hostname.', ({ nodeName }) => [nodeName]);
  checkUnique(scope, spec, 'address', 'Give each its own ip and access_ip.', ({ name }) => addresses.get(name) ?? []);
  if (!scope.source.machines) checkLoginAddresses(scope, spec, addresses);
  checkUnique(scope, spec, 'etcd_member_name', 'Give each its own.', ({ settings }) => [settings.etcd?.memberName]);
  // Behind different jump hosts, one address can be two machines.
  checkUnique(scope, spec, 'SSH address', 'Give each its own ansible_host or ansible_port.', ({ login }) => [
    login.proxyCommand
      ? undefined
      : [login, ...login.jumps].map(({ address, port }) => `${address} port ${port}`).join(' via '),
  ]);
}
