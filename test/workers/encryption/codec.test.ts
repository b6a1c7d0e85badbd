import { join } from 'node:path';
import { defaultPayloadConverter, type Payload, type PayloadCodec } from '@temporalio/common';
import { describe, expect, onTestFinished, test } from 'vitest';
import { encryptingCodec } from '../../../workers/embedded/codec.ts';
import { keyringCodec } from '../../../workers/encryption/codec.ts';
import { startCodecEndpoint } from '../../../workers/encryption/endpoint.ts';
import { payloadKeysIn } from '../../../workers/encryption/keys.ts';
import { folderWith } from '../../inventory/ansible/folder.ts';
import { newKey } from '../../service.ts';

const [older, newer] = [newKey(), newKey()];
const plain = defaultPayloadConverter.toPayload('node4');
const ring = (...keys: string[]) => keyringCodec(payloadKeysIn({ KEELSON_PAYLOAD_KEYS: keys.join() }));
const inFile = (text: string) => payloadKeysIn({ KEELSON_PAYLOAD_KEYS_FILE: join(folderWith({ keys: text }), 'keys') });
const opened = async (codec: PayloadCodec, payloads: Payload[]) =>
  defaultPayloadConverter.fromPayload((await codec.decode(payloads))[0]);

test('each stage of a rotation reads what the stage before it wrote, and a retired key is named', async () => {
  const stages = [ring(), ring(older), ring(older, newer), ring(newer, older), ring(newer)];
  const written = await Promise.all(stages.map((codec) => codec.encode([plain])));
  for (const [index, codec] of stages.slice(1).entries()) expect(await opened(codec, written[index])).toBe('node4');
  expect(await opened(stages[2], written[3])).toBe('node4');
  expect(Buffer.from(written[1][0].data!).includes('node4')).toBe(false);
  const [{ id }] = inFile(older);
  for (const codec of [ring(), ring(newer)]) await expect(codec.decode(written[1])).rejects.toThrow(`the key ${id}`);
});

test('a payload that was altered is refused', async () => {
  const sealed = await ring(older).encode([plain]);
  sealed[0].data![20] ^= 1;
  await expect(ring(older).decode(sealed)).rejects.toThrow('damaged');
});

test('what the embedded server of 0.1.0 stored still opens', async () => {
  const data = Buffer.from(
    'UxTPJz3aeS/Qrd7ZDnze/U4ANFUprqmJ8NbM9tJvH79OCC8mfg/3Ri6BpU5CY1GvigytGvIacVXavXsXnA==',
    'base64',
  );
  const stored = { metadata: { encoding: Buffer.from('binary/encrypted') }, data };
  expect(await opened(encryptingCodec(Buffer.alloc(32, 7)), [stored])).toBe('node4');
});

test('a file of keys may have a BOM, comments, CRLF and hex, and a bad line is named but not shown', () => {
  const hex = Buffer.from(older, 'base64').toString('hex');
  expect(inFile(`\uFEFF# newest first\r\n ${newer} # May\r\n\r\n${hex}`)).toEqual(inFile(`${newer}\n${older}\n`));
  expect(() => inFile(`${newer}\nhunter2\n`)).toThrow(/keys:2: A payload key is 32 bytes(?!.*hunter2)/);
  expect(() => inFile('# none yet\n')).toThrow('no key');
});

describe('the endpoint', () => {
  const token = 'a-token-that-is-long-enough';
  const env = { KEELSON_PAYLOAD_KEYS: older, KEELSON_CODEC_TOKEN: token, KEELSON_CODEC_LISTEN: '0' };
  const start = (more = {}) => startCodecEndpoint({ ...env, ...more }, { warn() {} });
  const body = JSON.stringify({ payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa('"node4"') }] });

  test('does not start without keys, without a good token, or for any origin', async () => {
    await expect(start({ KEELSON_PAYLOAD_KEYS: '' })).rejects.toThrow('KEELSON_PAYLOAD_KEYS');
    for (const weak of ['', 'short'])
      await expect(start({ KEELSON_CODEC_TOKEN: weak })).rejects.toThrow('16 characters');
    await expect(start({ KEELSON_CODEC_ORIGINS: '*' })).rejects.toThrow('Name each');
  });

  test('serves those with the token, from the pages that it was told of', async () => {
    const origin = 'http://localhost:8233';
    const { address, stop } = await start({ KEELSON_CODEC_ORIGINS: `${origin}/` });
    onTestFinished(stop);
    const post = (path: string, headers = {}, text = body) =>
      fetch(address + path, { method: 'POST', headers, body: text });
    const bearer = { authorization: `Bearer ${token}` };

    const sealed = await (await post('/encode', bearer)).text();
    expect(sealed).not.toContain(btoa('"node4"'));
    const browser = await post('/platform/decode', { origin, authorization: `Basic ${btoa(`ada:${token}`)}` }, sealed);
    expect([await browser.text(), browser.headers.get('access-control-allow-origin')]).toEqual([body, origin]);

    const refused = await Promise.all([
      post('/decode', {}, sealed),
      post('/encode', { authorization: 'Bearer wrong' }),
      post('/decode', { ...bearer, origin: 'http://localhost:1' }, sealed),
      post('/decode', bearer, '{"payloads": 3}'),
      post('/other', bearer),
    ]);
    expect(refused.map(({ status }) => status)).toEqual([401, 401, 403, 400, 404]);
    expect((await fetch(`${address}/decode`, { method: 'OPTIONS', headers: { origin } })).status).toBe(204);
  });
});
