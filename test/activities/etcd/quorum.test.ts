// The quorum is counted at the moment of a change, whatever the plan found.
import { expect, test } from 'vitest';
import { removeMember } from '../../../activities/etcd/members.ts';
import { updateEtcdService } from '../../../activities/etcd/update.ts';
import type { NodeSession } from '../../../activities/session.ts';
import type { Shells } from '../../../activities/ssh/shell.ts';
import { withEtcdOn } from '../../cluster/etcd-hosts.ts';
import { installed, memberIn, nodeScopeOf } from '../../cluster/facts.ts';

const HOSTS = [3, 4, 5];
const url = (n: number, port: number) => `https://10.0.0.1${n}:${port}`;

/** node3's session. It is cancelled once it has seen a member that is `down`, so that no wait goes on. */
function sessionWith(down: number[], onChange = () => 0) {
  const spec = withEtcdOn(HOSTS);
  const cancel = new AbortController();
  const members = HOSTS.map((n) => ({ ID: n, name: `node${n}`, peerURLs: [url(n, 2380)], clientURLs: [url(n, 2379)] }));
  const changes: string[] = [];
  const exec: Shells['exec'] = async (_login, { source }) => {
    if (source.includes('lease_token')) {
      changes.push(source);
      return { code: onChange(), stdout: '', stderr: '' };
    }
    if (down.length > 0 && source.includes("'member' 'list'")) cancel.abort();
    const health = HOSTS.map((n) => ({ endpoint: url(n, 2379), health: !down.includes(n) }));
    return { code: 0, stdout: [{ members }, health, []].map((part) => JSON.stringify(part)).join('\0'), stderr: '' };
  };
  const session: NodeSession = {
    ...nodeScopeOf(spec, 'node3'),
    lease: { epoch: 1, runId: 'run' },
    shells: { exec, close: async () => {} },
    signal: cancel.signal,
  };
  return { session, changes, seen: memberIn(installed(spec), 'node3') };
}

test('a removal that etcd refused is not tried again once another member has gone down', async () => {
  const down: number[] = [];
  const { session, changes } = sessionWith(down, () => down.push(5));
  await expect(removeMember(session, session.host)).rejects.toThrow(/Not healthy: node5/);
  expect(changes).toEqual([expect.stringMatching(/'member' 'remove' '3'$/)]);
});

test('a service is not restarted for a new setting while another member is down', async () => {
  const { session, changes, seen } = sessionWith([5]);
  session.host.settings.etcd!.flags['max-wals'] = '7';
  await expect(updateEtcdService(session, seen)).rejects.toThrow(/Not healthy: node5/);
  expect(changes).toEqual([]);
});

test('a service that is stopped is started, whoever else is down', async () => {
  const { session, changes, seen } = sessionWith([3, 5]);
  await updateEtcdService(session, { ...seen, activeUnits: [] });
  expect(changes).toEqual([expect.stringContaining("systemctl restart 'etcd.service'")]);
});
