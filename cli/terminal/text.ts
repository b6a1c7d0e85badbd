import { stripVTControlCharacters } from 'node:util';

export { someOf } from '../../cluster/some-of.ts';

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Colour = keyof typeof COLOURS;

/** A line of output, and the colour of all of it. The text may be a host's, so it is cleaned when it is printed. */
export type Line = string | { text: string; colour: Colour };

export const textOf = (line: Line): string => (typeof line === 'string' ? line : line.text);

export const coloured = (colour: Colour, text: string): Line => ({ text, colour });

/** Without escape sequences, control characters or changes of direction. Newlines stay. */
export function clean(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll('\t', '  ')
    .replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, '');
}

export const oneLine = (text: string): string => clean(text).trim().replace(/\n\s*/g, ' ');

export function paint(line: Line, stream: NodeJS.WriteStream): string {
  const text = clean(textOf(line));
  const wanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return wanted && typeof line !== 'string' ? `\x1b[${COLOURS[line.colour]}m${text}\x1b[0m` : text;
}

export const indent = (text: string, by: number): string => text.trimEnd().replace(/^/gm, ' '.repeat(by));

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? '' : 's'}`;

/** Such as `4:07` or `1:04:07`. */
export function elapsed(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const two = (amount: number): string => String(Math.floor(amount) % 60).padStart(2, '0');
  const lead = seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`;
  return `${lead}:${two(seconds)}`;
}

/** From a time in ISO 8601. */
export const toMinute = (time: string): string => `${time.slice(0, 16).replace('T', ' ')} UTC`;

export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
