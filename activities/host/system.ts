import { system } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { hostsEntry, sysctlDrift } from '../../cluster/host-drift.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { FLOORS_UNIT, kernelModules, sysctlPath, sysctlWanted } from '../../cluster/render/system.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { here, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { beside, putPrivate, settle } from './files.ts';
import { observe } from './observe.ts';

/** Takes a name off each line that gives it another address, and drops a line that has no name left. */
const DISPLACE = `$1 != address && $1 !~ /^#/ {
  found = 0; for (i = 2; i <= NF && $i !~ /^#/; i++) if ($i == name) { $i = ""; found = 1 }
  if (found) { $0 = $0; if (NF == 1 || $2 ~ /^#/) next }
} { print }`;

/** A filter. The line that an adopted host came with stands before Keelson's, and would outlast a change of address. */
export function withoutOldAddress({ cluster, controlPlanes }: Pick<NodeSession, 'cluster' | 'controlPlanes'>): Script {
  const { name, address } = cluster.api.externalHostsEntry ?? {};
  if (!cluster.adopted || !name || controlPlanes.some(({ nodeName }) => nodeName === name)) return sh`cat`;
  return sh`awk -v ${`name=${name}`} -v ${`address=${address}`} ${DISPLACE}`;
}

export function rewriteHosts(entry: string, filter = sh`cat`): Script {
  const next = beside('/etc/hosts');
  // Clear Linux has none.
  return sh`[[ -e /etc/hosts ]] || touch /etc/hosts
cp -p /etc/hosts ${next}
{ { grep -v ' # keelson$' /etc/hosts || true; } | ${filter}; ${entry === '' ? sh`` : sh`echo ${entry}`}
} >${next}
sync ${next}; mv -f ${next} /etc/hosts`;
}

/** Swap, kernel modules and parameters, and the API's name. None of it restarts anything that a pod depends on. */
export async function configureSystem(session: NodeSession, seen: Observation): Promise<void> {
  const { cluster, host } = session;
  const owed = await converge(session, system(session), seen);
  const entry = hostsEntry(session);
  if (seen.hostsEntry !== entry)
    await here(session).change('edit /etc/hosts', rewriteHosts(entry, withoutOldAddress(session)));
  if (!isNode(host)) return;

  const { disableSwap } = host.settings.system;
  if (!owed && !(disableSwap && seen.swapOn) && !sysctlDrift(session, seen).some(({ writable }) => writable)) return;
  const exact = Object.entries(sysctlWanted(cluster, host).exact);
  await here(session).change(
    'configure the kernel',
    sh`${disableSwap ? sh`systemctl mask --quiet --no-reload swap.target` : sh``}
${disableSwap && seen.swapOn ? sh`swapoff -a` : sh``}
if systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
# A module may be built in, and a parameter read-only. What stays amiss is reported afterwards.
for module in ${kernelModules(cluster)}; do modprobe "$module" 2>/dev/null || true; done
${exact.map(([key, value]) => sh`{ echo ${value} >${`/proc/sys/${sysctlPath(key)}`}; } 2>/dev/null || true`)}`,
  );
  await restartUnit(session, FLOORS_UNIT);
  const stuck = sysctlDrift(session, await observe(session)).map(({ key }) => `${key}\n`);
  await here(session).change(
    'note the kernel parameters',
    sh`${[putPrivate(KEELSON.unwritableSysctls, stuck.join('')), settle('system')]}`,
  );
}
