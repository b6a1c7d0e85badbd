import { posix } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { millisecondsIn } from '../../cluster/durations.ts';
import { isObject, type Json, type JsonObject } from '../../cluster/json.ts';
import { familyOf, isHostName, parseEndpoint, parseRange } from '../addresses.ts';

/** The values that a variable can take, in every way that people write them. */
export interface Kind<T> {
  /** Completes "must be …". */
  expects: string;
  schema: z.ZodType<T>;
  /** Keelson passes it on without looking inside, so text from a vault can stay sealed. */
  opaque?: boolean;
}

export function kind<T>(expects: string, schema: z.ZodType<T>): Kind<T> {
  return { expects, schema };
}

export function opaque<T>(expects: string, schema: z.ZodType<T>): Kind<T> {
  return { expects, schema, opaque: true };
}

const TRUTHS = new Map([
  ...['true', 'yes', 'on', 'y', 't', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'off', 'n', 'f', '0'].map((word) => [word, false] as const),
]);

/** One step and not a chain of them: there are hundreds of these, and some run for every host. */
function oneLine<T>(expects: string, parse: (text: string) => T | undefined): z.ZodType<T> {
  return z.transform((value: unknown, context) => {
    const text = ['string', 'number', 'boolean'].includes(typeof value) ? String(value).trim() : undefined;
    const broken = text !== undefined && /[\p{Cc}\u2028\u2029]/u.test(text);
    const parsed = text === undefined || broken ? undefined : parse(text);
    if (parsed !== undefined) return parsed;
    const message = broken ? 'it must be one line' : text === '' ? 'it is empty' : `it must be ${expects}`;
    context.issues.push({ code: 'custom', message, input: value });
    return z.NEVER;
  });
}

export function parsedBy<T>(expects: string, parse: (text: string) => T | undefined): Kind<T> {
  return kind(
    expects,
    oneLine(expects, (text) => (text === '' ? undefined : parse(text))),
  );
}

export function matching(expects: string, pattern: RegExp): Kind<string> {
  return parsedBy(expects, (text) => (pattern.test(text) ? text : undefined));
}

export function oneOf<const Choice extends string>(...choices: Choice[]): Kind<Choice> {
  return parsedBy(`one of ${choices.join(', ')}`, (text) => choices.find((choice) => choice === text));
}

export function integer(least = 0, most = Number.MAX_SAFE_INTEGER): Kind<number> {
  const bounds = most === Number.MAX_SAFE_INTEGER ? `from ${least}` : `from ${least} to ${most}`;
  return parsedBy(`a whole number ${bounds}`, (text) =>
    /^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined,
  );
}

/** Kubespray writes some empty lists as `{}`, and `-e key=value` can only give text. */
export function listOf<T>(item: Kind<T>): Kind<T[]> {
  const asList = (value: unknown): unknown => {
    if (isObject(value) && Object.keys(value).length === 0) return [];
    if (typeof value === 'number') return [value];
    if (typeof value !== 'string') return Array.isArray(value) ? value.flat(Infinity) : value;
    if (value.trim().startsWith('[')) return fromJson(value);
    return item.opaque ? [value].filter(Boolean) : value.split(',').filter((part) => part.trim() !== '');
  };
  return { ...item, expects: `a list, each ${item.expects}`, schema: z.preprocess(asList, z.array(item.schema)) };
}

export function mapOf<T>(key: Kind<string>, item: Kind<T>): Kind<Record<string, T>> {
  return {
    ...item,
    expects: `a map from ${key.expects} to ${item.expects}`,
    schema: z.preprocess(asMap, z.record(key.schema, item.schema)),
  };
}

/** A map with these keys and no others, since a key that nobody reads would be ignored in silence. */
export function record<Shape extends z.ZodRawShape>(shape: Shape): Kind<z.output<z.ZodObject<Shape>>> {
  return opaque(`a map of ${Object.keys(shape).join(', ')}`, z.preprocess(asMap, z.strictObject(shape)));
}

function asMap(value: unknown): unknown {
  if (Array.isArray(value) && value.length === 0) return {};
  return typeof value === 'string' ? fromJson(value) : value;
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const boolean = parsedBy('true or false', (text) => TRUTHS.get(text.toLowerCase()));
export const line = { ...parsedBy('a line of text', String), opaque: true };
export const lineOrEmpty = opaque('a line of text', oneLine('a line of text', String));
export const word = { ...matching('a word', /^[\w.:/@=+*-]+$/), opaque: true };
export const text = opaque('text', z.string().min(1));
export const anything = opaque('any value', z.custom<Json>());
export const object = opaque('a map', z.preprocess(asMap, z.custom<JsonObject>(isObject, 'it must be a map')));
export const count = integer();
export const port = integer(1, 65535);

export const version = parsedBy('a version such as 1.2.3', (text) => /^v?(\d+\.\d+\.\d+(-[\w.]+)?)$/.exec(text)?.[1]);
export const quantity = matching('a quantity such as 100m or 256Mi', /^\d+(\.\d+)?(e\d+|m|k|[KMGTPE]i|[MGTPE])?$/);
export const imageName = matching('an image name', /^[\w[][\w.:/[\]-]*$/);
export const imageTag = matching('an image tag', /^\w[\w.-]*(@sha256:[\da-f]{64})?$/);
export const objectName = matching(
  'a name of lower-case letters, digits, . and -',
  /^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/,
);
export const account = matching('a user or group name', /^\w[\w.-]*$/);
export const flagName = parsedBy('a flag name', (text) => /^(?:--)?([a-zA-Z\d][\w.-]*)$/.exec(text)?.[1]);

/** Paths end up in unit files and mounts, where spaces, quotes and `%` mean something. */
export const path = parsedBy('an absolute path of letters, digits and ._+@-', (text) =>
  /^\/[\w./+@-]*$/.test(text) ? posix.resolve(text) : undefined,
);

const DURATION = /^(0|(\d+(\.\d+)?(ms|s|m|h))+)$/;
export const duration = matching('a duration such as 90s or 1h30m', DURATION);

export function secondsIn(goDuration: string): number {
  return Math.ceil((millisecondsIn(goDuration) ?? 0) / 1000);
}

export const seconds = parsedBy('seconds, or a duration such as 6m', (text) => {
  if (/^\d+$/.test(text)) return Number(text);
  return DURATION.test(text) ? secondsIn(text) : undefined;
});

/** YAML reads an unquoted `0640` as the number 416, and Ansible takes a number as the bits themselves. */
export const mode = kind(
  'a file mode such as "0640"',
  z
    .union([
      z
        .int()
        .min(0)
        .max(0o777)
        .transform((bits) => bits.toString(8)),
      z.string().regex(/^0?[0-7]{3}$/),
    ])
    .transform((octal) => octal.padStart(4, '0')),
);

export const address = parsedBy('an IP address', (text) => (familyOf(text) ? text.toLowerCase() : undefined));
export const hostName = parsedBy('a DNS name', (text) => (isHostName(text) ? text : undefined));
export const nameOrAddress = parsedBy('a DNS name or an IP address', (text) =>
  familyOf(text) || isHostName(text) ? text : undefined,
);
export const certificateName = parsedBy('a DNS name or a single IP address', (text) =>
  familyOf(text) || isHostName(text.replace(/^\*\./, '')) ? text : undefined,
);
export const endpoint = parsedBy('host:port, with or without https://', parseEndpoint);
export const range = parsedBy('a range such as 10.0.0.0/16', (text) => parseRange(text)?.text);

export function rangeOf(family: 'ipv4' | 'ipv6'): Kind<string> {
  const expects = family === 'ipv4' ? 'an IPv4 range such as 10.0.0.0/16' : 'an IPv6 range such as fd00::/112';
  return parsedBy(expects, (text) => (parseRange(text)?.family === family ? text : undefined));
}

export const url = {
  ...parsedBy('an http or https URL', (text) =>
    /^https?:\/\/[^\s"'\\]+$/.test(text) && URL.canParse(text) ? text : undefined,
  ),
  opaque: true,
};

export const digest = parsedBy('a SHA-256 or SHA-512 digest', (text) => {
  const hex = /^(?:(?:sha256:)?([\da-f]{64})|(?:sha512:)?([\da-f]{128}))$/.exec(text.toLowerCase());
  return hex ? (hex[1] ? `sha256:${hex[1]}` : `sha512:${hex[2]}`) : undefined;
});

export const featureGates = kind(
  'a list of Name=true or Name=false',
  listOf(matching('Name=true or Name=false', /^\w+\s*=\s*(true|false)$/i)).schema.transform((gates) =>
    Object.fromEntries(gates.map((gate): [string, boolean] => [gate.replace(/\s*=.*/, ''), /true$/i.test(gate)])),
  ),
);

export const nodeSelector = kind(
  'labels, as a map or as `key: value` lines',
  z.preprocess(
    (value) => (typeof value === 'string' ? (parse(value, { logLevel: 'silent' }) as unknown) : value),
    mapOf(word, lineOrEmpty).schema,
  ),
);

export const device = matching("an interface's name", /^\w[\w.-]{0,14}$/);
export const asNumber = integer(1, 2 ** 32 - 1);
