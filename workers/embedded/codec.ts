import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';
import { payloadKey } from './home.ts';

const ENCODING = 'binary/encrypted';
const CIPHER = 'aes-256-gcm';
const NONCE = 12;
const TAG = 16;
const Message = proto.temporal.api.common.v1.Payload;

function encrypt(key: Buffer, payload: Payload): Payload {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const body = [cipher.update(Message.encode(payload).finish()), cipher.final()];
  return { metadata: { encoding: Buffer.from(ENCODING) }, data: Buffer.concat([nonce, ...body, cipher.getAuthTag()]) };
}

function decrypt(key: Buffer, { data }: Payload): Payload {
  try {
    const sealed = data ?? new Uint8Array();
    const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE), { authTagLength: TAG });
    decipher.setAuthTag(sealed.subarray(-TAG));
    return Message.decode(Buffer.concat([decipher.update(sealed.subarray(NONCE, -TAG)), decipher.final()]));
  } catch {
    throw new Error(
      "Refused a payload that is not encrypted with the key in KEELSON_HOME. Temporal's own tools need `keelson serve`.",
    );
  }
}

/** The embedded server has no authentication, so holding the key is what lets a process read or give input. */
export function encryptingCodec(key: Buffer): PayloadCodec {
  return {
    encode: async (payloads) => payloads.map((payload) => encrypt(key, payload)),
    decode: async (payloads) => payloads.map((payload) => decrypt(key, payload)),
  };
}

export function embeddedConverter(home: string): DataConverter {
  return { payloadCodecs: [encryptingCodec(payloadKey(home))] };
}

export function isEncrypted({ metadata }: Payload): boolean {
  return Buffer.from(metadata?.encoding ?? []).toString() === ENCODING;
}
