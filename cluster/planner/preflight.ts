/** Whether hosts are fit to be changed. Every problem is found in one pass. */
import semver from 'semver';
import { archOf } from '../downloads.ts';
import { runsBalancer } from '../endpoints.ts';
import { storesOf } from '../etcd-layout.ts';
import { reached, type Facts, type Observation } from '../facts.ts';
import type { Machine } from '../machine.ts';
import { checkRunningRuntimes } from '../runtimes/preflight.ts';
import { isNode } from '../scope.ts';
import type { ClusterSpec, HostSpec, Spec } from '../spec.ts';
import { checkNewSystem, checkSystemSettings } from '../systems/checks.ts';
import type { Findings } from './findings.ts';

export { NODE_TOOLS, REQUIRED_TOOLS } from '../systems/needs.ts';

/** Certificates are not valid before they are issued, and leases expire by the clock. */
const MAX_CLOCK_SKEW_SECONDS = 10;

function portsOf(cluster: ClusterSpec, host: HostSpec): number[] {
  const balancer = runsBalancer(cluster, host) ? cluster.api.localBalancer : undefined;
  return [
    ...(isNode(host) ? [10250] : []),
    ...(host.roles.controlPlane ? [cluster.api.port, 10257, 10259] : []),
    ...(host.roles.etcd ? storesOf(cluster).flatMap(({ clientPort, peerPort }) => [clientPort, peerPort]) : []),
    ...[balancer?.port, balancer?.healthPort].filter((port) => port !== undefined),
  ];
}

function checkNewHost(
  cluster: ClusterSpec,
  host: HostSpec,
  seen: Observation,
  kubernetes: string,
  findings: Findings,
): void {
  const { machine } = seen;
  const { ignoreAssertions, minimumMemoryMb } = cluster.rollout;
  const override = 'or set `ignore_assert_errors: true`.';
  checkNewSystem(cluster, host, seen, kubernetes, findings);
  if (archOf(machine.architecture) === undefined) {
    findings.block(`Keelson installs on amd64 and arm64, and this is ${machine.architecture}.`, undefined, host.name);
  }
  const minimum = host.roles.controlPlane ? minimumMemoryMb.controlPlane : minimumMemoryMb.worker;
  if (isNode(host) && machine.memoryMb < minimum) {
    const message = `It has ${machine.memoryMb} MB of memory, and needs ${minimum} MB.`;
    findings.blockUnless(ignoreAssertions, message, `Give it more, ${override}`, host.name);
  }
  for (const address of host.addresses.filter((one) => !machine.addresses.some((own) => own.address === one))) {
    findings.block(`It does not have the address ${address}.`, 'Correct `ip` or `ip6` in the inventory.', host.name);
  }
  const { macvlan } = host.settings.system;
  if (isNode(host) && macvlan && !machine.addresses.some(({ device }) => device === macvlan.parent)) {
    const message = `It has no address on ${macvlan.parent}, which its pods would share.`;
    findings.blockUnless(ignoreAssertions, message, `Correct \`macvlan_interface\`, ${override}`, host.name);
  }
}

function checkBlankHost(cluster: ClusterSpec, host: HostSpec, seen: Observation, findings: Findings): void {
  const taken = portsOf(cluster, host).filter((port) => seen.listeningPorts.includes(port));
  if (taken.length > 0) findings.block(`Something listens on port ${taken.join(', ')}.`, 'Stop it.', host.name);
  if (isNode(host)) checkRunningRuntimes(host, seen, findings);
}

function checkKernel(
  { kubeProxy, rollout }: ClusterSpec,
  host: HostSpec,
  { kernel }: Machine,
  findings: Findings,
): void {
  if (kubeProxy?.mode !== 'nftables' || !isNode(host) || semver.gte(semver.coerce(kernel) ?? '5.13.0', '5.13.0'))
    return;
  const message = `It runs Linux ${kernel}, and kube-proxy needs 5.13 for nftables.`;
  const remedy = 'Choose another `kube_proxy_mode`, or set `ignore_assert_errors: true`.';
  findings.blockUnless(rollout.ignoreAssertions, message, remedy, host.name);
}

function checkClocks(seen: [HostSpec, Observation][], newcomers: HostSpec[], findings: Findings): void {
  const [, middle] =
    seen.toSorted(([, a], [, b]) => a.clockAhead[0] - b.clockAhead[0])[Math.floor(seen.length / 2)] ?? [];
  if (middle === undefined) return;
  for (const [host, { clockAhead }] of seen) {
    const [ahead, behind] = [clockAhead[0] - middle.clockAhead[1], middle.clockAhead[0] - clockAhead[1]];
    if (!host.selected || Math.max(ahead, behind) <= MAX_CLOCK_SKEW_SECONDS) continue;
    const skew = ahead > 0 ? `${Math.round(ahead)} s ahead of` : `${Math.round(behind)} s behind`;
    const willBeSet = host.settings.system.os?.time?.stepsAtOnce === true && newcomers.includes(host);
    findings.blockUnless(willBeSet, `Its clock is ${skew} the other hosts'.`, 'Synchronise it.', host.name);
  }
}

function checkUnique(
  what: string,
  values: [HostSpec, string][],
  report: (message: string, host: string) => void,
): void {
  const owners = new Map<string, HostSpec>();
  for (const [host, value] of values) {
    const owner = owners.get(value) ?? host;
    if (owner !== host) report(`It has the same ${what} as ${owner.name}: ${value}.`, host.name);
    owners.set(value, owner);
  }
}

/** `newcomers` are the hosts that are about to join. */
export function preflight(
  spec: Spec,
  facts: Facts,
  newcomers: HostSpec[],
  kubernetes: string,
  findings: Findings,
): void {
  for (const host of newcomers) {
    const seen = reached(facts.hosts.get(host.name));
    if (seen) checkNewHost(spec.cluster, host, seen, kubernetes, findings);
    if (seen?.state === 'blank') checkBlankHost(spec.cluster, host, seen, findings);
  }
  const seen = spec.hosts.flatMap((host): [HostSpec, Observation][] => {
    const observation = reached(facts.hosts.get(host.name));
    return observation ? [[host, observation]] : [];
  });
  checkClocks(seen, newcomers, findings);
  for (const [host, one] of seen) if (host.selected) checkSystemSettings(spec.cluster, host, one, findings);
  for (const [host, { machine }] of seen) checkKernel(spec.cluster, host, machine, findings);

  const refuse = (message: string, host: string): void => findings.refuse(message, 'Give each host its own.', host);
  checkUnique(
    'address',
    seen.flatMap(([host]) => host.addresses.map((one): [HostSpec, string] => [host, one])),
    refuse,
  );
  checkUnique(
    'node name',
    spec.hosts.map((host) => [host, host.nodeName]),
    refuse,
  );
  const withIds = seen.filter(([, { machineId }]) => machineId !== '');
  checkUnique(
    'machine id',
    withIds.map(([host, { machineId }]) => [host, machineId]),
    (message, host) => findings.warn(message, 'It may be a clone, or the same machine twice.', host),
  );
}
