import type { Machine } from '../../cluster/machine.ts';
import { stateOf } from '../systems/facts.ts';

type Sections = (name: string) => string;

export function osOf(text: string, ostree = false): Machine['os'] {
  const field = (name: string): string => new RegExp(`^${name}=["']?(.*?)["']?[ \\t]*$`, 'm').exec(text)?.[1] ?? '';
  // A system built on Ubuntu has a name of its own, which no repository knows.
  const [codename, variant] = [field('UBUNTU_CODENAME') || field('VERSION_CODENAME'), field('VARIANT_ID')];
  return {
    id: field('ID'),
    like: field('ID_LIKE').split(' ').filter(Boolean),
    version: field('VERSION_ID'),
    name: field('PRETTY_NAME') || 'its system',
    ...(codename && { codename }),
    ...(variant && { variant }),
    ...(ostree && { ostree }),
  };
}

/** Reads `ip route get` of an address that is nobody's, as Ansible does. It sends no packet. */
function defaultRoute(text: string): Machine['defaultRoutes']['ipv4'] {
  const [device, address, gateway] = ['dev', 'src', 'via'].map(
    (word) => new RegExp(`\\b${word} (\\S+)`).exec(text)?.[1],
  );
  return device && address ? { device, address, gateway } : undefined;
}

export function machineOf(section: Sections): Machine {
  const [hostname = '', kernel = '', architecture = '', cpus = '1'] = section('uname').split('\n');
  const addresses = [...section('addresses').matchAll(/^\d+: (\S+)\s+inet6? ([^\s/]+)(?: peer \S+?)?\/(\d+)/gm)];
  return {
    hostname,
    kernel,
    architecture,
    cpus: Number(cpus),
    os: osOf(section('os') || section('vendor os'), section('ostree') !== ''),
    memoryMb: Math.floor(Number(/MemTotal:\s*(\d+)/.exec(section('meminfo'))?.[1] ?? 0) / 1024),
    addresses: addresses.map(([, device = '', address = '', prefix]) => ({ device, address, prefix: Number(prefix) })),
    defaultRoutes: { ipv4: defaultRoute(section('ipv4')), ipv6: defaultRoute(section('ipv6')) },
    // A stub that Keelson has turned off is back as soon as Keelson leaves the resolver alone.
    resolvedStub:
      /^nameserver\s+127\.0\.0\.53\b/m.test(section('resolv.conf')) ||
      section('resolved').includes('DNSStubListener=no'),
    cgroupVersion: section('cgroup').startsWith('cgroup2') ? 2 : 1,
    systemdVersion: Number(/\d+/.exec(section('systemd'))?.[0] ?? 0),
    state: stateOf(section),
  };
}
