import { expect, it } from 'vitest';
import { command, environment, environmentFile, unitFile, wordsOf } from '../../../cluster/render/unit.ts';

it.each([
  ['--plain=a,b:c/d', '--plain=a,b:c/d'],
  ['10%', '10%%'],
  ['$HOME', '$$HOME'],
  ['${HOME}', '"$${HOME}"'],
  ['two words', '"two words"'],
  [`it's "so"`, `"it's \\"so\\""`],
  ['ends\\', '"ends\\\\"'],
  [';', '";"'],
  ['', '""'],
])('writes the argument %j as %s', (argument, written) => {
  expect(command(['/bin/echo', argument]).text).toBe(`/bin/echo ${written}`);
});

it('repeats lists, leaves out what is undefined, and keeps text literal', () => {
  const { path, content } = unitFile('a.service', {
    Unit: { Description: '100%', After: undefined },
    Service: {
      Environment: environment({ A: '$1 %h', B: 'b' }),
      ExecStart: command(['/opt/my bin/a', wordsOf('MORE')], { mayFail: true }),
    },
  });
  expect(path).toBe('/etc/systemd/system/a.service');
  expect(content.split('\n').slice(1)).toEqual([
    '[Unit]',
    'Description=100%%',
    '',
    '[Service]',
    'Environment="A=$1 %%h"',
    'Environment=B=b',
    'ExecStart=-"/opt/my bin/a" $MORE',
    '',
  ]);
});

it.each(['a\nb', 'a\rb', 'a\0b'])('refuses %j wherever it is, and does not repeat it', (text) => {
  const message = /^\w+ (of|in) \S+ holds a line break/;
  expect(() => unitFile('a.service', { Unit: { Description: text } })).toThrow(message);
  expect(() => unitFile('a.service', { Service: { ExecStart: command(['/a', text]) } })).toThrow(message);
  expect(() => unitFile('a.service', { Service: { Environment: environment({ A: text }) } })).toThrow(message);
  expect(() => environmentFile('/a.env', { A: text })).toThrow(message);
});

it('refuses what systemd would read as something else', () => {
  expect(() => unitFile('a.service', { Unit: { Description: 'a\\' } })).toThrow('ends in a backslash');
  expect(() => command(['+/bin/a'])).toThrow('absolute path');
  expect(() => environment({ 'A B': '' })).toThrow('cannot name');
});

it('keeps an environment file for root, with its values quoted', () => {
  expect(environmentFile('/a.env', { A: 'p%40"$`\\' })).toMatchObject({
    mode: '0600',
    sensitive: true,
    content: expect.stringContaining('\nA="p%40\\"\\$\\`\\\\"\n'),
  });
});
