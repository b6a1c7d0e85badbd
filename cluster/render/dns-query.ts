import { sh, type Script } from '../shell.ts';
import type { ClusterSpec } from '../spec.ts';

/** Asks over TCP, and prints the number of answers. Hosts have no dig. */
function dnsQuery(server: string, name: string, type: 'A' | 'AAAA'): Script {
  const labels = name.split('.').flatMap((label) => [label.length, ...Buffer.from(label)]);
  const message = [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, ...labels, 0, 0, type === 'A' ? 1 : 28, 0, 1];
  const bytes = [message.length >> 8, message.length & 255, ...message].map(
    (byte) => `\\x${byte.toString(16).padStart(2, '0')}`,
  );
  const exchange = sh`exec 3<>"/dev/tcp/$1/53"; printf "$2" >&3; head -c 10 <&3 | od -An -tu1 -j9`;
  return sh`timeout 2 bash -c ${exchange.source} query ${server} ${bytes.join('')}`;
}

/** Every cluster has this name, in the family of its first range for Services. */
export function apiServiceQuery({ dnsDomain, network }: ClusterSpec, server: string): Script {
  return dnsQuery(
    server,
    `kubernetes.default.svc.${dnsDomain}`,
    network.serviceSubnets[0]?.includes(':') ? 'AAAA' : 'A',
  );
}
