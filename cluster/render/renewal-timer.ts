/** The last resort, for when no Temporal Schedule has fired for weeks. It does nothing before the last two. */
import { KUBEADM_CERTIFICATES } from '../certificates/expiry.ts';
import { RENEWAL_DEBT, renewalScript } from '../certificates/kubeadm.ts';
import { READERS_AT_START } from '../certificates/renewal.ts';
import { KEELSON, KUBERNETES, manifestPath } from '../layout.ts';
import type { NodeScope } from '../scope.ts';
import { sh, type Script } from '../shell.ts';
import type { HostFile } from '../spec.ts';
import { kubeVipRestartScript } from './kube-vip.ts';
import { command, MANAGED_NOTICE, unitFile } from './unit.ts';

const NAME = 'keelson-renew-certificates';
export const RENEWAL_TIMER = `${NAME}.timer`;
const LAST_SECONDS = 14 * 86_400;

function script(scope: Pick<NodeScope, 'cluster' | 'host'>): Script {
  const { cluster, host } = scope;
  const debt = `${KEELSON.owed}/${RENEWAL_DEBT}`;
  const port = (section: 'controllerManager' | 'scheduler', usual: number): string =>
    String(host.settings.controlPlane?.[section].flags['secure-port'] ?? usual);
  const kubeVip = sh`${host.settings.controlPlane?.kubeVip ? [sh``, kubeVipRestartScript()] : []}`;
  return sh`set -euo pipefail
certificate_in() { if [[ $1 == *.conf ]]; then sed -n 's/.*client-certificate-data: *//p' "$1" | base64 -d; else cat "$1"; fi; }
due() {
  for path in ${Object.values(KUBEADM_CERTIFICATES)}; do
    [[ ! -e $path ]] || openssl x509 -noout -checkend ${LAST_SECONDS} <<<"$(certificate_in "$path")" >/dev/null || return 0
  done
  return 1
}
due || [[ -e ${debt} ]] || { echo 'No certificate ends within two weeks.'; exit 0; }

# A lease does not count, since its holder may be gone for good. Only a command that is running does.
mkdir -p ${KEELSON.jobs}
exec 9>>${`${KEELSON.jobs}/running.lock`} 8>>${KEELSON.commandLock}
{ flock -w 600 9 && flock -w 600 8; } || { echo "A command of Keelson's is running. Leaving it until the next time."; exit 0; }

if due; then
${renewalScript(scope)}
fi

listener() { ss -Hltnp "sport = :$1" | sed -n 's/.*pid=\([0-9]*\).*/\1/p;T;q'; }
within() { local end=$((SECONDS + $1)); shift; until "$@"; do ((SECONDS < end)) || return 1; sleep 1; done; }
replaced() { local now; now=$(listener "$1"); [[ -n $now && $now != "$2" ]]; }
ready() { ${`${cluster.binDir}/kubectl`} --kubeconfig ${KUBERNETES.adminKubeconfig} --cache-dir "/run/keelson-kubectl" --request-timeout 5s get --raw /readyz &>/dev/null; }
# The kubelet starts a static pod's container again when its process ends.
restart() {
  local pid; pid=$(listener "$2")
  [[ -z $pid ]] || kill "$pid"
  within 400 replaced "$2" "$pid" || { echo "$1 did not come back." >&2; exit 1; }
}
if [[ -e ${debt} ]]; then
  # Waiting here would hold up the command that is about to start it again.
  for manifest in ${READERS_AT_START.map(manifestPath)}; do
    [[ -e $manifest ]] || { echo "There is no $manifest. Run keelson certs renew." >&2; exit 1; }
  done
  restart kube-apiserver ${cluster.api.port}
  # The other two crash if they start before their API server is ready.
  within 400 ready || { echo 'kube-apiserver is not ready.' >&2; exit 1; }
  restart kube-controller-manager ${port('controllerManager', 10257)}
  restart kube-scheduler ${port('scheduler', 10259)}${kubeVip}
  rm -f ${debt}
  echo 'Renewed the certificates, and restarted the control plane.'
fi`;
}

export function renewalTimerFiles(scope: Pick<NodeScope, 'cluster' | 'host'>): HostFile[] {
  const path = `${scope.cluster.binDir}/${NAME}`;
  const Unit = { Description: "Renews the control plane's certificates in their last two weeks" };
  return [
    { path, mode: '0755', content: `#!/bin/bash\n${MANAGED_NOTICE}\n${script(scope).source}\n` },
    unitFile(`${NAME}.service`, {
      Unit: { ...Unit, After: 'kubelet.service' },
      Service: { Type: 'oneshot', ExecStart: command(['/bin/bash', path]), TimeoutStartSec: '1h' },
    }),
    unitFile(RENEWAL_TIMER, {
      Unit,
      // Control planes cannot take turns without Keelson, so a wide delay keeps them apart.
      Timer: { OnCalendar: 'daily', RandomizedDelaySec: '12h', Persistent: 'yes' },
      Install: { WantedBy: 'timers.target' },
    }),
  ];
}
