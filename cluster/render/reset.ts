/**
 * The scripts that return a host to blank. `kubeadm reset` is not among them: it empties the folders of manifests and
 * certificates whoever put a file there, and deletes etcd's data.
 */
import { ETCD_PKI } from '../etcd-layout.ts';
import { KEELSON, KUBERNETES, manifestPath, STATIC_PODS } from '../layout.ts';
import type { Runtime } from '../runtimes/runtime.ts';
import { stopUnit } from '../runtimes/service.ts';
import { sh, type Script } from '../shell.ts';

const KUBECONFIGS = ['admin', 'super-admin', 'kubelet', 'bootstrap-kubelet', 'controller-manager', 'scheduler'];

export function endPodsScript(runtime: Runtime, binDir: string): Script {
  return sh`${stopUnit('kubelet')}
${runtime.endPods(binDir)}
# All that can be done where the runtime does not start.
systemctl stop 'kubepods*.slice'`;
}

/** A volume that is still mounted holds somebody's data, so nothing is deleted until none is. */
export function clearKubeletScript(): Script {
  return sh`folder=$(readlink -m ${KUBERNETES.kubeletDir})
mounts() { awk -v under="$folder/" 'index($2, under) == 1 { gsub(/\\/, "&0", $2); print $2 }' /proc/self/mounts | sort -r; }
mounts | while read -r path; do umount "$(printf %b "$path")" || true; done
[[ -z $(mounts) ]] || { echo 'These stay mounted:' $(mounts) >&2; exit 1; }
[[ ! -d $folder ]] || find "$folder" -xdev -mindepth 1 -delete
rm -rf /var/log/pods /var/log/containers /run/cni/leases`;
}

/** The chains whose names begin so, and the rules that lead to them. Other rules are not rewritten. */
export function dropChainsScript(prefix: string): Script {
  const program = String.raw`/^\*/ { count = 0; print }
/^:${prefix}/ { chains[count++] = substr($1, 2); print $1, "- [0:0]" }
/^-A / && $2 !~ /^${prefix}/ && / -[jg] ${prefix}/ { sub(/^-A/, "-D"); print }
/^COMMIT/ { for (i = 0; i < count; i++) print "-X", chains[i]; print }`;
  return sh`for tool in iptables ip6tables; do
  rules=$("$tool-save" 2>/dev/null) || continue
  [[ $rules != *:${prefix}* ]] || awk ${program} <<<"$rules" | "$tool-restore" -w --noflush
done`;
}

/** kube-proxy's and the kubelet's, in every mode. */
export function clearFirewallScript(): Script {
  return sh`${dropChainsScript('KUBE-')}
for family in ip ip6; do nft delete table "$family" kube-proxy 2>/dev/null || true; done
if ip link delete kube-ipvs0 2>/dev/null; then ipvsadm --clear 2>/dev/null || true; fi`;
}

/** By name, since people keep files of their own in these folders. */
export function clearKubeadmScript(certDir: string): Script {
  const { root, pki, manifests, kubeadmConfig } = KUBERNETES;
  return sh`rm -f ${[...STATIC_PODS.map(manifestPath), ...KUBECONFIGS.map((name) => `${root}/${name}.conf`), kubeadmConfig]}
rm -rf ${root}/tmp/kubeadm-*
rm -f ${certDir}/{ca,apiserver,apiserver-{etcd,kubelet}-client,front-proxy-{ca,client},etcd/{ca,server,peer,healthcheck-client}}.{crt,key}
rm -f ${certDir}/{sa.key,sa.pub,secrets_encryption.yaml,ca-signer.crt,ca-bridge.crt}
[[ ! -L ${pki} ]] || rm ${pki}
for folder in ${[`${certDir}/etcd`, certDir, manifests]}; do rmdir "$folder" 2>/dev/null || true; done
[[ ! -d ${root} ]] || find ${root} -depth -type d -empty -delete 2>/dev/null || true`;
}

export function clearEtcdCertificatesScript(): Script {
  return sh`rm -f ${ETCD_PKI}/{ca,ca-key,node,member-*,admin-*,node-*}.pem
rmdir ${ETCD_PKI} ${ETCD_PKI.replace(/\/ssl$/, '')} 2>/dev/null || true`;
}

/** The lease stays, since it guards this very script, and so does the log of operations. The record goes last. */
export function clearStateScript(): Script {
  return sh`shopt -s nullglob
for list in ${KEELSON.programs}/*.files; do while IFS= read -r path; do rm -f "$path"; done <"$list"; done
rm -rf ${KEELSON.downloads} /run/keelson-kubectl
find ${KEELSON.state} -mindepth 1 -maxdepth 1 ! -path ${`${KEELSON.lease}*`} ! -path ${KEELSON.log} ! -path ${KEELSON.snapshots} ! -path ${KEELSON.record} -exec rm -rf {} +
systemctl daemon-reload
sync; rm -f ${KEELSON.record}; sync ${KEELSON.state}`;
}
