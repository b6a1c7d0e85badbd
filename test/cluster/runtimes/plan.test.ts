import { expect, test } from 'vitest';
import { releaseFor } from '../../../cluster/releases.ts';
import { RUNTIME_SETTING, runtimeOf } from '../../../cluster/runtimes/table.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { blank, installed, memberIn, planOf, type LiveFacts } from '../facts.ts';

async function specOf(vars: object): Promise<Spec> {
  return (await site({ ...BUILT, kube_version: '1.33.4', etcd_deployment_type: 'kubeadm', ...vars })).spec;
}

async function running(vars: object): Promise<LiveFacts> {
  const spec = await specOf(vars);
  spec.cluster.versions = { ...releaseFor('1.33.4'), ...spec.cluster.versions };
  const facts = installed(spec);
  for (const host of spec.hosts) memberIn(facts, host.name).activeUnits = [...runtimeOf(host).units, 'kubelet'];
  return facts;
}

function actionsOn({ plan }: ReturnType<typeof planOf>, name: string): string[] {
  return plan.changes.filter(({ host }) => host === name).map(({ action }) => action);
}

const CRIO = { container_manager: 'crio' };
const DOCKER = { container_manager: 'docker' };

test.each([CRIO, DOCKER, { crun_enabled: true, gvisor_enabled: true }])(
  '%j, once applied, has an empty plan',
  async (vars) => {
    const planned = planOf(await specOf(vars), await running(vars));
    expect([planned.errors, planned.plan.changes]).toEqual([[], []]);
  },
);

test('a new cluster names its runtime, and another one that a host runs', async () => {
  const spec = await specOf(CRIO);
  const facts = blank(spec);
  memberIn(facts, 'w1').activeUnits = ['containerd', 'docker'];
  const planned = planOf(spec, facts);
  expect(actionsOn(planned, 'w1')).toEqual([expect.stringMatching(/on CRI-O 1\.33\.\d+$/)]);
  expect(planned.warnings).toEqual([expect.stringMatching(/w1.*It runs Docker/)]);
});

test('a live host cannot change its runtime, even if its record is from before there was a choice', async () => {
  const facts = await running({});
  delete memberIn(facts, 'w1').record.fixed[RUNTIME_SETTING];
  const { errors } = planOf(await specOf(CRIO), facts);
  const refusals = errors.filter((line) => /container_manager.*from containerd to crio/.test(line));
  expect(refusals).toHaveLength(3);
});

test('CRI-O follows each minor of Kubernetes, and not a patch release', async () => {
  const facts = await running({ ...CRIO, crio_version: '1.33.1' });
  const moves = async (kube_version: string): Promise<string[]> =>
    actionsOn(planOf(await specOf({ ...CRIO, kube_version }), facts), 'w1').filter((line) => line.includes('move'));
  expect(await moves('1.33.5')).toEqual(['drain, move kubernetes 1.33.4 to 1.33.5']);
  expect(await moves('1.35.8')).toEqual([
    'drain, move kubernetes 1.33.4 to 1.34.11, crio 1.33.1 to 1.34.11',
    'drain, move kubernetes 1.34.11 to 1.35.8, crio 1.34.11 to 1.35.6',
  ]);
});

test('a CRI-O that the inventory names is neither passed nor gone back to', async () => {
  const named = { ...CRIO, crio_version: '1.33.1' };
  const planned = planOf(await specOf({ ...named, kube_version: '1.35.8' }), await running(named));
  expect(actionsOn(planned, 'w1').filter((line) => line.includes('move'))).toEqual([
    'drain, move kubernetes 1.33.4 to 1.34.11',
    'drain, move kubernetes 1.34.11 to 1.35.8',
  ]);
});

test('an extra runtime is added without a drain, keeps its version, and is drained for a new one', async () => {
  const on = { crun_enabled: true };
  expect(actionsOn(planOf(await specOf(on), await running({})), 'w1')).toEqual([
    'install crun 1.17',
    'configure containerd',
  ]);
  const old = await running({ ...on, crun_version: '1.16' });
  expect(planOf(await specOf(on), old).plan.changes).toEqual([]);
  expect(actionsOn(planOf(await specOf({ ...on, crun_version: '1.17' }), old), 'w1')).toContain(
    'drain, move crun 1.16 to 1.17',
  );
});

test('a change to Docker drains the node and restarts its static pods, and one to CRI-O does not', async () => {
  const docker = planOf(await specOf({ ...DOCKER, docker_version: '28.2' }), await running(DOCKER));
  expect(actionsOn(docker, 'w1')).toEqual(['drain', 'configure docker']);
  expect(actionsOn(docker, 'cp1')).toContain('restart etcd, kube-apiserver, kube-controller-manager, kube-scheduler');
  const crio = planOf(await specOf({ ...CRIO, crio_log_level: 'debug' }), await running(CRIO));
  expect(actionsOn(crio, 'cp1')).toEqual(['configure crio']);
});

test("a change to Docker drains a node whose first turn moves only etcd, since that turn brings all of the host's settings", async () => {
  const old = await running({ ...DOCKER, etcd_version: '3.5.16' });
  const firstTurn = async (vars: object) => {
    const { work } = planOf(await specOf({ ...DOCKER, etcd_version: '3.6.5', ...vars }), old);
    expect(work.stages).toHaveLength(2);
    return work.stages[0].controlPlanes[0][0];
  };
  expect(await firstTurn({})).toMatchObject({ host: 'cp1', drain: false });
  expect(await firstTurn({ docker_version: '28.2' })).toMatchObject({ host: 'cp1', drain: true });
});
