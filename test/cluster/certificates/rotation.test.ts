import { expect, test } from 'vitest';
import { authoritiesOn, planRotation, type RotationStage } from '../../../cluster/certificates/rotation.ts';
import { installed, memberIn, planOf } from '../facts.ts';
import { aCluster, aHost, aSpec } from '../specs.ts';

const spec = aSpec({ controlPlanes: 2, workers: 1 });

function after(...stages: (RotationStage | 'begun' | undefined)[]) {
  const members = spec.hosts.map((host, index) => {
    const stage = stages[index];
    return { host, begun: stage !== undefined, finished: stage === 'begun' ? undefined : stage };
  });
  return planRotation(spec.cluster, members);
}

test('the first plan shows all three stages, and what each restarts', () => {
  const pods = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
  const restartsOn = (name: string) =>
    after().changes.flatMap(({ host, restarts }) => (host === name ? [restarts] : []));
  expect(restartsOn('node1')).toEqual([
    ['etcd', ...pods],
    [...pods, 'kubelet'],
    ['etcd', ...pods, 'kubelet'],
  ]);
  expect(restartsOn('node3')).toEqual([[], ['kubelet'], ['kubelet']]);
});

test('a rotation goes on from where the hosts say that it stood', () => {
  expect(after('trust', 'begun', 'begun').work).toMatchObject({
    reissued: false,
    trust: { core: ['node2'], workers: [['node3']] },
    reissue: { core: ['node1', 'node2'] },
  });
  expect(after('reissue', 'reissue', 'trust').work).toMatchObject({ reissued: false, reissue: { core: [] } });
  expect(after('drop', 'reissue', 'reissue').work).toMatchObject({ reissued: true, drop: { core: ['node2'] } });
});

test('a host that has already forgotten a finished rotation does not begin another', () => {
  expect(after(undefined, 'drop', undefined).changes.map(({ host }) => host)).toEqual(['cluster']);
});

test('each host holds only the CAs that it uses, and the keys that it signs with', () => {
  const cluster = aCluster({ etcd: { deployment: 'host' } });
  const held = (controlPlane: boolean, worker: boolean, etcd: boolean) =>
    authoritiesOn(cluster, aHost('node1', { roles: { controlPlane, worker, etcd } })).map((one) => [
      one.name,
      one.signs,
    ]);
  expect(held(false, true, false)).toEqual([['ca', false]]);
  expect(held(false, false, true)).toEqual([['etcd-ca', true]]);
  expect(held(true, false, false).at(-1)).toEqual(['etcd-ca', false]);
});

test('apply is refused until the rotation has ended', () => {
  const facts = installed(spec);
  memberIn(facts, 'node3').owed.push('ca-rotation');
  expect(planOf(spec, facts)).toMatchObject({ verdict: 'refused', errors: [expect.stringMatching(/rotate-ca/)] });
});
