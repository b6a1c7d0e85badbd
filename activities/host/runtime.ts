import { runtime } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { settle } from './files.ts';

/**
 * Under cgroup v1, systemd can move a pod's pause process out of its `devices` cgroup, which is where runc looks for a
 * container's processes. A containerd that starts and finds none there takes the sandbox for leaked, and the pod is
 * killed. This puts them back, with the rights that they have where they are.
 */
const KEEP_SANDBOXES = sh`shopt -s nullglob globstar
for scope in /sys/fs/cgroup/systemd/kubepods.slice/**/cri-containerd-*.scope; do
  devices=/sys/fs/cgroup/devices/\${scope#/sys/fs/cgroup/systemd/}
  if grep -qs . "$scope/cgroup.procs" && ! grep -qs . "$devices/cgroup.procs" && mkdir -p "$devices"; then
    for pid in $(<"$scope/cgroup.procs"); do echo "$pid" >"$devices/cgroup.procs" || true; done
  fi
done`;

/** Containers keep running through it. */
export async function restartRuntime(session: NodeSession): Promise<void> {
  await restartUnit(session, 'containerd.service', KEEP_SANDBOXES);
  // containerd starts, and only logs it, when its CRI plugin rejects the configuration.
  const plugins = await here(session).read(
    "list containerd's plugins",
    sh`${`${session.cluster.binDir}/ctr`} --address ${KUBERNETES.runtimeSocket} plugins list`,
  );
  if (!/^io\.containerd\.grpc\.v1\s+cri\s.*\bok\s*$/m.test(plugins)) {
    throw new Unhealthy(
      `${session.host.name}: containerd's CRI plugin does not load. See \`journalctl -u containerd\`.`,
    );
  }
  await here(session).change('note the restart', settle('containerd'));
}

export async function configureRuntime(session: NodeSession, seen: Observation): Promise<void> {
  const owed = await converge(session, runtime(session), seen);
  if (isNode(session.host) && (owed || !seen.activeUnits.includes('containerd'))) await restartRuntime(session);
}
