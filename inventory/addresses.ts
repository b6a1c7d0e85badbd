import { isIP, isIPv4 } from 'node:net';
import ipaddr from 'ipaddr.js';

export type Family = 'ipv4' | 'ipv6';

export interface Range {
  text: string;
  family: Family;
  prefix: number;
  first: bigint;
  size: bigint;
}

export interface Endpoint {
  host: string;
  port?: number;
}

const BITS = { ipv4: 32, ipv6: 128 };

export function familyOf(address: string): Family | undefined {
  if (address.includes('%')) return undefined;
  return ({ 4: 'ipv4', 6: 'ipv6' } as const)[isIP(address) as 4 | 6];
}

/** A last label of digits alone would make a mistyped address pass for a name. */
export function isHostName(name: string): boolean {
  const labels = name.split('.');
  const wellFormed = labels.every((label) => /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/i.test(label));
  return name.length <= 253 && wellFormed && !/^\d+$/.test(labels.at(-1) ?? '');
}

export function numberOf(address: string): bigint {
  // The library tries every notation in turn, which shows with thousands of hosts.
  if (isIPv4(address)) return BigInt(address.split('.').reduce((sum, octet) => sum * 256 + Number(octet), 0));
  return BigInt(`0x${Buffer.from(ipaddr.parse(address).toByteArray()).toString('hex')}`);
}

/** Whether other machines could reach a host at it: not 0.0.0.0, loopback or multicast, in either family. */
export function isHostAddress(address: string): boolean {
  if (isIPv4(address)) return !/^(0|127|22[4-9]|23\d|255)\./.test(address);
  return !['unspecified', 'loopback', 'multicast'].includes(ipaddr.parse(address).range());
}

export function parseRange(text: string): Range | undefined {
  const [, address = '', digits] = /^(.+)\/(\d{1,3})$/.exec(text) ?? [];
  const family = familyOf(address);
  const prefix = Number(digits);
  if (!family || prefix > BITS[family]) return undefined;
  const size = 1n << BigInt(BITS[family] - prefix);
  return { text, family, prefix, size, first: (numberOf(address) / size) * size };
}

export function contains(range: Range, address: string): boolean {
  if (familyOf(address) !== range.family) return false;
  const offset = numberOf(address) - range.first;
  return offset >= 0n && offset < range.size;
}

export function overlap(a: Range, b: Range): boolean {
  return a.family === b.family && a.first < b.first + b.size && b.first < a.first + a.size;
}

export function addressAt(range: Range, index: number): string {
  const hex = (range.first + BigInt(index)).toString(16).padStart(BITS[range.family] / 4, '0');
  return ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]).toString();
}

export function parseEndpoint(text: string): Endpoint | undefined {
  const [, secure, bracketed, plain, digits] = /^(https:\/\/)?(?:\[(.+)\]|([^:/]+))(?::(\d+))?\/?$/.exec(text) ?? [];
  const host = bracketed ?? plain ?? '';
  const port = digits === undefined ? (secure ? 443 : undefined) : Number(digits);
  if (!(familyOf(host) ?? isHostName(host)) || port === 0 || (port ?? 0) > 65535) return undefined;
  return { host, port };
}

export function hostAndPort(host: string, port: number): string {
  return familyOf(host) === 'ipv6' ? `[${host}]:${port}` : `${host}:${port}`;
}
