import type { Machine } from '../../cluster/machine.ts';

type Sections = (name: string) => string;

function osOf(text: string): Machine['os'] {
  const field = (name: string): string => new RegExp(`^${name}=["']?(.*?)["']?$`, 'm').exec(text)?.[1] ?? '';
  const like = field('ID_LIKE').split(' ').filter(Boolean);
  return { id: field('ID'), like, version: field('VERSION_ID'), name: field('PRETTY_NAME') || 'its system' };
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
    os: osOf(section('os')),
    memoryMb: Math.floor(Number(/MemTotal:\s*(\d+)/.exec(section('meminfo'))?.[1] ?? 0) / 1024),
    addresses: addresses.map(([, device = '', address = '', prefix]) => ({ device, address, prefix: Number(prefix) })),
    defaultRoutes: { ipv4: defaultRoute(section('ipv4')), ipv6: defaultRoute(section('ipv6')) },
    // A stub that Keelson has turned off is back as soon as Keelson leaves the resolver alone.
    resolvedStub:
      /^nameserver\s+127\.0\.0\.53\b/m.test(section('resolv.conf')) ||
      section('resolved').includes('DNSStubListener=no'),
    cgroupVersion: section('cgroup').startsWith('cgroup2') ? 2 : 1,
    systemdVersion: Number(/\d+/.exec(section('systemd'))?.[0] ?? 0),
  };
}
