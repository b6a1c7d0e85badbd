import type { PayloadCodec } from '@temporalio/common';
import { decrypt, encrypt, isEncrypted } from '../encryption/cipher.ts';

export { isEncrypted };

function refuse(): never {
  throw new Error(
    "Refused a payload that is not encrypted with the key in KEELSON_HOME. Temporal's own tools need `keelson serve`.",
  );
}

/** The embedded server has no authentication, so holding the key is what lets a process read or give input. */
export function encryptingCodec(key: Buffer): PayloadCodec {
  return {
    encode: async (payloads) => payloads.map((payload) => encrypt(key, payload)),
    decode: async (payloads) => payloads.map((payload) => decrypt(key, payload) ?? refuse()),
  };
}
