import { Refused } from '../problem.ts';
import { sh, type Script } from '../shell.ts';
import type { ClusterSpec, HostFile, HostSpec, NetworkSettings } from '../spec.ts';
import { MACVLAN_GATEWAY } from './routed.ts';
import { bootScriptFiles, MANAGED_NOTICE } from './unit.ts';

/** Raises the settings that are below their floors. It reports those it cannot write on standard error, and succeeds. */
export const FLOORS_UNIT = 'keelson-sysctl-floors.service';

const FLOORS: Record<string, number> = {
  'fs.aio-max-nr': 1048576,
  'fs.file-max': 2097152,
  'fs.inotify.max_user_instances': 8192,
  'fs.inotify.max_user_watches': 65536,
  'kernel.pid_max': 4194304,
  'net.core.netdev_max_backlog': 16384,
  'net.core.somaxconn': 32768,
  'net.ipv4.neigh.default.gc_thresh1': 8192,
  'net.ipv4.neigh.default.gc_thresh2': 32768,
  'net.ipv4.neigh.default.gc_thresh3': 65536,
  'net.ipv6.neigh.default.gc_thresh1': 8192,
  'net.ipv6.neigh.default.gc_thresh2': 32768,
  'net.ipv6.neigh.default.gc_thresh3': 65536,
  'net.netfilter.nf_conntrack_max': 1048576,
  'vm.max_map_count': 262144,
};

/** With `protectKernelDefaults`, the kubelet exits unless it finds exactly these. Without, it sets them itself. */
const KUBELET_EXPECTS = {
  'kernel.keys.root_maxbytes': '25000000',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
};

export function kernelModules(cluster: ClusterSpec): string[] {
  // nf_conntrack would load on demand, but its floor can be set only once it has.
  const modules = ['overlay', 'br_netfilter', 'nf_conntrack'];
  const { mode, ipvs } = (cluster.kubeProxy ?? {}) as { mode?: string; ipvs?: { scheduler?: string } };
  if (mode === 'nftables') return [...modules, 'nf_tables'];
  // kube-router does its own proxying with IPVS.
  if (mode !== 'ipvs' && (mode !== undefined || cluster.network.plugin !== 'kube-router')) return modules;
  const schedulers = new Set(['rr', 'wrr', 'sh', 'wlc', 'lc', ipvs?.scheduler || 'rr']);
  const odd = [...schedulers].find((name) => !/^[a-z]+$/.test(name));
  if (odd) throw new Refused(`${JSON.stringify(odd)} is not an IPVS scheduler. Use a name such as rr or lc.`);
  return [...modules, 'ip_vs', ...[...schedulers].map((name) => `ip_vs_${name}`)];
}

/** A key is in one of the two: a value that the inventory gives holds even below Keelson's floor. */
export function sysctlWanted(
  cluster: ClusterSpec,
  host: HostSpec,
): { exact: Record<string, string>; floors: Record<string, number> } {
  const { system, kubelet } = host.settings;
  const { podSubnets, serviceSubnets, nodePortRange = '30000-32767' } = cluster.network;
  // A network of the user's own may need no pod range from kubeadm.
  const ranges = podSubnets.length > 0 ? podSubnets : serviceSubnets;
  const exact: Record<string, string> = {
    ...(ranges.some((range) => !range.includes(':')) && {
      'net.ipv4.ip_forward': '1',
      'net.bridge.bridge-nf-call-iptables': '1',
    }),
    ...(ranges.some((range) => range.includes(':')) && {
      'net.ipv6.conf.all.forwarding': '1',
      'net.bridge.bridge-nf-call-ip6tables': '1',
    }),
    // Despite its name, it holds for IPv6 too.
    'net.ipv4.ip_local_reserved_ports': nodePortRange,
    ...(system.macvlan && { 'net.ipv4.conf.all.arp_notify': '1' }),
    ...(kubelet.config.protectKernelDefaults === true && KUBELET_EXPECTS),
    ...system.sysctls,
  };
  const exactPaths = new Set(Object.keys(exact).map(sysctlPath));
  const floors = Object.entries({ ...FLOORS, ...system.sysctlFloors });
  return { exact, floors: Object.fromEntries(floors.filter(([key]) => !exactPaths.has(sysctlPath(key)))) };
}

/** Where a key is below `/proc/sys`. In a key with dots, a slash stands for the dot in a name such as `eth0.100`. */
export function sysctlPath(key: string): string {
  if (!/^\w+([./][\w*@:+-]+)+$/.test(key)) {
    throw new Refused(`${JSON.stringify(key)} is not a sysctl. Use a name such as vm.swappiness.`);
  }
  return /^\w+\//.test(key) ? key : key.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.'));
}

function sysctlLine([key, value]: [string, string]): string {
  if (/(?!\t)\p{Cc}/u.test(value.trim())) throw new Refused(`The sysctl ${key} has a line break in it. Remove it.`);
  return `${key} = ${value.trim()}`;
}

function raiseToFloor([key, floor]: [string, number]): Script {
  if (!Number.isSafeInteger(floor) || floor < 0) {
    throw new Refused(`The floor of the sysctl ${key} is ${floor}. Use a whole number that is not negative.`);
  }
  return sh`raise ${`/proc/sys/${sysctlPath(key)}`} ${floor}`;
}

/** A line in sysctl.d would also lower a value that a newer kernel or another file sets higher. */
function floorsScript(floors: Record<string, number>): Script {
  return sh`
raise() {
  local now
  if ! now=$(cat "$1" 2>/dev/null) || [[ ! $now =~ ^-?[0-9]+$ ]]; then
    echo "$1 is missing or is not one number, so it was not raised to $2." >&2
  # Beyond 18 digits, bash's arithmetic overflows.
  elif ((\${#now} <= 18 && now < $2)) && ! { echo "$2" >"$1"; } 2>/dev/null; then
    echo "$1 cannot be written, so it stays at $now, below $2." >&2
  fi
}

${Object.entries(floors).map(raiseToFloor)}`;
}

function listFile(path: string, lines: string[]): HostFile {
  return { path, mode: '0644', content: [MANAGED_NOTICE, ...lines, ''].join('\n') };
}

/** The interfaces that each network makes on a host. */
const NETWORK_DEVICES: Partial<Record<NetworkSettings['plugin'], string[]>> = {
  macvlan: [MACVLAN_GATEWAY],
  calico: [
    'cali*',
    'tunl*',
    'vxlan.calico',
    'vxlan-v6.calico',
    'wireguard.cali',
    'wg-v6.cali',
    'bpfin.cali',
    'bpfout.cali',
  ],
  cilium: ['cilium_*', 'lxc*'],
  flannel: ['cni0', 'flannel*'],
  'kube-router': ['kube-bridge', 'kube-dummy-if', 'kube-tunnel-*', 'tun-*', 'tunl0'],
};

/** NetworkManager would take their routes and addresses away. The file is there for the day that it is installed. */
function unmanagedDevices({ network, kubeProxy, dns }: ClusterSpec): HostFile[] {
  const devices = [
    ...(NETWORK_DEVICES[network.plugin] ?? []),
    ...(network.besideCilium && network.plugin !== 'cilium' ? (NETWORK_DEVICES.cilium ?? []) : []),
    ...(kubeProxy?.mode === 'ipvs' ? ['kube-ipvs0'] : []),
    ...(dns.cacheAddress ? ['nodelocaldns'] : []),
  ].map((name) => `interface-name:${name}`);
  const lines = ['[keyfile]', `unmanaged-devices+=${devices.join(';')}`];
  return devices.length > 0 ? [listFile('/etc/NetworkManager/conf.d/keelson.conf', lines)] : [];
}

export function systemFiles(cluster: ClusterSpec, host: HostSpec): HostFile[] {
  const { exact, floors } = sysctlWanted(cluster, host);
  return [
    listFile('/etc/modules-load.d/keelson.conf', kernelModules(cluster)),
    listFile(host.settings.system.sysctlFile, Object.entries(exact).map(sysctlLine)),
    ...unmanagedDevices(cluster),
    ...bootScriptFiles(FLOORS_UNIT, {
      description: 'Raise kernel limits to what Kubernetes needs',
      path: `${cluster.binDir}/keelson-sysctl-floors`,
      script: floorsScript(floors),
      order: { After: 'systemd-modules-load.service systemd-sysctl.service' },
    }),
  ];
}
