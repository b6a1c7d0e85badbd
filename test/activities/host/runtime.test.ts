// What is asked of a host that runs Docker, whose restart ends every pod. The host only takes notes.
import { expect, test } from 'vitest';
import { configureRuntime, goingBackEndsPods, resumeRuntime } from '../../../activities/host/runtime.ts';
import { stageRuntimePackages } from '../../../activities/host/runtime-packages.ts';
import type { NodeSession } from '../../../activities/session.ts';
import type { Shells } from '../../../activities/ssh/shell.ts';
import { releaseFor } from '../../../cluster/releases.ts';
import { installed, memberIn, nodeScopeOf } from '../../cluster/facts.ts';
import { BUILT, site } from '../../inventory/site.ts';

type Answer = (script: string) => string | undefined;

async function member(vars: object, activeUnits: string[], answer: Answer = () => undefined) {
  const { spec } = await site({ ...BUILT, kube_version: '1.33.4', etcd_deployment_type: 'kubeadm', ...vars });
  const release = (spec.cluster.versions = { ...releaseFor('1.33.4'), ...spec.cluster.versions });
  const seen = { ...memberIn(installed(spec), 'w1'), activeUnits };
  const scripts: string[] = [];
  const shells: Shells = {
    exec: async (_login, { source }) => (scripts.push(source), { code: 0, stdout: answer(source) ?? '', stderr: '' }),
    close: async () => {},
  };
  const attempt = { shells, lease: { epoch: 1, runId: 'run' }, signal: new AbortController().signal };
  const session = { ...nodeScopeOf(spec, 'w1'), release, ...attempt } as NodeSession;
  const restarted = () => [...scripts.join('\n').matchAll(/^systemctl restart '(\S+)'/gm)].map(([, unit]) => unit);
  return { session, seen, scripts, restarted };
}

const DOCKER = { container_manager: 'docker' };
const UP = ['docker', 'cri-dockerd'];
const BOTH = ['docker.service', 'cri-dockerd.service'];

test.each([
  [DOCKER, UP, []],
  [DOCKER, ['docker'], ['cri-dockerd.service']],
  [DOCKER, ['cri-dockerd'], BOTH],
  [{}, ['containerd'], []],
  [{}, [], ['containerd.service']],
])('with %j and %j running, %j start', async (vars, active, expected) => {
  const { session, seen, scripts, restarted } = await member(vars, active);
  await configureRuntime(session, seen);
  expect(restarted()).toEqual(expected);
  expect(scripts.join().includes("systemctl stop 'docker'")).toBe(expected.includes('docker.service'));
});

test.each([
  ['left Docker alone', DOCKER, [], '', false, []],
  ['changed a file of Docker', DOCKER, [], '/etc/systemd/system/docker.service\n', true, BOTH],
  ["still owes Docker's restart", DOCKER, ['docker'], '', true, BOTH],
  ['was on containerd', {}, [], '', false, ['containerd.service']],
])('going back from a turn that %s', async (_what, vars, owed, differing, endsPods, expected) => {
  const answer: Answer = (script) => (script.includes('/copies') ? differing : undefined);
  const { session, seen, restarted } = await member(vars, [...UP, 'containerd'], answer);
  expect(await goingBackEndsPods(session, { ...seen, owed }, '/copies')).toBe(endsPods);
  await resumeRuntime(session, seen, endsPods);
  expect(restarted()).toEqual(expected);
});

test('a release of Docker that cannot be downloaded is refused, and nothing is installed or owed', async () => {
  const states = ['none', 'failed'];
  const { session, seen, scripts } = await member({ ...DOCKER, docker_version: '28.2' }, UP, (script) => {
    if (script.includes('base64')) return btoa('-----BEGIN PGP PUBLIC KEY BLOCK-----');
    return script.includes('echo lost') && !script.includes('systemd-run') ? states.shift() : undefined;
  });
  await expect(stageRuntimePackages(session, seen)).rejects.toThrow(/download docker-ce-cli 28\.2\.2.*it failed/);
  expect(scripts.join('\n').match(/ install --no-install-recommends .*/g)).toEqual([
    expect.stringContaining('--download-only'),
  ]);
  expect(scripts.join()).not.toContain('/owed');
});
