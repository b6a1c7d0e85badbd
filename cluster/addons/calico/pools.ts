/** A pool's range and block size cannot change, and nothing in the API holds anyone to that. */
import ipaddr from 'ipaddr.js';
import type { JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import { refOf } from '../objects.ts';
import { liveResources } from './live.ts';
import { isIpv6, type CalicoInput, type Encapsulation, type Pool } from './settings.ts';

export type WholePool = Required<Pool>;

/** As Calico spells it. */
function normal(cidr: string): string {
  const [address, prefix] = ipaddr.parseCIDR(cidr);
  return `${address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString()}/${prefix}`;
}

export function covers(outer: string, inner: string): boolean {
  const [[first, wide], [address, narrow]] = [ipaddr.parseCIDR(outer), ipaddr.parseCIDR(inner)];
  return first.kind() === address.kind() && wide <= narrow && address.match(first, wide);
}

function defaultBlockSize(cidr: string): number {
  return isIpv6({ cidr }) ? 122 : 26;
}

function poolIn(object: JsonObject): WholePool[] {
  const cidr = String(at(object, 'spec', 'cidr'));
  if (!ipaddr.isValidCIDR(cidr)) return [];
  const mode = (field: string): Encapsulation => (at(object, 'spec', field) || 'Never') as Encapsulation;
  return [
    {
      name: refOf(object).name,
      cidr: normal(cidr),
      blockSize: Number(at(object, 'spec', 'blockSize') || defaultBlockSize(cidr)),
      ipipMode: mode('ipipMode'),
      vxlanMode: mode('vxlanMode'),
      natOutgoing: at(object, 'spec', 'natOutgoing') === true,
    },
  ];
}

export function livePools(input: CalicoInput): WholePool[] {
  return liveResources(input, 'IPPool').flatMap(poolIn);
}

export interface PoolMatch {
  asked: Pool;
  /** The one of that range or, failing that, of that name. */
  live?: WholePool;
  wanted: WholePool;
}

export function matchPools(input: CalicoInput): PoolMatch[] {
  const existing = livePools(input);
  return input.settings.pools.map((asked) => {
    const cidr = normal(asked.cidr);
    const live = existing.find((one) => one.cidr === cidr) ?? existing.find(({ name }) => name === asked.name);
    const blockSize = live?.blockSize ?? asked.blockSize ?? defaultBlockSize(cidr);
    return { asked, live, wanted: { ...asked, name: live?.name ?? asked.name, cidr, blockSize } };
  });
}
