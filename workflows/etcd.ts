/** The parts of a runbook that change who etcd's members are. */
import { activities } from './activities.ts';
import { followThrough, step } from './operation/index.ts';
import type { Run } from './run.ts';

const { claimFirstControlPlane, forgetWipedMembers, joinEtcd, checkQuorum, repointApiServer } = activities;

/** Comes before kubeadm runs anywhere. A stacked member joins later, with its control plane. */
export async function growEtcd(run: Run, newcomers: string[]): Promise<void> {
  const { init } = run.work;
  const joining = newcomers.filter((name) => run.host(name).roles.etcd && !run.leftBehind.has(name));
  if (init === undefined && joining.length > 1) {
    const peers = joining.map((name) => run.peer(name));
    await step(undefined, "clear etcd's list of members", () => forgetWipedMembers(run.scope, peers));
  }
  if (run.spec.cluster.etcd.deployment === 'stacked') return;
  if (init !== undefined) await step(init, 'record the install', () => claimFirstControlPlane(run.node(init)));
  for (const name of joining) {
    await run.on(name, (node) =>
      step(name, 'join etcd', () => joinEtcd(node, init !== undefined), { skippable: name !== init }),
    );
  }
}

/** One at a time, and only while another serves. */
export async function repointApiServers(run: Run): Promise<void> {
  for (const name of run.work.repoint ?? []) {
    await run.on(name, async (node) => {
      await step(name, 'check that another API server is ready', () => checkQuorum(node, [name], false), {
        skippable: true,
      });
      await followThrough(name, "point the API server at etcd's members", () => repointApiServer(node), {
        skippable: true,
      });
    });
  }
}
