import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { throughWorker } from '../../activities/addons/fetch.ts';
import { aSpec } from '../cluster/specs.ts';
import { startProxy } from '../proxy-stand-in.ts';

test('the worker fetches a manifest through a proxy that is named as curl takes it, with no scheme', async () => {
  const mirror = createServer((_request, response) => response.end('kind: List')).listen(0, '127.0.0.1');
  await once(mirror, 'listening');
  const proxy = await startProxy();
  vi.stubEnv('http_proxy', proxy.address);
  vi.stubEnv('no_proxy', '');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    mirror.close();
  });
  const fetch = throughWorker(aSpec().cluster.downloadOptions, new AbortController().signal);
  expect(String(await fetch(`http://127.0.0.1:${(mirror.address() as AddressInfo).port}/a.yaml`))).toBe('kind: List');
  expect(proxy.requests).toEqual(['GET /a.yaml']);
});
