import { defaultPayloadConverter, type SerializationContext } from '@temporalio/common';
import { expect, test } from 'vitest';
import { compressing } from '../../workers/compression.ts';
import { keyringCodec } from '../../workers/encryption/codec.ts';
import { payloadKeysIn } from '../../workers/encryption/keys.ts';
import { sliceId } from '../../workflows/slices/ids.ts';

const workflow = (workflowId: string): SerializationContext => ({ type: 'workflow', namespace: 'default', workflowId });
const ACTIVITY: SerializationContext = { type: 'activity', namespace: 'default', isLocal: false };
const SLICE = workflow(sliceId({ workflowId: 'prod', runId: '0198c0de-0000-7000-8000-0123456789ab' }, 3));
const payloadOf = (kilobytes: number) => defaultPayloadConverter.toPayload('node'.repeat(kilobytes * 250));

test.for([
  ["an activity's small payload", ACTIVITY, 250, 'json/plain'],
  ["an activity's large payload", ACTIVITY, 300, 'binary/gzip'],
  ["a slice's large input", SLICE, 300, 'binary/gzip'],
  ["an operation's large result", workflow('prod'), 1900, 'json/plain'],
  ['a result that Temporal would refuse', workflow('prod'), 2100, 'binary/gzip'],
] as const)('%s is stored as expected, and read back', async ([, context, kilobytes, encoding]) => {
  const codec = compressing(keyringCodec([]));
  const stored = await codec.encode([payloadOf(kilobytes)], context);
  expect(Buffer.from(stored[0]!.metadata!.encoding!).toString()).toBe(encoding);
  expect(defaultPayloadConverter.fromPayload((await codec.decode(stored))[0]!)).toHaveLength(kilobytes * 1000);
});

test('a payload is compressed before it is encrypted', async () => {
  const keys = payloadKeysIn({ KEELSON_PAYLOAD_KEYS: Buffer.alloc(32, 7).toString('base64') });
  const codec = compressing(keyringCodec(keys));
  const stored = await codec.encode([payloadOf(600)], ACTIVITY);
  expect(stored[0]!.data!.length).toBeLessThan(10_000);
  expect(stored[0]!.metadata).toHaveProperty('encryption-key-id');
  expect(defaultPayloadConverter.fromPayload((await codec.decode(stored))[0]!)).toHaveLength(600_000);
});
