import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isObject, merge, type JsonObject } from '../../cluster/json.ts';
import { at, compare, leaves, revise, shared, withoutNulls } from '../../cluster/settings.ts';

const SEEDED = { seed: 20261, numRuns: 500 };

// Few keys, so that documents often meet at a path, and often disagree about whether it holds a map.
const key = fc.constantFrom('a', 'b', 'c');
const value = fc.oneof(fc.nat(2), fc.boolean(), fc.array(fc.nat(1), { maxLength: 2 }));
const mapOf = <T>(inner: fc.Arbitrary<T>) => fc.dictionary(key, inner, { noNullPrototype: true });
const document = mapOf(fc.oneof(value, mapOf(fc.oneof(value, mapOf(value))))) as fc.Arbitrary<JsonObject>;

const settingsOf = (tree: JsonObject) => leaves(tree).filter((path) => !isObject(at(tree, ...path)));

describe('whatever was asked before, and whatever people did since', () => {
  const always = (check: (wanted: JsonObject, before: ReturnType<typeof revise>, live: JsonObject) => void) =>
    fc.assert(
      fc.property(document, document, document, document, (defaults, earlier, edits, wanted) => {
        const before = revise(earlier, undefined, defaults);
        check(wanted, before, merge(before.got, edits));
      }),
      SEEDED,
    );

  test('a revised document has every wanted setting, and nothing left to change', () =>
    always((wanted, before, live) => {
      const after = revise(wanted, before, live);
      for (const path of settingsOf(wanted)) expect(at(after.got, ...path)).toEqual(at(wanted, ...path));
      expect(compare(wanted, after, after.got).changes).toEqual([]);
    }));

  test('every wanted setting that the document lacks is a change', () =>
    always((wanted, before, live) => {
      const changed = compare(wanted, before, live).changes.map(({ path }) => path);
      for (const path of settingsOf(wanted)) {
        if (JSON.stringify(at(live, ...path)) !== JSON.stringify(at(wanted, ...path))) {
          expect(changed).toContainEqual(path);
        }
      }
    }));

  test('what is kept never hides a wanted setting', () =>
    always((wanted, before, live) => {
      const rendered = withoutNulls(merge(wanted, compare(wanted, before, live).kept));
      for (const path of settingsOf(wanted)) expect(at(rendered, ...path)).toEqual(at(wanted, ...path));
    }));
});

test('a dropped setting goes, a default and an addition stay, and the addition is still known next time', () => {
  const first = revise({ mine: 1, dropped: 1 }, undefined, { theirs: 1 });
  const live = { ...first.got, added: 1 };
  expect(compare({ mine: 1 }, first, live)).toEqual({
    changes: [{ path: ['dropped'], from: 1, to: undefined, cause: 'inventory' }],
    kept: { added: 1 },
  });
  const second = revise({ mine: 1 }, first, live);
  expect(second.got).toEqual({ mine: 1, theirs: 1, added: 1 });
  expect(compare({ mine: 1 }, second, second.got).kept).toEqual({ added: 1 });
  expect(compare({ mine: 1 }, second, { mine: 1, theirs: 1 }).kept).toEqual({});
});

test('a default that someone took out stays out', () => {
  expect(compare({}, revise({}, undefined, { a: { b: 1, c: 1 } }), { a: { b: 1 } }).kept).toEqual({ a: { c: null } });
});

test('what documents share is in each of them, and a document shares all with itself', () => {
  fc.assert(
    fc.property(document, document, (one, other) => {
      const both = shared([one, other]);
      for (const path of leaves(both)) expect(at(one, ...path)).toEqual(at(both, ...path));
      for (const path of leaves(both)) expect(at(other, ...path)).toEqual(at(both, ...path));
      expect(shared([one, one])).toEqual(one);
    }),
    SEEDED,
  );
});
