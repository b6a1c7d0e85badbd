/** systemd's calendar expressions (systemd.time(7)), as far as a Temporal Schedule can follow them. */
import { Refused } from './problem.ts';

/** The values that match, in order. A field that is absent matches all, and all fields must match. */
export interface Calendar {
  /** Monday is 0. */
  weekday?: number[];
  year?: number[];
  month?: number[];
  day?: number[];
  hour?: number[];
  minute?: number[];
  second?: number[];
  /** An IANA name. */
  timeZone: string;
}

export const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'] as const;

const LONGEST = 500;
const LIMITS = { year: [2000, 2100], month: [1, 12], day: [1, 31], hour: [0, 23], minute: [0, 59], second: [0, 59] };
const SHORTHANDS = new Map([
  ['minutely', '*-*-* *:*:00'],
  ['hourly', '*-*-* *:00:00'],
  ['daily', '*-*-*'],
  ['weekly', 'Mon *-*-*'],
  ['monthly', '*-*-01'],
  ['quarterly', '*-01,04,07,10-01'],
  ['semiannually', '*-01,07-01'],
  ['yearly', '*-01-01'],
  ['annually', '*-01-01'],
]);

class Unreadable extends Error {}

function span(from: number, to: number, step = 1): number[] {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

function inOrder(values: number[]): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

function weekdays(text: string): number[] {
  const ranges = text.replace(/,$/, '').split(',');
  return inOrder(
    ranges.flatMap((range) => {
      const ends = range.toLowerCase().split(/\.\.|-/);
      const [from = -1, to = from] = ends.map((end) =>
        WEEKDAYS.findIndex((day) => [day, day.slice(0, 3)].includes(end)),
      );
      if (from < 0 || to < from || ends.length > 2)
        throw new Unreadable(`"${range}" is not a weekday, or a range of them`);
      return span(from, to);
    }),
  );
}

function numbers(field: keyof typeof LIMITS, text: string): number[] | undefined {
  if (text === '*') return undefined;
  const [least = 0, most = 0] = LIMITS[field];
  const value = (digits: string): number => Number(digits) + (field === 'year' && Number(digits) < 70 ? 2000 : 0);
  return inOrder(
    text.split(',').flatMap((item) => {
      const [, first = 'none', last, step] = /^(\d+)(?:\.\.(\d+))?(?:\/(0*[1-9]\d*))?$/.exec(item) ?? [];
      const from = value(first);
      const to = last === undefined ? (step === undefined ? from : most) : value(last);
      if (!(least <= from && from <= to && to <= most)) {
        throw new Unreadable(`the ${field} "${item}" is not a whole number or a range between ${least} and ${most}`);
      }
      return span(from, to, Number(step ?? 1));
    }),
  );
}

function date(text = '*-*-*'): Pick<Calendar, 'year' | 'month' | 'day'> {
  if (text.includes('~')) throw new Unreadable('a Temporal Schedule cannot count days from the end of a month (~)');
  const [day = '', month = '', year = '*', ...rest] = text.split('-').reverse();
  if (rest.length > 0) throw new Unreadable(`"${text}" is not a date`);
  const found = { year: numbers('year', year), month: numbers('month', month), day: numbers('day', day) };
  const daysIn = (one: number): number => new Date(Date.UTC(2000, one, 0)).getUTCDate();
  if (found.month?.every((one) => (found.day?.[0] ?? 1) > daysIn(one))) throw new Unreadable(`"${text}" never comes`);
  return found;
}

function time(text = '00:00'): Pick<Calendar, 'hour' | 'minute' | 'second'> {
  const [hour = '', minute = '', second = '00', ...rest] = text.split(':');
  if (rest.length > 0) throw new Unreadable(`"${text}" is not a time`);
  return { hour: numbers('hour', hour), minute: numbers('minute', minute), second: numbers('second', second) };
}

function timeZone(name = 'UTC'): string {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
    // The server minds the case of a name, and may not know the older name that this gives for some zones.
    return known.toLowerCase() === name.toLowerCase() ? known : name;
  } catch {
    throw new Unreadable(`"${name}" is not a time zone`);
  }
}

function read(expression: string): Calendar {
  if (expression.length > LONGEST) throw new Unreadable(`it is longer than ${LONGEST} characters`);
  const [first = '', ...rest] = expression.trim().split(/\s+/);
  if (first === '') throw new Unreadable('it is empty');
  const words = [...(SHORTHANDS.get(first.toLowerCase()) ?? first).split(' '), ...rest];
  const take = (shape: RegExp): string | undefined => (shape.test(words[0] ?? '') ? words.shift() : undefined);
  const [days, onDate, atTime, zone] = [take(/^[a-z]/i), take(/^[\d*][^:]*[-~]/), take(/:/), take(/^[a-z]/i)];
  if (words.length > 0) throw new Unreadable(`"${words[0]}" is out of place`);
  return { weekday: days ? weekdays(days) : undefined, ...date(onDate), ...time(atTime), timeZone: timeZone(zone) };
}

/** Times are in UTC unless the expression ends with a zone. */
export function parseCalendar(expression: string): Calendar {
  try {
    return read(expression);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const message = `Cannot follow the calendar "${expression.slice(0, 100)}": ${error.message}.`;
    throw new Refused([{ severity: 'error', message, remedy: 'Write it as in "Mon *-*-* 03:00:00" or "daily".' }]);
  }
}
