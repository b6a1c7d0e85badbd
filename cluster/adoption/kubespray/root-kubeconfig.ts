import { KUBERNETES } from '../../layout.ts';
import { sh, type Script } from '../../shell.ts';
import type { ClusterSpec } from '../../spec.ts';

export const ROOT_KUBECONFIG = '/root/.kube/config';

/** Defines `is_admin_copy FILE`: whether it holds one user, who is kubeadm's administrator of this very cluster. */
export const IS_ADMIN_COPY = sh`is_admin_copy() {
  [[ -f $1 && ! -L $1 && $(grep -c 'client-certificate-data:' "$1") == 1 && $(grep -c 'certificate-authority-data:' "$1") == 1 ]] || return 1
  local pem; pem=$(sed -n 's/.*client-certificate-data: *//p' "$1" | base64 -d) || return 1
  [[ $(openssl x509 -noout -subject <<<"$pem") == *kubernetes-admin* ]] &&
    openssl verify -no_check_time -CAfile ${KUBERNETES.pki}/ca.crt <<<"$pem" &>/dev/null
}`;

/** Kubespray gives root a copy of `admin.conf`, which would expire. Only its credentials are replaced. */
export function refreshRootKubeconfig({ adopted }: ClusterSpec): Script {
  if (adopted?.origins.kubespray === undefined) return sh``;
  const program = `match($0, /(certificate-authority|client-certificate|client-key)-data:/) {
  field = substr($0, RSTART, RLENGTH)
  if (NR == FNR) fresh[field] = $NF; else $0 = substr($0, 1, RSTART - 1) field " " fresh[field]
}
NR != FNR { print }`;
  return sh`
${IS_ADMIN_COPY}
if is_admin_copy ${ROOT_KUBECONFIG}; then
  (umask 077; awk ${program} ${KUBERNETES.adminKubeconfig} ${ROOT_KUBECONFIG} >${ROOT_KUBECONFIG}.keelson)
  sync ${ROOT_KUBECONFIG}.keelson; mv -f ${ROOT_KUBECONFIG}.keelson ${ROOT_KUBECONFIG}
fi`;
}
