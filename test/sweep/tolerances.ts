/** All that the sweep lets differ from an undisturbed run, each with its reason. */
import type { Outcome } from './attempt.ts';
import type { Way } from './points.ts';
import type { Step } from './record.ts';

const IGNORED: [RegExp, string][] = [
  [/^\/proc\/(\d+|uptime|self)$/, 'Processes are compared by themselves.'],
  [/^\/var\/log$|^\/var\/lib\/keelson\/(output\.log|jobs\/[^/]+\/log)$/, 'A log tells of the interruption.'],
  [/^\/run\/[^/]+\.lock$|^\/var\/(lib|cache)\/keelson\/.*\.lock$/, 'A lock is an empty file, made when first taken.'],
];

export function isIgnored(path: string): boolean {
  return IGNORED.some(([pattern]) => pattern.test(path));
}

/** Slack takes no key by which it could know a message again, so one whose answer is lost is posted twice. */
export const REPEATED = new Set(['postToSlack']);

/** Times and random names. */
const INCIDENTAL: [RegExp, string][] = [
  [/\d{4}-?\d\d-?\d\d[T-]\d\d[:-]?\d\d[:-]?\d\d(\.\d+)?Z?/g, 'TIME'],
  [/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, 'UUID'],
  [/(KEELSON_REVISION\W+(value\W+)?)[\da-f]{16}/g, '$1REVISION'],
];

export function withoutIncidentals(text: string): string {
  return INCIDENTAL.reduce((rest, [pattern, name]) => rest.replace(pattern, name), text);
}

/** Why an activity may rightly give another answer. It is then run again, as a person would, and must give the same. */
export function mayAnswerOtherwise(_step: Step, _way: Way, _outcome: Outcome): string | undefined {
  return undefined;
}
