import { describe, expect, it } from 'vitest';
import { parseCalendar } from '../../cluster/calendar.ts';

const midnight = { hour: [0], minute: [0], second: [0], timeZone: 'UTC' };

describe('a systemd calendar', () => {
  it.each([
    ['Mon *-*-1,2,3,4,5,6,7 03:00:00', { weekday: [0], day: [1, 2, 3, 4, 5, 6, 7], hour: [3] }],
    ['Sun *-*-1..3 04:10', { weekday: [6], day: [1, 2, 3], hour: [4], minute: [10] }],
    ['  sat,Thursday,Mon..Tue,Sat-Sun\r\n', { weekday: [0, 1, 3, 5, 6] }],
    ['Wed, 17:48', { weekday: [2], hour: [17], minute: [48] }],
    ['Weekly', { weekday: [0] }],
    ['quarterly', { month: [1, 4, 7, 10], day: [1] }],
    ['daily Europe/Berlin', { timeZone: 'Europe/Berlin' }],
    ['03:00 utc', { hour: [3] }],
    ['*:5/20', { hour: undefined, minute: [5, 25, 45] }],
    ['8..17/4:00', { hour: [8, 12, 16] }],
    ['02-29', { month: [2], day: [29] }],
    ['31-12-24', { year: [2031], month: [12], day: [24] }],
  ])('reads %j', (expression, fields) => {
    expect(parseCalendar(expression)).toEqual({ ...midnight, ...fields });
  });

  it.each([
    ['', 'it is empty'],
    ['0 3 * * 1', '"0" is out of place'],
    ['Mun 03:00', '"Mun" is not a weekday'],
    ['Fri..Mon', '"Fri..Mon" is not a weekday'],
    ['24:00', 'the hour "24"'],
    ['*:0/0', 'the minute "0/0"'],
    ['*-*-7..1', 'the day "7..1"'],
    ['*-02-30', 'never comes'],
    ['*-02~03', 'from the end of a month'],
    ['daily Mars/Olympus', 'not a time zone'],
    ['1,'.repeat(1000), 'longer than 500'],
  ])('refuses %j', (expression, cause) => {
    expect(() => parseCalendar(expression)).toThrow(cause);
  });
});
