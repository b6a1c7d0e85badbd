import { expect, test } from 'vitest';
import { Api } from '../../../activities/api/kubectl.ts';

const DEAD =
  'Error from server: rpc error: code = Unavailable desc = keepalive ping failed to receive ACK within timeout';

/** An API server that is ready, has two live etcd members, and fails its first requests with these words. */
function apiThatFails(...failures: string[]): Api {
  const exec = async (_login, { source }) => {
    const stderr = source.includes('/readyz') ? undefined : failures.shift();
    return stderr === undefined ? { code: 0, stdout: '{"items": [1]}', stderr: '' } : { code: 1, stdout: '', stderr };
  };
  return new Api({
    shells: { exec },
    signal: new AbortController().signal,
    cluster: { binDir: '/usr/local/bin' },
    controlPlanes: [{ name: 'cp1' }],
    etcdHosts: [{ name: 'etcd1' }, { name: 'etcd2' }],
  });
}

test('a read goes on past connections to a dead etcd member, once for each member', async () => {
  expect(await apiThatFails(DEAD, DEAD, DEAD).list('/api/v1/nodes')).toEqual([1]);
  await expect(apiThatFails(DEAD, DEAD, DEAD, DEAD).list('/api/v1/nodes')).rejects.toThrow(/keepalive/);
});

test('a write, and a read that fails for another cause, are not sent again', async () => {
  await expect(apiThatFails(DEAD).patchNode('cp1', {})).rejects.toThrow(/keepalive/);
  await expect(apiThatFails('Forbidden').list('/api/v1/nodes')).rejects.toThrow(/Forbidden/);
});
