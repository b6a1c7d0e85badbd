import ipaddr from 'ipaddr.js';
import type { JsonObject } from '../cluster/json.ts';
import type { Machine } from '../cluster/machine.ts';
import { familyOf, type Family } from './addresses.ts';

/** Ansible's names for what `/etc/os-release` calls `ID`, where they are not that word with a capital. */
const DISTRIBUTIONS = new Map([
  ['rhel', 'RedHat'],
  ['centos', 'CentOS'],
  ['almalinux', 'AlmaLinux'],
  ['ol', 'OracleLinux'],
  ['amzn', 'Amazon'],
  ['sles', 'SLES'],
  ['opensuse-leap', 'openSUSE Leap'],
  ['opensuse-tumbleweed', 'openSUSE Tumbleweed'],
  ['clear-linux-os', 'Clear Linux OS'],
]);

const FAMILIES = new Map([
  ['debian', 'Debian'],
  ['ubuntu', 'Debian'],
  ['rhel', 'RedHat'],
  ['fedora', 'RedHat'],
  ['centos', 'RedHat'],
  ['suse', 'Suse'],
  ['flatcar', 'Flatcar'],
  ['clear-linux-os', 'ClearLinux'],
]);

function distributionOf({ os }: Machine): string {
  return DISTRIBUTIONS.get(os.id) ?? os.id.replace(/^./, (first) => first.toUpperCase());
}

export function osFamilyOf(machine: Machine): string {
  const { id, like } = machine.os;
  return [id, ...like].map((name) => FAMILIES.get(name)).find(Boolean) ?? distributionOf(machine);
}

function describe({ address, prefix }: Machine['addresses'][number]): JsonObject {
  if (familyOf(address) === 'ipv6') return { address, prefix: `${prefix}`, scope: 'global' };
  return {
    address,
    prefix: `${prefix}`,
    netmask: ipaddr.IPv4.subnetMaskFromPrefixLength(prefix).toString(),
    network: ipaddr.IPv4.networkAddressFromCIDR(`${address}/${prefix}`).toString(),
  };
}

/** A machine as Ansible's `setup` module describes it: under `ansible_facts`, and again with a prefix. */
export function factsOf(machine: Machine): JsonObject {
  const inFamily = (family: Family): Machine['addresses'] =>
    machine.addresses.filter(({ address }) => familyOf(address) === family);
  const defaultRoute = (family: Family): JsonObject => {
    const route = machine.defaultRoutes[family];
    if (!route) return {};
    const own = inFamily(family).find(({ address }) => address === route.address);
    const { device, address, gateway } = route;
    return { ...(own && describe(own)), address, interface: device, alias: device, ...(gateway && { gateway }) };
  };
  const devices = [...new Set(machine.addresses.map(({ device }) => device))];
  const interfaces = devices.map((device): [string, JsonObject] => {
    const on = (family: Family): JsonObject[] =>
      inFamily(family)
        .filter((one) => one.device === device)
        .map(describe);
    const [ipv4, ...more] = on('ipv4');
    return [
      device.replace(/[-:]/g, '_'),
      { device, active: true, ...(ipv4 && { ipv4 }), ipv4_secondaries: more, ipv6: on('ipv6') },
    ];
  });
  const [hostname = '', ...domain] = machine.hostname.split('.');
  const facts: JsonObject = {
    ...Object.fromEntries(interfaces),
    interfaces: devices,
    hostname,
    nodename: machine.hostname,
    fqdn: machine.hostname,
    domain: domain.join('.'),
    system: 'Linux',
    service_mgr: 'systemd',
    architecture: machine.architecture,
    machine: machine.architecture,
    kernel: machine.kernel,
    os_family: osFamilyOf(machine),
    distribution: distributionOf(machine),
    distribution_version: machine.os.version,
    distribution_major_version: machine.os.version.split('.')[0] ?? '',
    memtotal_mb: machine.memoryMb,
    processor_vcpus: machine.cpus,
    processor_nproc: machine.cpus,
    default_ipv4: defaultRoute('ipv4'),
    default_ipv6: defaultRoute('ipv6'),
    all_ipv4_addresses: inFamily('ipv4').map(({ address }) => address),
    all_ipv6_addresses: inFamily('ipv6').map(({ address }) => address),
  };
  const prefixed = Object.entries(facts).map(([name, value]) => [`ansible_${name}`, value] as const);
  return { ...Object.fromEntries(prefixed), ansible_facts: facts };
}
