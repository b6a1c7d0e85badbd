/**
 * Just enough ustar to write flat archives. A bundle is verified by comparing its headers with these, byte for byte,
 * so they must never vary as a library's may from one release to the next.
 */
import { Refused } from '../problem.ts';

export const BLOCK = 512;
export const END = Buffer.alloc(2 * BLOCK);
const LARGEST = 8 * 2 ** 30 - 1;

export function header(name: string, size: number): Buffer {
  if (size > LARGEST) throw new Refused(`${name} has ${size} bytes. One file or layer can have up to 8 GiB.`);
  const block = Buffer.alloc(BLOCK);
  const octal = (value: number, offset: number, digits: number): number =>
    block.write(value.toString(8).padStart(digits, '0'), offset);
  block.write(name, 0, 100);
  octal(0o644, 100, 7);
  octal(0, 108, 7);
  octal(0, 116, 7);
  octal(size, 124, 11);
  octal(0, 136, 11);
  block.write(`${' '.repeat(8)}0`, 148);
  block.write('ustar\x0000', 257);
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  block.write(`${checksum.toString(8).padStart(6, '0')}\0`, 148);
  return block;
}

/** The size of the entry, if this is the very header that one of that name gets. */
export function sizeIn(block: Buffer, name: string): number | undefined {
  const size = parseInt(block.toString('latin1', 124, 135), 8);
  return size >= 0 && block.equals(header(name, size)) ? size : undefined;
}

export function padding(size: number): Buffer {
  return Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK);
}

export function entry(name: string, text: string): Buffer {
  const content = Buffer.from(text);
  return Buffer.concat([header(name, content.length), content, padding(content.length)]);
}
