import { ETCD_PKI } from '../../etcd-layout.ts';
import { KUBERNETES } from '../../layout.ts';
import type { NodeScope } from '../../scope.ts';
import { sh, type Script } from '../../shell.ts';
import { KUBESPRAY_TIMER } from './remembered.ts';
import { IS_ADMIN_COPY, ROOT_KUBECONFIG } from './root-kubeconfig.ts';

const UNITS = ['etcd.service', 'etcd-events.service', KUBESPRAY_TIMER, 'k8s-certs-renew.service'];

/** What Kubespray put on a host that would start again, or that holds the cluster's keys. */
export function clearScript({ cluster: { binDir, certDir } }: NodeScope): Script {
  const { root } = KUBERNETES;
  return sh`for unit in ${UNITS}; do
  [[ ! -e /etc/systemd/system/$unit ]] || systemctl disable --quiet --now "$unit"
  rm -f "/etc/systemd/system/$unit" "/etc/systemd/system/$unit.d/zz-keelson.conf"
  rmdir "/etc/systemd/system/$unit.d" 2>/dev/null || true
done
${IS_ADMIN_COPY}
if is_admin_copy ${ROOT_KUBECONFIG}; then rm ${ROOT_KUBECONFIG}; fi
rm -f ${root}/{kubelet.env,kubelet-config.yaml,kubeadm-{client.conf,controlplane.yaml,images.yaml}} ${root}/*.{old,*~} ${certDir}/*.old
rm -f ${ETCD_PKI}/../openssl.conf /etc/etcd{,-events}.env ${binDir}/{etcd,etcdctl.sh,k8s-certs-renew.sh,etcd-scripts/make-ssl-etcd.sh}`;
}
