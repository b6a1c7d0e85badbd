/** What Keelson's scripts run, beyond bash and coreutils. */
export const REQUIRED_TOOLS = [
  'awk',
  'curl',
  'find',
  'flock',
  'gzip',
  'ip',
  'mount',
  'openssl',
  'sed',
  'ss',
  'systemctl',
  'systemd-analyze',
  'systemd-run',
  'tar',
  'unshare',
] as const;

/** What the kubelet, CNI's plugins and kubeadm run. */
export const NODE_TOOLS = ['iptables', 'conntrack'] as const;

/** What only some hosts need, or only some systems can lack. */
export type Extra =
  | 'modprobe'
  | 'apparmor_parser'
  | 'br_netfilter'
  | 'container-selinux'
  | 'ca-certificates'
  | 'tzdata'
  | 'chrony'
  | 'ntp'
  | 'ntpsec'
  | 'timesyncd';

export type Need = (typeof REQUIRED_TOOLS)[number] | (typeof NODE_TOOLS)[number] | Extra;

/**
 * The packages that have the same name in Debian, Red Hat and SUSE. Those of `ip`, `flock` and systemd are in no
 * system's list: without them Keelson cannot read a host's addresses, take its lease or run the installation.
 */
export const USUAL_PACKAGES: Partial<Record<Need, string[]>> = {
  awk: ['gawk'],
  curl: ['curl', 'ca-certificates'],
  find: ['findutils'],
  gzip: ['gzip'],
  mount: ['util-linux'],
  openssl: ['openssl'],
  sed: ['sed'],
  tar: ['tar'],
  unshare: ['util-linux'],
  iptables: ['iptables'],
  conntrack: ['conntrack-tools'],
  modprobe: ['kmod'],
  'ca-certificates': ['ca-certificates'],
  tzdata: ['tzdata'],
  chrony: ['chrony'],
};
