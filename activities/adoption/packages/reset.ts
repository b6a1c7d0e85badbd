import { packagesOn, UPSTREAM_PACKAGES } from '../../../cluster/adoption/packages/origin.ts';
import type { Observation } from '../../../cluster/facts.ts';
import { sh } from '../../../cluster/shell.ts';
import { here, type NodeSession } from '../../session.ts';
import { removePackages } from '../../systems/packages.ts';
import { stopOwnProxy } from './haproxy.ts';

/** Kubernetes' packages go, with their holds and pins. A runtime's and HAProxy's stay installed. */
export async function resetPackages(session: NodeSession, seen: Observation): Promise<void> {
  await stopOwnProxy(session);
  // A blank host's packages are not Keelson's to remove, whatever the cluster's are.
  if (!seen.programs.kubeadm) return;
  const theirs = Object.values(UPSTREAM_PACKAGES);
  const names = Object.values(packagesOn(session, seen.machine)).filter((name) => theirs.includes(name));
  if (names.length === 0) return;
  await removePackages(session, seen, names);
  await here(session).change(
    'remove its pins and repositories',
    sh`rm -f ${names.map((name) => `/etc/apt/preferences.d/50-${name}`)}
rm -f /etc/{apt/sources.list.d,apt/keyrings,yum.repos.d,zypp/repos.d}/keelson-kubernetes-* /etc/pki/rpm-gpg/RPM-GPG-KEY-keelson-kubernetes-*`,
  );
}
