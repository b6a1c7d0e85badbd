import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Secrets } from '../../../activities/secrets.ts';
import { breakLeases } from '../../../activities/survey/inspect.ts';
import { NeedsPerson } from '../../../cluster/problem.ts';
import { folderWith } from '../../inventory/ansible/folder.ts';

test('an unlock that reaches no host fails, and says why', async () => {
  const inventory = join(folderWith({ hosts: '[kube_control_plane]\nnode1 ansible_host=127.0.0.1\n' }), 'hosts');
  const shells = { exec: () => Promise.reject(new NeedsPerson('It refused the key.')), close: async () => {} };
  const attempt = { shells, signal: new AbortController().signal };
  await expect(breakLeases(attempt, new Secrets({ inventory }), false)).rejects.toThrow(
    /^No host answers.*It refused the key/s,
  );
});
