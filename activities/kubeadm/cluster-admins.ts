/** What `kubeadm upgrade apply` does on the way to 1.29, which has no phases that Keelson could pick it from. */
import type { Observation } from '../../cluster/facts.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { minorOf } from '../../cluster/releases.ts';
import { sh } from '../../cluster/shell.ts';
import { Api } from '../api/kubectl.ts';
import { here, type NodeSession } from '../session.ts';
import { phase, writeKubeadmConfig } from './config.ts';

const GROUP = 'kubeadm:cluster-admins';
const RBAC = 'rbac.authorization.k8s.io';

/**
 * From 1.29 kubeadm signs certificates for this group in place of `system:masters`, the API server's for kubelets
 * among them. So the group gets its rights before any is renewed, or `kubectl logs` and `exec` would stop working.
 */
export async function introduceClusterAdmins(session: NodeSession, seen: Observation): Promise<void> {
  if (!session.host.roles.controlPlane || minorOf(session.release.kubernetes) !== '1.29') return;
  await new Api(session).apply([
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: GROUP },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: GROUP }],
    },
  ]);
  await here(session).change(
    'write super-admin.conf',
    sh`[[ ! -s ${`${KUBERNETES.root}/super-admin.conf`} ]] || exit 0
rm -f ${`${KUBERNETES.root}/super-admin.conf`}
${writeKubeadmConfig(session, seen)}
${phase(session, 'kubeconfig', 'super-admin')} >&2`,
  );
}
