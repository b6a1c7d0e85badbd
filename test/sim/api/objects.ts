import type { Json, JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { Mishap } from '../mishap.ts';
import { NotSimulated } from '../program.ts';

export type Labels = Record<string, string>;

export type Metadata = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: { kind: string; name: string; uid?: string }[];
};

export type ApiObject = JsonObject & { apiVersion: string; kind: string; metadata: Metadata };

const REASONS: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
};

export class ApiError extends Mishap {
  constructor(
    /** HTTP's, or 0 if there was no answer. */
    readonly status: number,
    message: string,
    readonly reason = REASONS[status],
  ) {
    super(message);
  }
}

export const timestamp = (ms = Date.now()): string => new Date(ms).toISOString().replace(/\.\d+/, '');

export function itemsAt<T = JsonObject>(object: Json | undefined, ...path: string[]): T[] {
  return (at(object, ...path) ?? []) as T[];
}

export function conditionOf(object: JsonObject, type: string): JsonObject | undefined {
  return itemsAt(object, 'status', 'conditions').find((one) => one.type === type);
}

export const isReady = (object: JsonObject): boolean => conditionOf(object, 'Ready')?.status === 'True';

/** For a selector as a command line has it. */
export function selecting(selector = ''): (valueOf: (key: string) => Json | undefined) => boolean {
  const tests = (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).map((term) => {
    const [, not, key, operator, operand = ''] =
      /^(!?)([\w./-]+)(?:(!=|==?| in | notin )(.*))?$/.exec(term.trim()) ?? [];
    if (key === undefined) throw new NotSimulated(`The selector ${selector}`);
    const values = operand.replace(/[() ]/g, '').split(',');
    const negated = not === '!' || operator === '!=' || operator === ' notin ';
    const holds = (value?: Json): boolean => value !== undefined && (!operator || values.includes(String(value)));
    return { key, passes: (value?: Json) => holds(value) !== negated };
  });
  return (valueOf) => tests.every(({ key, passes }) => passes(valueOf(key)));
}

export function meets(expressions: JsonObject[], labels: Labels = {}): boolean {
  return expressions.every(({ key, operator, values }) => {
    const value = labels[key as string];
    const holds = value !== undefined && (!values || (values as string[]).includes(value));
    return holds === (operator === 'In' || operator === 'Exists');
  });
}

/** For a selector as an object has it. */
export function isSelected(selector: Json | undefined, labels: Labels = {}): boolean {
  const wanted = Object.entries(at(selector, 'matchLabels') ?? {});
  return wanted.every(([key, value]) => labels[key] === value) && meets(itemsAt(selector, 'matchExpressions'), labels);
}
