import ipaddr from 'ipaddr.js';

/** An address with its prefix length, like netaddr's `IPNetwork`. */
export class Address {
  readonly bits: number;
  readonly prefix: number;
  readonly size: bigint;
  readonly first: bigint;
  readonly last: bigint;

  constructor(
    readonly version: 4 | 6,
    readonly value: bigint,
    prefix?: number,
  ) {
    this.bits = version === 4 ? 32 : 128;
    this.prefix = prefix ?? this.bits;
    this.size = 1n << BigInt(this.bits - this.prefix);
    this.first = value - (value % this.size);
    this.last = this.first + this.size - 1n;
  }

  /** Reads `address`, `address/prefix`, `address/netmask` or a whole number. */
  static parse(text: string): Address | undefined {
    const [host = '', mask, ...rest] = text.split('/');
    const address = rest.length === 0 ? Address.host(host) : undefined;
    if (address === undefined || mask === undefined) return address;
    const prefix = /^\d+$/.test(mask) ? Number(mask) : Address.host(mask)?.asPrefix();
    return prefix === undefined || prefix > address.bits
      ? undefined
      : new Address(address.version, address.value, prefix);
  }

  private static host(text: string): Address | undefined {
    if (/^\d{1,39}$/.test(text)) {
      return BigInt(text) < 1n << 128n ? new Address(BigInt(text) < 1n << 32n ? 4 : 6, BigInt(text)) : undefined;
    }
    if (!ipaddr.IPv4.isValidFourPartDecimal(text) && (!ipaddr.IPv6.isValid(text) || text.includes('%')))
      return undefined;
    const bytes = ipaddr.parse(text).toByteArray();
    return new Address(bytes.length === 4 ? 4 : 6, BigInt(`0x${Buffer.from(bytes).toString('hex')}`));
  }

  /** The prefix length, if this address is a netmask. */
  asPrefix(): number | undefined {
    return /^(1*)0*$/.exec(this.value.toString(2).padStart(this.bits, '0'))?.[1]?.length;
  }

  /** An address of this family as text: by default, this one. */
  text(value = this.value): string {
    const bytes = Buffer.from(value.toString(16).padStart(this.bits / 4, '0'), 'hex');
    const address = ipaddr.fromByteArray([...bytes]);
    if (!(address instanceof ipaddr.IPv6)) return address.toString();
    return address.isIPv4MappedAddress() ? `::ffff:${address.toIPv4Address().toString()}` : address.toRFC5952String();
  }

  cidr(value = this.value, prefix = this.prefix): string {
    return `${this.text(value)}/${prefix}`;
  }

  holds(other: Address): boolean {
    return this.version === other.version && this.first <= other.first && other.last <= this.last;
  }

  range(): string {
    return ipaddr.parse(this.text()).range();
  }
}
