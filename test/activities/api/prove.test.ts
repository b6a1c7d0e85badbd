import { expect, test, vi } from 'vitest';
import { proveCluster } from '../../../activities/api/prove.ts';
import { aSpec } from '../../cluster/specs.ts';

vi.mock('../../../activities/etcd/members.ts', () => ({ readMembers: async () => [] }));

const conditions = (ready: boolean) => [{ type: 'Ready', status: ready ? 'True' : 'False' }];

/** Proves w1 of two nodes, and gives the lists that it read whole. */
async function prove(singly: boolean, { down = '', noProxy = '', updated = 2 }): Promise<string[]> {
  const whole: string[] = [];
  function answer(path: string): object {
    if (path.includes('/daemonsets/')) {
      const status = { observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: updated };
      return { metadata: { generation: 1 }, spec: {}, status };
    }
    const only = /fieldSelector=[\w.]+=(\w+)/.exec(path)?.[1];
    if (only === undefined) whole.push(path.includes('/pods') ? 'pods' : 'nodes');
    const items = (only ? [only] : ['w1', 'w2']).map((name) => ({
      metadata: { name },
      spec: { nodeName: name },
      status: { conditions: conditions(name !== (path.includes('/pods') ? noProxy : down)), nodeInfo: {} },
    }));
    return { items };
  }
  const exec = async (_login, { source }) => {
    const stdout = source.includes('/readyz') ? 'ok' : JSON.stringify(answer(source.split('--raw')[1]));
    return { code: 0, stdout, stderr: '' };
  };
  const { cluster } = aSpec({ cluster: { dns: { deploy: false }, rollout: { healthTimeoutSeconds: 0 } } });
  const hosts = { controlPlanes: [{ name: 'cp1' }], etcdHosts: [] };
  await proveCluster({ shells: { exec }, signal: new AbortController().signal, cluster, ...hosts }, ['w1'], [], singly);
  return whole;
}

test('a node is proved singly with no list of the whole cluster', async () => {
  expect(await prove(false, {})).toEqual(['nodes', 'pods']);
  expect(await prove(true, {})).toEqual([]);
});

test.for([false, true])('the checks are the same with singly: %s', async (singly) => {
  await expect(prove(singly, { down: 'w1' })).rejects.toThrow('w1 says');
  await expect(prove(singly, { noProxy: 'w1' })).rejects.toThrow('It is not ready on w1.');
  await expect(prove(singly, { updated: 1 })).rejects.toThrow('1 of its 2 pods are new.');
  expect(await prove(singly, { updated: 1, down: 'w2' })).toContain('nodes');
});
