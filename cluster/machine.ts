import type { SystemState } from './systems/state.ts';

/** What a host is, whatever cluster it belongs to. */
export interface Machine {
  hostname: string;
  /** As `uname -m` gives it. */
  architecture: string;
  kernel: string;
  /** From `/etc/os-release`, and whether it booted from ostree. */
  os: {
    id: string;
    like: string[];
    version: string;
    name: string;
    codename?: string;
    variant?: string;
    ostree?: boolean;
  };
  memoryMb: number;
  cpus: number;
  /** Global addresses, in the kernel's order. */
  addresses: { device: string; address: string; prefix: number }[];
  /** The source address and device of each family's default route. */
  defaultRoutes: Partial<Record<'ipv4' | 'ipv6', { device: string; address: string; gateway?: string }>>;
  /** Whether `/etc/resolv.conf` is systemd-resolved's stub, which pods cannot reach. */
  resolvedStub: boolean;
  cgroupVersion: 1 | 2;
  systemdVersion: number;
  state?: SystemState;
}
