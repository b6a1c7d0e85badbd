/** What the pods of networks and of the DNS cache put on a host, and leave there when they are ended. */
import { sh, type Script } from '../shell.ts';
import { dropChainsScript } from './reset.ts';

interface Leftovers {
  /** Patterns for the names of interfaces. */
  links?: string[];
  /** Whatever else has to go before the files. */
  first?: Script;
  /** What the names of its iptables chains begin with. */
  chains?: string[];
  /** What the comments begin with on its rules in other chains. */
  comment?: string;
  nftTables?: string[];
  /** Globs. */
  paths?: string[];
}

const CNI = '/etc/cni/net.d';

/** Names that another program could use too, so they go only from a host that had this network. */
const BY_PLUGIN = new Map<string, Leftovers>([
  [
    'calico',
    {
      links: ['cali*', '*.calico', '*.cali'],
      // tunl0 belongs to the kernel's module. Felix marks its routes with the protocol 80.
      first: sh`ip address flush dev tunl0 2>/dev/null || true
for family in -4 -6; do for protocol in bird 80; do ip "$family" route flush proto "$protocol" 2>/dev/null || true; done; done
umount /run/calico/cgroup 2>/dev/null || true`,
      chains: ['cali-'],
      comment: 'cali:',
      nftTables: ['calico'],
      paths: [
        ...['/run', '/var/lib', '/var/log', '/etc', '/sys/fs/bpf'].map((folder) => `${folder}/calico`),
        ...[`${CNI}/10-calico.conflist`, `${CNI}/calico-kubeconfig`, `${CNI}/calico-tls`, '/opt/cni/bin/calico*'],
      ],
    },
  ],
  [
    'flannel',
    {
      links: ['cni0', 'flannel*'],
      chains: ['FLANNEL-'],
      nftTables: ['flannel-ipv4', 'flannel-ipv6'],
      paths: ['/run/flannel', `${CNI}/10-flannel.conflist`, '/var/lib/cni/flannel', '/var/lib/cni/networks/cbr0'],
    },
  ],
  [
    'kube-router',
    {
      links: ['kube-bridge', 'kube-dummy-if', 'kube-tunnel-*'],
      first: sh`ip -o link show type ipip 2>/dev/null | sed -n 's/^[0-9]*: \(tun-[^@:]*\).*/\1/p' | while read -r name; do ip link delete "$name" || true; done || true
[[ ! -e /sys/class/net/kube-dummy-if ]] || ipvsadm --clear 2>/dev/null || true`,
      paths: ['/var/lib/kube-router', `${CNI}/10-kuberouter.conf*`, '/var/lib/cni/networks/mynet'],
    },
  ],
]);

/** The user's manifest may be any of those or another, and its file would outrank the next cluster's network. */
const CUSTOM: Leftovers[] = [
  ...BY_PLUGIN.values(),
  { first: sh`[[ ! -d ${CNI} ]] || find ${CNI} -maxdepth 1 ! -type d ! -name '*podman*' ! -name '*nerdctl*' -delete` },
];

/** These can run beside any network. */
const CILIUM: Leftovers = {
  links: ['cilium_*', 'lxc_health'],
  first: sh`umount /run/cilium/cgroupv2 2>/dev/null || true`,
  chains: ['CILIUM_'],
  paths: [
    ...['/run/cilium', '/etc/cilium', '/etc/sysctl.d/99-zzz-override_cilium.conf', `${CNI}/05-cilium.conf*`],
    // While they are pinned, its programs go on steering connections to Services.
    ...['/sys/fs/bpf/cilium', '/sys/fs/bpf/tc/globals/cilium_*'],
  ],
};
const MULTUS: Leftovers = { paths: [`${CNI}/00-multus.conf*`, `${CNI}/multus.d`, '/var/lib/cni/multus'] };
const DNS_CACHE: Leftovers = { links: ['nodelocaldns'], comment: 'NodeLocal DNS Cache' };

function dropLinks(patterns: string[]): Script {
  return sh`ip -o link show | awk -F '[:@] ?' '{ print $2 }' | while read -r name; do
  for pattern in ${patterns}; do [[ $name != $pattern ]] || ip link delete "$name" 2>/dev/null || true; done
done`;
}

function dropRules(comment: string): Script {
  const program = String.raw`/^(\*|COMMIT)/; /^-A / && index($0, "--comment \"" comment) { sub(/^-A/, "-D"); print }`;
  return sh`for tool in iptables ip6tables; do
  rules=$("$tool-save" 2>/dev/null) || continue
  [[ $rules != *${comment}* ]] || awk -v ${`comment=${comment}`} ${program} <<<"$rules" | "$tool-restore" -w --noflush
done`;
}

function clear({ links, first, chains = [], comment, nftTables = [], paths }: Leftovers): Script[] {
  return [
    ...(first ? [first] : []),
    ...(links ? [dropLinks(links)] : []),
    ...chains.map(dropChainsScript),
    ...(comment === undefined ? [] : [dropRules(comment)]),
    ...nftTables.map(
      (table) => sh`for family in ip ip6; do nft delete table "$family" ${table} 2>/dev/null || true; done`,
    ),
    ...(paths ? [sh`for glob in ${paths}; do rm -rf --one-file-system $glob || true; done`] : []),
  ];
}

/** A network that the user brought is the user's to clear. */
export function clearNetworksScript(plugin: string): Script {
  const own = plugin === 'custom_cni' ? CUSTOM : [BY_PLUGIN.get(plugin) ?? {}];
  const networks = plugin === 'cni' ? [] : [...own, CILIUM, MULTUS];
  return sh`${[...networks, DNS_CACHE].flatMap(clear)}`;
}
