import type { SecretRef } from './request.ts';

/** A secret that stands in the inventory itself: a variable of one host, or a path into it. */
export interface InventorySecretRef {
  host: string;
  variable: string;
  path?: (string | number)[];
  /** Only the `user:password` of the URL that the variable holds. */
  part?: 'userinfo';
  /** It stands between double quotes in JSON or YAML, and is escaped for them. */
  quoted?: true;
}

/** No secret, but the folder of a repository's files, which is another on each worker. It has the form `URL#REF`. */
export interface CheckoutRef {
  checkout: string;
  /** As a `file:` URL. */
  url?: true;
}

export type SealedRef = (SecretRef & { quoted?: true }) | InventorySecretRef | CheckoutRef;

const SEAL = /<sealed:([\w-]+)>/g;

/**
 * Text that stands for a secret anywhere in a spec, alone or inside longer text. The spec goes through the history
 * like this, and each activity unseals its own input.
 */
export function seal(ref: SealedRef): string {
  return `<sealed:${Buffer.from(JSON.stringify(ref)).toString('base64url')}>`;
}

/** Every seal in a text, with what it refers to. */
export function sealsIn(text: string): Map<string, SealedRef> {
  return new Map(
    [...text.matchAll(SEAL)].map(([whole, encoded = '']) => [
      whole,
      JSON.parse(Buffer.from(encoded, 'base64url').toString()) as SealedRef,
    ]),
  );
}

/** A copy of `value` with each seal replaced by its secret. */
export function unseal<T>(value: T, secrets: ReadonlyMap<string, string>): T {
  if (secrets.size === 0) return value;
  return JSON.parse(JSON.stringify(value), (_key, inner: unknown) =>
    typeof inner === 'string' ? inner.replace(SEAL, (whole) => secrets.get(whole) ?? whole) : inner,
  ) as T;
}
