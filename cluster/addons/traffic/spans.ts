/** The addresses of a MetalLB pool, written as `10.0.0.0/24` or `10.0.0.5-10.0.0.9`. */
import ipaddr from 'ipaddr.js';

export interface Span {
  bits: number;
  first: bigint;
  last: bigint;
}

/** One address alone. */
export function spanAt(address: string): Span | undefined {
  const isIPv6 = ipaddr.IPv6.isValid(address) && !address.includes('%');
  if (!isIPv6 && !ipaddr.IPv4.isValidFourPartDecimal(address)) return undefined;
  const bytes = ipaddr.parse(address).toByteArray();
  const first = bytes.reduce((sum, byte) => sum * 256n + BigInt(byte), 0n);
  return { bits: bytes.length * 8, first, last: first };
}

export function spanOf(text: string): Span | undefined {
  const [, start = '', separator, end = ''] = /^([^\s/-]+)(\/|\s*-\s*)([^\s/-]+)$/.exec(text) ?? [];
  const from = spanAt(start);
  if (!from) return undefined;
  if (separator !== '/') {
    const to = spanAt(end);
    return to?.bits === from.bits && to.last >= from.first ? { ...from, last: to.last } : undefined;
  }
  if (!/^\d+$/.test(end) || Number(end) > from.bits) return undefined;
  const size = 1n << BigInt(from.bits - Number(end));
  const first = (from.first / size) * size;
  return { bits: from.bits, first, last: first + size - 1n };
}

export function spansOf(texts: string[]): Span[] {
  return texts.flatMap((text) => spanOf(text) ?? []);
}

export function overlapping(some: Span[], others: Span[]): boolean {
  return some.some((a) => others.some((b) => a.bits === b.bits && a.first <= b.last && b.first <= a.last));
}

/** Whether a whole network with this prefix length lies within it. */
export function holdsNetwork({ bits, first, last }: Span, prefix: number): boolean {
  const size = 1n << BigInt(bits - prefix);
  return ((first + size - 1n) / size) * size + size - 1n <= last;
}
