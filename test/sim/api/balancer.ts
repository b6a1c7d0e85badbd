/** The local balancer's pod: a TCP proxy that reads its backends when it starts and when it is told to. */
import { endpointOf } from '../etcd/daemon.ts';
import type { Host } from '../host.ts';
import { connect } from '../network.ts';
import { Crash, type Daemon, type Endpoint, type Process } from '../process.ts';
import { requiredFile } from './container.ts';
import { Server } from './server.ts';

interface Proxying {
  port: number;
  backends: Endpoint[];
}

function isReady(from: Host, backend: Endpoint): boolean {
  const peer = connect(from, backend);
  return typeof peer !== 'string' && new Server(peer.host, peer.process).ready;
}

function balancer(folder: string, file: string, checksHealth: boolean): Daemon<Proxying> {
  function read(host: Host, process: Process<Proxying>): void {
    const text = requiredFile(host, process, `${folder}/${file}`);
    const all = (pattern: RegExp): Endpoint[] =>
      [...new Set([...text.matchAll(pattern)].map(([, address = '']) => address))].map(endpointOf);
    const ports = all(/^ *(?:listen|bind) (\S+:\d+)/gm).map(({ port }) => port);
    if (ports[0] === undefined) throw new Crash(`${file} has no listener`);
    process.ports = [...new Set(ports)];
    process.state = { port: ports[0], backends: all(/^ *server (?:\w+ )?(\S+:\d+)/gm) };
  }
  return {
    start: read,
    reload: read,
    forward(host, { state }, port) {
      if (port !== state.port) return undefined;
      const ready = checksHealth ? state.backends.find((backend) => isReady(host, backend)) : undefined;
      return ready ? [ready] : state.backends;
    },
    serve: (_host, _process, { path }) => ({ status: path === '/healthz' ? 200 : 404, body: '' }),
  };
}

export const nginx = balancer('/etc/nginx', 'nginx.conf', false);
export const haproxy = balancer('/usr/local/etc/haproxy', 'haproxy.cfg', true);
