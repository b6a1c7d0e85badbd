import type { Host } from './host.ts';
import type { Endpoint, Process, Request, Response } from './process.ts';
import { NotSimulated } from './program.ts';

export interface Peer {
  host: Host;
  process: Process;
  /** The last hop's, which is not the one that was dialled if a proxy lies between. */
  port: number;
}

/** `refused`: the host answers and nothing listens. `unreachable`: no host answers. */
type NoPeer = 'refused' | 'unreachable';

const isLoopback = (address: string): boolean => address === 'localhost' || address === '::1' || /^127\./.test(address);

/** Who takes a TCP connection, behind any proxy. The host that is called catches up first. */
export function connect(from: Host, { address, port }: Endpoint): Peer | NoPeer {
  const host = isLoopback(address) ? from : from.world.find(address);
  if (!host?.on) return 'unreachable';
  host.tick();
  if (host !== from && host.world.layers.some((layer) => layer.rejects?.(host, port))) return 'refused';
  const dialled = address === 'localhost' ? '127.0.0.1' : isLoopback(address) ? address : host.address;
  for (const process of host.processes.values()) {
    if (!process.ports.includes(port) || process.readyAt > Date.now()) continue;
    if (process.addresses && !process.addresses.includes(dialled)) continue;
    const upstreams = from.world.daemons[process.program]?.forward?.(host, process, port);
    if (upstreams === undefined) return { host, process, port };
    for (const upstream of upstreams) {
      const peer = connect(host, upstream);
      if (typeof peer !== 'string') return peer;
    }
  }
  return 'refused';
}

/** One HTTP request. Lets the server's `TlsFailure` through. */
export function request(from: Host, wanted: Endpoint & Partial<Request>): Response | NoPeer {
  const peer = connect(from, wanted);
  if (typeof peer === 'string') return peer;
  const daemon = from.world.daemons[peer.process.program];
  if (!daemon?.serve) throw new NotSimulated(`HTTP to ${peer.process.program}`);
  return daemon.serve(peer.host, peer.process, { method: 'GET', path: '/', headers: {}, ...wanted, from });
}
