import semver from 'semver';
import { refreshRootKubeconfig } from '../../cluster/adoption/kubespray/root-kubeconfig.ts';
import { tools } from '../../cluster/components.ts';
import { needsV1beta3 } from '../../cluster/kubeadm-format.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { waivedChecks } from '../../cluster/render/kubeadm.ts';
import { sh } from '../../cluster/shell.ts';
import { converge } from '../host/converge.ts';
import { runJob } from '../host/jobs.ts';
import { observe } from '../host/observe.ts';
import { introduceClusterAdmins } from '../kubeadm/cluster-admins.ts';
import { kubeadm, writeKubeadmConfig } from '../kubeadm/config.ts';
import { here, type NodeSession } from '../session.ts';

export function upgradeJob(kubernetes: string): string {
  return `kubeadm-upgrade-${kubernetes}`;
}

/**
 * Runs kubeadm's checks and migrations for the new version, and restarts nothing.
 *
 * Its `control-plane` phase is left out. That phase restarts etcd under an API server that keeps taking requests, which
 * then hang for most of a minute, and it knows nothing of one host's own flags. Keelson has kubeadm render the same
 * manifests and swaps them itself.
 */
export async function upgradeNodeConfig(session: NodeSession, leads: boolean): Promise<void> {
  const { cluster, host, release } = session;
  const seen = await observe(session);
  await converge(session, tools(session), seen);
  await introduceClusterAdmins(session, seen);
  // There it would only fetch the kubelet's file, and it cannot read the ConfigMap of a cluster that has reached 1.31.
  if (!host.roles.controlPlane && needsV1beta3(release.kubernetes)) return;
  // An adopted host has none yet, or one that is not Keelson's.
  if (cluster.adopted && host.roles.controlPlane)
    await here(session).change('configure kubeadm', writeKubeadmConfig(session, seen));

  const unhealthy = cluster.rollout.skipHealthChecks ? ['ControlPlaneNodesReady'] : [];
  const waived = waivedChecks(session, seen.machine);
  // Images are staged under the inventory's names, which kubeadm's test job does not use. The Corefile is Keelson's.
  const ignored = waived.includes('all')
    ? waived
    : [...waived, ...unhealthy, 'ImagePull', 'CreateJob', 'CoreDNSUnsupportedPlugins', 'CoreDNSMigration'];
  // Before 1.32 `upgrade apply` has no phases, and there is no `addon` phase to leave out.
  const phased = semver.gte(release.kubernetes, '1.32.0');
  const command =
    leads && phased
      ? ['apply', `v${release.kubernetes}`, '--yes', '--skip-phases=control-plane,addon,upload-config']
      : ['node', `--skip-phases=control-plane${phased ? ',addon' : ''}`];
  // kubeadm overwrites the kubelet's file with the cluster's, which lacks what is this host's own.
  const own = `${KEELSON.checkpoint}/files${KUBERNETES.kubeletConfig}`;
  const renew = host.roles.controlPlane
    ? kubeadm(session, 'certs', 'renew', 'all', '--config', KUBERNETES.kubeadmConfig)
    : sh``;
  const script = sh`restore() { [[ ! -e ${own} ]] || cp -p ${own} ${KUBERNETES.kubeletConfig}; }; trap restore EXIT
${kubeadm(session, 'upgrade', ...command, `--ignore-preflight-errors=${ignored.join(',')}`)}
${renew}
${host.roles.controlPlane ? refreshRootKubeconfig(cluster) : sh``}`;
  await runJob(here(session), {
    key: upgradeJob(release.kubernetes),
    what: 'run kubeadm upgrade',
    // A renewal that was cut off can leave a key that is not its certificate's, and so no API server to upgrade through.
    prepare: (last) => (last === 'lost' ? sh`${[renew, script]}` : script),
  });
}
