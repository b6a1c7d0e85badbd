/** One interface with one IPv4 address, its routes, and who listens on it. Routes carry no traffic. */
import { NotSimulated, type Call, type Program } from '../program.ts';
import { slot } from '../state.ts';
import { asLines, complain, tool } from '../tools/options.ts';

/** By range. */
export const routes = slot('routes', () => new Map<string, { via: string; protocol: string }>());

function route(call: Call, isIpv6: boolean, [verb, ...words]: string[]): number | void {
  const table = routes(call.host);
  const after = (word: string): string => (words.includes(word) ? words[words.indexOf(word) + 1]! : '');
  const [range = '', protocol] = [words[0], after('proto')];
  const chosen = (): [string, { via: string }][] =>
    [...table].filter(([, one]) => !isIpv6 && (protocol === '' || one.protocol === protocol));
  if (isIpv6 && verb !== 'show' && verb !== 'flush')
    return complain(call, 'RTNETLINK answers: Network is unreachable', 2);
  switch (verb) {
    case 'get':
      return call.out(`${range} via 10.77.0.1 dev eth0 src ${call.host.address} uid 0 \n    cache \n`);
    case 'replace':
      if (!after('via').startsWith('10.77.')) return complain(call, 'Error: Nexthop has invalid gateway.', 2);
      return void table.set(range, { via: after('via'), protocol });
    case 'del':
      return table.delete(range) ? 0 : complain(call, 'RTNETLINK answers: No such process', 2);
    case 'show':
      return call.out(asLines(chosen().map(([one, { via }]) => `${one} via ${via} dev eth0 `)));
    case 'flush':
      return chosen().forEach(([one]) => table.delete(one));
    default:
      throw new NotSimulated(`ip route ${verb}`);
  }
}

const ip = tool('ip o 4 6', (call, options) => {
  const [object, ...words] = options.operands;
  const line = options.operands.join(' ');
  if (object === 'route') return route(call, options.has('6'), words);
  if (line === 'address show scope global')
    return call.out(
      `2: eth0    inet ${call.host.address}/16 scope global eth0\\       valid_lft forever preferred_lft forever\n`,
    );
  if (line === 'link show') return call.out('1: lo: <LOOPBACK,UP> mtu 65536\n2: eth0: <BROADCAST,UP> mtu 1500\n');
  if (line.startsWith('link show type ')) return 0;
  if (/^(link delete|address flush dev) (?!eth0)/.test(line))
    return complain(call, `Cannot find device "${words.at(-1)}"`);
  throw new NotSimulated(`ip ${line}`);
});

const ss = tool('ss H l t n p', (call, options) => {
  const filter = options.operands.join(' ');
  const only = /^sport = :(\d+)$/.exec(filter)?.[1];
  if (filter !== '' && only === undefined) throw new NotSimulated(`ss ${filter}`);
  if (!options.has('H')) call.out('State  Recv-Q Send-Q Local Address:Port  Peer Address:PortProcess\n');
  for (const { pid, program, ports, addresses = ['*'], readyAt } of call.host.processes.values()) {
    const owner = options.has('p') ? ` users:(("${program.slice(0, 15)}",pid=${pid},fd=3))` : '';
    for (const port of readyAt > Date.now() ? [] : ports.filter((one) => only === undefined || one === Number(only)))
      call.out(asLines(addresses.map((address) => `LISTEN 0      4096   ${address}:${port} *:*${owner}`)));
  }
});

export const INTERFACES: Record<string, Program> = { ip, ss };
