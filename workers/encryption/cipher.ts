import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Payload } from '@temporalio/common';
import proto from '@temporalio/proto';

const ENCODING = 'binary/encrypted';
const CIPHER = 'aes-256-gcm';
const NONCE = 12;
const TAG = 16;
const Message = proto.temporal.api.common.v1.Payload;

export function encrypt(key: Buffer, payload: Payload): Payload {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const body = [cipher.update(Message.encode(payload).finish()), cipher.final()];
  return { metadata: { encoding: Buffer.from(ENCODING) }, data: Buffer.concat([nonce, ...body, cipher.getAuthTag()]) };
}

/** Undefined unless the payload is whole, and was encrypted with this key. */
export function decrypt(key: Buffer, { data }: Payload): Payload | undefined {
  try {
    const sealed = data ?? new Uint8Array();
    const decipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE), { authTagLength: TAG });
    decipher.setAuthTag(sealed.subarray(-TAG));
    return Message.decode(Buffer.concat([decipher.update(sealed.subarray(NONCE, -TAG)), decipher.final()]));
  } catch {
    return undefined;
  }
}

export function isEncrypted({ metadata }: Payload): boolean {
  return Buffer.from(metadata?.encoding ?? []).toString() === ENCODING;
}
