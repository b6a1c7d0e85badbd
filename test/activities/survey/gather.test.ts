import { expect, test, vi } from 'vitest';
import { ConnectionLost } from '../../../activities/ssh/shell.ts';
import { observeAll } from '../../../activities/survey/gather.ts';
import { NeedsPerson } from '../../../cluster/problem.ts';
import { site } from '../../inventory/site.ts';

test.each([
  [new ConnectionLost('first'), 'second', false],
  [new Error('first'), 'first', false],
  [new NeedsPerson('first'), 'first', true],
])('a host is asked once more only if its open connection broke (%#)', async (failure, reason, lasting) => {
  const { spec } = await site({}, { hosts: '[kube_control_plane]\na' });
  const exec = vi.fn().mockRejectedValueOnce(failure).mockRejectedValue(new ConnectionLost('second'));
  const hosts = await observeAll({ shells: { exec, close: vi.fn() }, signal: new AbortController().signal }, spec);
  expect(hosts.get('a')).toEqual({ state: 'unreachable', reason, lasting });
});
