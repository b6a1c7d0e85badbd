import { isIP } from 'node:net';
import type { Origin } from '../inventory.ts';
import { refusal } from '../refusal.ts';

export const MAX_HOSTS = 100_000;
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const RANGE = /\[(?:[a-z]:[a-z]|\d+:\d+)(?::\d+)?\]/gi;
const HEX_RANGE = /\[[\da-f]+:[\da-f]+(?::\d+)?\]/gi;
const LABEL = /^[\p{L}\p{N}_][\p{L}\p{N}_-]*(?<![_-])$/u;

function isHost(name: string): boolean {
  return (
    isIP(name.replace(HEX_RANGE, '1')) === 6 ||
    name
      .replace(RANGE, '1')
      .split('.')
      .every((label) => LABEL.test(label))
  );
}

/** Splits `host:22` or `[2001:db8::1]:22`. Undefined if it is no address or host name, ranges aside. */
export function parseAddress(text: string): { name: string; port?: number } | undefined {
  const [, name = text, port] = /^\[(.+)\]:(\d+)$/.exec(text) ?? /^((?:[^:[\]]|\[[^\]]*\])*):(\d+)$/.exec(text) ?? [];
  return isHost(name) ? { name, port: port === undefined ? undefined : Number(port) } : undefined;
}

function rangeOf(bounds: string, origin: Origin): { length: number; at: (index: number) => string } {
  const wrong = (cause: string): Error =>
    refusal(origin, `A host range ${cause}.`, 'Write it as [01:10], [a:f] or [0:10:2].');
  const [given = '', end = '', stride = '1', ...rest] = bounds.split(':');
  const begin = given || '0';
  const lettered = [begin, end].every((bound) => /^[a-z]$/i.test(bound));
  if (
    rest.length > 0 ||
    !/^0*[1-9]\d*$/.test(stride) ||
    !(lettered || [begin, end].every((bound) => /^\d+$/.test(bound)))
  ) {
    throw wrong('is not two numbers or two letters');
  }
  const width = /^0./.test(begin) ? begin.length : 0;
  if (width > 0 && end.length !== width) throw wrong('with leading zeros needs as many digits at both ends');
  const [first, last] = lettered ? [LETTERS.indexOf(begin), LETTERS.indexOf(end)] : [Number(begin), Number(end)];
  if (first > last) throw wrong('ends before it begins');
  const step = Number(stride);
  return {
    length: Math.floor((last - first) / step) + 1,
    at: (index) =>
      lettered ? LETTERS.charAt(first + index * step) : String(first + index * step).padStart(width, '0'),
  };
}

/** The hosts that an entry such as `node[01:20].example.com:2222` stands for. */
export function expandHosts(entry: string, origin: Origin): { names: string[]; port?: number } {
  if (!/[[:]/.test(entry)) return { names: [entry] };
  if (entry.length > 1000) throw refusal(origin, 'A host name is longer than 1000 characters.');
  const { name, port } = parseAddress(entry) ?? { name: entry };
  const [head = '', ...pieces] = name.split(/\[([^\]]*)\]/);
  let names = [head];
  for (let at = 0; at < pieces.length; at += 2) {
    const range = rangeOf(pieces[at] ?? '', origin);
    if (!(names.length * range.length <= MAX_HOSTS)) {
      throw refusal(origin, `This host range makes more than ${MAX_HOSTS} hosts.`, 'Narrow it.');
    }
    names = names.flatMap((start) =>
      Array.from({ length: range.length }, (_item, index) => start + range.at(index) + pieces[at + 1]),
    );
  }
  if (names[0]?.includes('[')) throw refusal(origin, 'A host range is not closed with ].');
  return { names, port };
}
