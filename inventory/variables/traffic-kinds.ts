import { z } from 'zod';
import type { JsonObject } from '../../cluster/json.ts';
import * as is from './kinds.ts';

export const namespace = is.matching('a name of lower-case letters, digits and -', /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/);

/** A key with nothing after it counts as absent. */
export function maybe<T>({ schema }: is.Kind<T>): z.ZodOptional<z.ZodType<T | undefined>> {
  return z.preprocess((value) => value ?? undefined, schema.optional()).optional();
}

/** Kubernetes takes only text there, and people write `true` and `128`. */
export const texts = is.mapOf(
  is.word,
  is.opaque('text', z.union([z.string(), z.number(), z.boolean()], 'it must be text').transform(String)),
);

export const tolerations = is.listOf(
  is.record({
    key: maybe(is.lineOrEmpty),
    operator: maybe(is.oneOf('Equal', 'Exists')),
    value: maybe(is.lineOrEmpty),
    effect: maybe(is.kind('an effect', z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute', '']))),
    tolerationSeconds: maybe(is.count),
  }) as is.Kind<JsonObject>,
);

export const LINUX = { 'kubernetes.io/os': 'linux' };
