/** What the pods of networks and DNS caches leave on a host. After a reset it would break the next cluster's network. */
import { KUBERNETES } from '../layout.ts';
import { sh, type Script } from '../shell.ts';

const LINKS =
  '^(vxlan(-v6)?[.]calico|wireguard[.]cali|wg-v6[.]cali|flannel([.]|-v6[.]|-wg).*|cni0|cilium_.*|kube-(bridge|dummy-if)|nodelocaldns)$';
const CHAINS = '(cali-|FLANNEL-|CILIUM_|OLD_CILIUM_|CNI-)';
const STATE = [
  '/var/lib/calico',
  '/run/calico',
  '/run/nodeagent',
  '/run/flannel',
  '/run/cilium',
  '/var/lib/cni',
  '/var/lib/kube-router',
];
const PROGRAMS = ['calico', 'calico-ipam', 'flannel', 'cilium-cni', 'multus', 'multus-shim'];

/** Their own chains and the rules that lead to them, as `iptables-restore --noflush` takes it. */
const WITHOUT_CHAINS = String.raw`/^\*/ { count = 0; print }
/^:${CHAINS}/ { chains[count++] = substr($1, 2); print $1, "- [0:0]" }
/^-A / && $2 !~ /^${CHAINS}/ && (/ -[jg] ${CHAINS}/ || /--comment "?cali:/) { sub(/^-A/, "-D"); print }
/^COMMIT/ { for (i = 0; i < count; i++) print "-X", chains[i]; print }`;

/**
 * `plugin` is the one that the host joined with. Podman and nerdctl keep networks of their own in the same folders, and
 * while they do, what all of them share stays.
 */
export function clearNetworkScript(plugin: string): Script {
  if (['cni', 'routed', 'macvlan'].includes(plugin)) {
    return sh`rm -rf /etc/cni/net.d/{00-multus.conf{,list},multus.d} ${KUBERNETES.cniBin}/multus; ip link delete nodelocaldns 2>/dev/null || true`;
  }
  return sh`shopt -s nullglob
shared=no
for file in /etc/cni/net.d/*; do
  case $file in *podman* | *nerdctl*) shared=yes ;; *) rm -rf --one-file-system "$file" ;; esac
done
rm -f ${PROGRAMS.map((name) => `${KUBERNETES.cniBin}/${name}`)}
for link in $(ip -o link show | awk -F '[:@ ]+' ${`$2 ~ /${LINKS}/ { print $2 }`}); do ip link delete "$link" 2>/dev/null || true; done
if [[ -d /var/lib/calico ]]; then
  ip address flush dev tunl0 2>/dev/null || true
  # A BIRD of the host's own marks its routes as Calico's does.
  protocols=80; systemctl is-active --quiet bird || protocols+=' bird'
  for family in -4 -6; do for protocol in $protocols; do ip "$family" route flush proto "$protocol" 2>/dev/null || true; done; done
fi
program=${WITHOUT_CHAINS}
[[ $shared == no ]] || program=\${program//|CNI-/}
for tool in iptables ip6tables; do
  rules=$("$tool-save" 2>/dev/null) || continue
  ! grep -Eq ${`^:${CHAINS}`} <<<"$rules" || awk "$program" <<<"$rules" | "$tool-restore" -w --noflush
done
for family in ip ip6; do for table in calico flannel-ipv4 flannel-ipv6; do nft delete table "$family" "$table" 2>/dev/null || true; done; done
rm -rf /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals/cilium_* /sys/fs/bpf/tc/globals/cali_*
for mounted in /run/cilium/cgroupv2 /run/calico/cgroup; do umount "$mounted" 2>/dev/null || true; done
for folder in ${STATE}; do [[ $shared == yes && $folder == /var/lib/cni ]] || rm -rf --one-file-system "$folder"; done`;
}
