/** The first three-way record of a document that others wrote. */
import type { JsonObject } from '../json.ts';
import { at, leaves, only, without, type Applied } from '../settings.ts';
import { sameMeaning } from './meaning.ts';

/**
 * What becomes of a setting that Keelson wants and the document lacks. One that is `stated` shows in the next plan, one
 * that is `waived` is not asked for, and one that is `deferred` comes with the next change to the document.
 */
export type Treatment = 'stated' | 'waived' | 'deferred';

export function baseline(
  wanted: JsonObject,
  live: JsonObject,
  treat: (path: string[]) => Treatment,
  unexplained: JsonObject,
): Applied {
  const differing = leaves(wanted).filter((path) => !sameMeaning(path, at(wanted, ...path) ?? null, at(live, ...path)));
  const [stated, waived] = [
    differing.filter((path) => treat(path) === 'stated'),
    differing.filter((path) => treat(path) === 'waived'),
  ];
  return {
    asked: without(wanted, [...stated, ...waived]),
    got: live,
    kept: without(unexplained, leaves(without(wanted, waived))),
    waived: only(wanted, waived),
  };
}

/** What is in `live`, and means something else in `usual` or is not there. */
export function beyond(live: JsonObject, usual: JsonObject, ignored: (path: string[]) => boolean): JsonObject {
  const differs = (path: string[]): boolean => !sameMeaning(path, at(live, ...path) ?? null, at(usual, ...path));
  return only(
    live,
    leaves(live).filter((path) => !ignored(path) && differs(path)),
  );
}
