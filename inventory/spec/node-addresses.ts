import type { Login } from '../../cluster/login.ts';
import { contains, familyOf, parseRange, type Family, type Range } from '../addresses.ts';
import type { HostScope } from '../scope.ts';
import type { Name } from '../variables/table.ts';
import type { Subnets } from './network.ts';

export interface NodeAddresses {
  addresses: string[];
  accessAddress: string;
  /** Those that the inventory or the machine gave. The rest stand in until the host has answered. */
  certain: string[];
}

type Filter = Extract<Name, `${string}_cidr`> & Exclude<Name, `kube_proxy_${string}` | `kubeadm_hooks_${string}`>;

/** The host's one address in the first of these ranges that is set. */
export function filteredAddress(scope: HostScope, ...filters: Filter[]): string | undefined {
  const name = filters.find((filter) => scope.get(filter) !== undefined);
  const machine = scope.source.machines?.get(scope.host);
  if (name === undefined || !machine) return undefined;
  const range = parseRange(scope.get(name) ?? '') as Range;
  const matches = machine.addresses.filter(({ address }) => contains(range, address));
  // A floating address, such as keepalived's, comes after the device's own.
  if (new Set(matches.map(({ device }) => device)).size === 1) return matches[0]?.address;
  const all = machine.addresses.map(({ address }) => address).join(', ');
  const message = `${name} is ${range.text}, and ${matches.length} of the addresses of ${scope.host} are in it (${all}).`;
  scope.refuse(name, message, 'Give a range that holds exactly one.');
  return undefined;
}

function ofFamily(scope: HostScope, name: 'ip' | 'access_ip', family: Family): string | undefined {
  const address = scope.get(name);
  if (address === undefined || familyOf(address) === family) return address;
  if (family === 'ipv4')
    scope.refuse(name, `${name} is ${address}, which is not an IPv4 address.`, `Set it as ${name}6.`);
  return undefined;
}

export function addressesOf(scope: HostScope, { families, pods, services }: Subnets, login: Login): NodeAddresses {
  const machine = scope.source.machines?.get(scope.host);
  const filtered = filteredAddress(scope, 'kubelet_node_ip_cidr', 'kubelet_node_cidr', 'kubeadm_node_ip_cidr');
  const accessIn = (family: Family): string | undefined =>
    (family === 'ipv6' ? scope.get('access_ip6') : undefined) ?? ofFamily(scope, 'access_ip', family);

  const known = families.map((family) => {
    const given = (family === 'ipv6' ? scope.get('ip6') : undefined) ?? ofFamily(scope, 'ip', family);
    if (given ?? !machine) return given;
    if (filtered && familyOf(filtered) === family) return filtered;
    // Once the cluster runs, the host also has addresses from the ranges of pods and Services.
    const own = (machine?.addresses ?? [])
      .map(({ address }) => address)
      .filter((one) => familyOf(one) === family && ![...pods, ...services].some((range) => contains(range, one)));
    const found =
      machine?.defaultRoutes[family]?.address ?? own.find((one) => one === login.address || own.length === 1);
    if (found === undefined) {
      scope.reader.findings.add({
        severity: 'error',
        message: `${scope.host} has no default route for ${family === 'ipv4' ? 'IPv4' : 'IPv6'} to take its address from.`,
        remedy: `Set ${family === 'ipv4' ? 'ip' : 'ip6'} for it.`,
        ...scope.source.inventory.hostOrigin(scope.host),
      });
    }
    return found;
  });
  const addresses = families.flatMap((family, index) => {
    const reached = index === 0 || familyOf(login.address) === family ? login.address : undefined;
    return known[index] ?? accessIn(family) ?? reached ?? [];
  });
  const access = accessIn(families[0] ?? 'ipv4');
  return {
    addresses,
    accessAddress: access ?? addresses[0] ?? login.address,
    certain: [...new Set([...known, access])].filter((address) => address !== undefined),
  };
}

/** The name is also the value of the label kubernetes.io/hostname. */
const LONGEST_NAME = 63;

export function nodeNameOf(scope: HostScope): string {
  const given = scope.peek('kube_override_hostname');
  const takesHostName = given === '' || (given === undefined && scope.source.dialect === 'ansible-kubeadm');
  const machine = scope.source.machines?.get(scope.host);
  if (takesHostName && !machine) return scope.host.toLowerCase();
  const name = takesHostName ? (machine?.hostname.toLowerCase() ?? '') : (given ?? scope.host);
  const wellFormed = name.split('.').every((label) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(label));
  if (!wellFormed || name.length > LONGEST_NAME) {
    const rule = wellFormed
      ? `it has more than ${LONGEST_NAME} characters`
      : 'only lower-case letters, digits, - and . can';
    scope.reader.findings.add({
      severity: 'error',
      message: `${JSON.stringify(name)} cannot be the name of a node: ${rule}.`,
      remedy: 'Rename the host, or set kube_override_hostname for it.',
      ...(scope.origin('kube_override_hostname') ?? scope.source.inventory.hostOrigin(scope.host)),
    });
  }
  return name;
}
