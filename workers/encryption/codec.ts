import type { Payload, PayloadCodec } from '@temporalio/common';
import { decrypt, encrypt, isEncrypted } from './cipher.ts';
import type { PayloadKey } from './keys.ts';

const KEY_ID = 'encryption-key-id';

function seal({ id, secret }: PayloadKey, payload: Payload): Payload {
  const { metadata, data } = encrypt(secret, payload);
  return { metadata: { ...metadata, [KEY_ID]: Buffer.from(id) }, data };
}

function open(keys: PayloadKey[], payload: Payload): Payload {
  const id = Buffer.from(payload.metadata?.[KEY_ID] ?? []).toString();
  const key = keys.find((one) => one.id === id);
  if (key === undefined) {
    const named = /^[\da-f]{8}$/.test(id) ? `the key ${id}` : "a key that is not Keelson's";
    throw new Error(`A payload is encrypted with ${named}. Add that key to KEELSON_PAYLOAD_KEYS_FILE.`);
  }
  const plain = decrypt(key.secret, payload);
  if (plain === undefined) throw new Error(`A payload that was encrypted with the key ${id} is damaged.`);
  return plain;
}

/**
 * Plain payloads pass, for a service decides itself whom it admits. They are what was stored before encryption was
 * turned on, and refusing one that came in a signal would stall its operation for good.
 */
export function keyringCodec(keys: PayloadKey[]): PayloadCodec {
  const [current] = keys;
  return {
    encode: async (payloads) => (current ? payloads.map((payload) => seal(current, payload)) : payloads),
    decode: async (payloads) => payloads.map((payload) => (isEncrypted(payload) ? open(keys, payload) : payload)),
  };
}
