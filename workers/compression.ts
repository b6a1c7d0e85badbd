/** A large cluster's spec and plan say much the same of each host, and Temporal warns of any payload over 512 KB. */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Payload, PayloadCodec, SerializationContext } from '@temporalio/common';
import proto from '@temporalio/proto';
import { operationOfSlice } from '../workflows/slices/ids.ts';

const ENCODING = 'binary/gzip';
/** What only Keelson reads. Anything smaller stays legible in Temporal's own tools. */
const LARGEST_OWN = 256 * 1024;
/** Users' programs read results and answers to queries, so those stay plain for as long as Temporal takes them. */
const LARGEST_PUBLIC = 2_000_000;
const LARGEST_EXPANDED = 256 * 1024 * 1024;
const Message = proto.temporal.api.common.v1.Payload;

function isOwn(context: SerializationContext | undefined): boolean {
  return context !== undefined && (context.type === 'activity' || operationOfSlice(context.workflowId) !== undefined);
}

function compress(payload: Payload, largest: number): Payload {
  if ((payload.data?.length ?? 0) <= largest) return payload;
  return { metadata: { encoding: Buffer.from(ENCODING) }, data: gzipSync(Message.encode(payload).finish()) };
}

function expand(payload: Payload): Payload {
  if (Buffer.from(payload.metadata?.encoding ?? []).toString() !== ENCODING) return payload;
  return Message.decode(gunzipSync(payload.data ?? new Uint8Array(), { maxOutputLength: LARGEST_EXPANDED }));
}

/** Compresses large payloads before `cipher` gets them. */
export function compressing(cipher: PayloadCodec): PayloadCodec {
  return {
    encode: (payloads, context) =>
      cipher.encode(payloads.map((payload) => compress(payload, isOwn(context) ? LARGEST_OWN : LARGEST_PUBLIC))),
    decode: async (payloads) => (await cipher.decode(payloads)).map(expand),
  };
}
