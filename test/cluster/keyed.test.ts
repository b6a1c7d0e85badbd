import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { JsonObject } from '../../cluster/json.ts';
import { describePath, keyed, unkeyed } from '../../cluster/keyed.ts';

const short = { maxLength: 3 };
const flag = fc.record({ name: fc.stringMatching(/^--[a-z][a-z-]{0,5}$/), value: fc.option(fc.string()) });
const command = fc
  .uniqueArray(flag, { ...short, selector: ({ name }) => name })
  .map((flags) => ['program', ...flags.map(({ name, value }) => (value === null ? name : `${name}=${value}`))]);
const name = fc.oneof(fc.constantFrom('a', '0', '[a]', '__proto__'), fc.string());
const env = fc.array(fc.record({ name, value: fc.string() }, { requiredKeys: ['name'] }), short);
const container = fc.record({ name, command, env, args: fc.array(fc.string(), short) }, { requiredKeys: [] });
const pod = fc.record({ spec: fc.record({ containers: fc.array(container, short) }) });

test('a pod comes back from its keyed form as it was, in its order', () => {
  fc.assert(
    fc.property(pod, (one) => void expect(unkeyed(keyed(one as JsonObject))).toEqual(one)),
    { seed: 20262, numRuns: 300 },
  );
});

test('flags and named items get keys, and a repeated flag keeps its values in order', () => {
  const document = { command: ['etcd', '--a=2', '--b=x=y', '--a=1'], ports: [{ name: 'probe', port: 1 }], gone: null };
  expect(keyed(document)).toEqual({
    command: { '(program)': 'etcd', '--a': ['2', '1'], '--b': 'x=y' },
    ports: { '[probe]': { port: 1 } },
  });
  expect(unkeyed(keyed(document)).command).toEqual(['etcd', '--a=2', '--a=1', '--b=x=y']);
});

test.each([[[]], [['sh', 'script']], [['program', '--', '--a']]])('the command %j stays a list', (words) => {
  expect(keyed({ command: words })).toEqual({ command: words });
});

test('a path reads as a person would write it', () => {
  expect(describePath(['spec', 'containers', '[etcd]', 'image'])).toBe('spec.containers[etcd].image');
  expect(describePath(['spec', 'containers', '[etcd]', 'command', '--name'])).toBe('--name');
});
