import { Address } from './address.ts';
import { exactly } from './operators.ts';
import { str } from './printing.ts';
import { asInteger, table, taking, TemplateError, truthy } from './values.ts';
import type { Data, Operation } from './values.ts';

type Query = (address: Address, given: Data) => Data;

const PRIVATE = [
  'private',
  'uniqueLocal',
  'carrierGradeNat',
  'linkLocal',
  'reserved',
  'benchmarking',
  'loopback',
  'unspecified',
];

const parse = (value: Data): Address | undefined =>
  typeof value === 'string' || typeof value === 'number' ? Address.parse(String(value)) : undefined;
const count = (value: bigint): number => exactly(Number(value));
const isNetwork = (address: Address): boolean => address.size > 1n && address.value === address.first;
const inRange =
  (...ranges: string[]): Query =>
  (address, given) =>
    ranges.includes(address.range()) ? given : null;

function required(value: Data): Address {
  const address = parse(value);
  if (address === undefined) throw new TemplateError('this is not an address or a network', str(value));
  return address;
}

/** The first and the last address that a host can have. */
function usable(address: Address): [bigint, bigint] {
  if (address.size === 1n) throw new TemplateError('expected a network, not one address');
  return address.size === 2n ? [address.first, address.last] : [address.first + 1n, address.last - 1n];
}

function neighbour(address: Address, distance: bigint): Data {
  const [[first, last], value] = [usable(address), address.value + distance];
  return value >= first && value <= last ? address.text(value) : null;
}

const ip: Query = (address) => (isNetwork(address) && address.size > 2n ? null : address.text());
const host: Query = (address) => (isNetwork(address) && address.size > 2n ? null : address.cidr());
const hostWithPrefix: Query = (address) => {
  if (address.size <= 2n) return address.cidr();
  return address.value === address.first || address.value === address.last ? false : address.cidr();
};
const netmask = (address: Address): string => address.text((1n << BigInt(address.bits)) - address.size);
const subnet: Query = (address) => address.cidr(address.first);
const version =
  (wanted: number): Query =>
  (address, given) =>
    address.version === wanted ? given : null;
const wrap: Query = (address, given) => {
  if (address.version === 4) return given;
  return address.size > 1n ? `[${address.text()}]/${address.prefix}` : `[${address.text()}]`;
};

const QUERIES = table<Query>({
  '': (address, given) => (str(given).includes('/') ? address.cidr() : address.text()),
  address: ip,
  ip,
  host,
  'address/prefix': hostWithPrefix,
  'host/prefix': hostWithPrefix,
  'ip/prefix': hostWithPrefix,
  bool: () => true,
  cidr: (address) => address.cidr(),
  net: (address) => (isNetwork(address) ? address.cidr() : null),
  network: (address) => address.text(address.first),
  network_id: (address) => address.text(address.first),
  'network/prefix': subnet,
  subnet,
  netmask,
  hostmask: (address) => address.text(address.size - 1n),
  wildcard: (address) => address.text(address.size - 1n),
  broadcast: (address) => (address.size > 2n ? address.text(address.last) : null),
  prefix: (address) => address.prefix,
  size: (address) => count(address.size),
  size_usable: (address) => (address.size === 1n ? 0 : count(usable(address)[1] - usable(address)[0] + 1n)),
  first_usable: (address) => address.text(usable(address)[0]),
  last_usable: (address) => address.text(usable(address)[1]),
  range_usable: (address) =>
    usable(address)
      .map((value) => address.text(value))
      .join('-'),
  next_usable: (address) => neighbour(address, 1n),
  previous_usable: (address) => neighbour(address, -1n),
  int: (address, given) => (str(given).includes('/') ? `${address.value}/${address.prefix}` : count(address.value)),
  type: (address) => (isNetwork(address) ? 'network' : 'address'),
  version: (address) => address.version,
  ipv4: version(4),
  ipv6: version(6),
  private: inRange(...PRIVATE),
  public: inRange('unicast'),
  loopback: inRange('loopback'),
  multicast: inRange('multicast'),
  'link-local': inRange('linkLocal'),
  wrap,
});

function nth(address: Address, index: bigint): bigint | undefined {
  const offset = index < 0n ? address.size + index : index;
  return offset >= 0n && offset < address.size ? address.first + offset : undefined;
}

function ask(given: Data, query: string, family?: number): Data {
  const address = parse(given);
  if (address === undefined || (family !== undefined && address.version !== family)) return false;
  const named = QUERIES.get(query);
  if (named !== undefined) return named(address, given);
  if (/^-?\d+$/.test(query)) {
    if (address.size === 1n) return QUERIES.get('')?.(address, given) ?? null;
    const value = nth(address, BigInt(query));
    return value === undefined ? false : address.cidr(value);
  }
  const network = Address.parse(query);
  if (network === undefined) throw new TemplateError('this query is not supported', query);
  return network.holds(address) ? given : null;
}

function asking(family?: number): Operation {
  return taking('query', (value, query = '') =>
    Array.isArray(value)
      ? value.map((item) => ask(item, str(query), family)).filter(truthy)
      : ask(value, str(query), family),
  );
}

function ipwrap(value: Data): Data {
  if (Array.isArray(value)) return value.map(ipwrap);
  const address = parse(value);
  return address === undefined ? value : wrap(address, value);
}

function ipsubnet(value: Data, query: Data = '', index?: Data): Data {
  const address = parse(value);
  if (address === undefined) return false;
  if (query === '') return address.cidr(address.first);
  if (!/^\d+$/.test(str(query))) {
    const outer = required(query);
    if (!outer.holds(address)) throw new TemplateError('the address is not in that network');
    return String((address.first - outer.first) / address.size + 1n);
  }
  const prefix = Number(str(query));
  if (prefix > address.bits) return false;
  const sized = new Address(address.version, address.value, prefix);
  if (address.size === 1n) return sized.cidr(sized.first);
  if (prefix < address.prefix) throw new TemplateError('the subnet is larger than its network');
  if (index === undefined) return String(address.size / sized.size);
  const first = nth(address, whole(index) * sized.size);
  return first === undefined ? false : sized.cidr(first);
}

const whole = (value: Data): bigint =>
  BigInt(typeof value === 'string' && /^-?\d+$/.test(value) ? value : asInteger(value));

/** The `ipaddr` family of the ansible.utils collection. */
export const ADDRESS_FILTERS: Record<string, Operation> = {
  ipaddr: asking(),
  ipv4: asking(4),
  ipv6: asking(6),
  ipwrap: taking('', ipwrap),
  ipsubnet: taking('query index', ipsubnet),
  ipmath: taking('amount', (value, amount = null) => {
    const address = required(value);
    const sum = address.value + whole(amount);
    if (sum < 0n || sum >> BigInt(address.bits) > 0n) throw new TemplateError('the result is not an address');
    return address.text(sum);
  }),
  nthhost: taking('query', (value, index = null) => {
    const address = parse(value);
    const found = address && nth(address, whole(index));
    return address === undefined || found === undefined ? false : address.text(found);
  }),
  next_nth_usable: taking('offset', (value, offset = null) => neighbour(required(value), whole(offset))),
  previous_nth_usable: taking('offset', (value, offset = null) => neighbour(required(value), -whole(offset))),
  network_in_network: taking('test', (value, inner = null) => required(value).holds(required(inner))),
};

const single = (value: Data): Address | undefined => (str(value).includes('/') ? undefined : parse(value));

export const ADDRESS_TESTS: Record<string, Operation> = {
  ip: taking('', (value) => parse(value) !== undefined),
  ipv4: taking('', (value) => parse(value)?.version === 4),
  ipv6: taking('', (value) => parse(value)?.version === 6),
  ip_address: taking('', (value) => single(value) !== undefined),
  ipv4_address: taking('', (value) => single(value)?.version === 4),
  ipv6_address: taking('', (value) => single(value)?.version === 6),
  in_network: taking(
    'network',
    (value, network = null) => parse(value) !== undefined && required(network).holds(required(value)),
  ),
};
