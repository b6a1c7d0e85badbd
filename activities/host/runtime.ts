import { runtime } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { settle } from './files.ts';

/** Containers keep running through it. */
export async function restartRuntime(session: NodeSession): Promise<void> {
  await restartUnit(session, 'containerd.service');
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
