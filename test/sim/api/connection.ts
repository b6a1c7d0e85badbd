import { endpointOf } from '../etcd/daemon.ts';
import type { Host } from '../host.ts';
import type { Credentials } from '../kubeadm/kubeconfig.ts';
import { remembered } from '../remembered.ts';
import { connect } from '../network.ts';
import { ApiError } from './objects.ts';
import { Server, type User } from './server.ts';

export interface Connection {
  server: Server;
  user: User;
}

const parsed = remembered(endpointOf);

export function openConnection(from: Host, credentials: Credentials): Connection {
  const { address, port } = parsed(credentials.server);
  const peer = connect(from, { address, port });
  if (peer === 'unreachable') throw new ApiError(0, `dial tcp ${address}:${port}: i/o timeout`);
  if (peer === 'refused' || peer.process.program !== 'kube-apiserver')
    throw new ApiError(0, `dial tcp ${address}:${port}: connect: connection refused`);
  const server = new Server(peer.host, peer.process);
  const flaw = server.whyDistrusted(credentials.authorities, address);
  if (flaw) throw new ApiError(0, `tls: failed to verify certificate: ${flaw}`);
  return { server, user: server.authenticate(credentials) };
}
