import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const words = (expects: string): is.Kind<string> => is.matching(expects, /^[\w:[][\w .:/*%[\]-]*$/);
const entries = (expects: string): is.Kind<string[]> => is.listOf(words(expects));

function isCertificate(pem: string): boolean {
  try {
    return (
      /^-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----$/.test(pem) && !!new X509Certificate(pem).subject
    );
  } catch {
    return false;
  }
}

const certificate = is.opaque(
  'one certificate in PEM',
  z
    .string()
    .transform((pem) => pem.replace(/^[ \t]+|[ \t\r]+$/gm, '').trim())
    .refine(isCertificate, 'it must be one certificate in PEM'),
);

const timeZone = is.parsedBy('a time zone such as Etc/UTC', (zone) => {
  try {
    new Intl.DateTimeFormat('en', { timeZone: zone });
    return /^[A-Z][\w+-]*(\/[\w+-]+)*$/.test(zone) ? zone : undefined;
  } catch {
    return undefined;
  }
});

export const SYSTEMS = {
  allow_unsupported_distribution_setup: setting(
    is.boolean,
    false,
    'Goes ahead on a system that Keelson does not know.',
  ),
  is_fedora_coreos: optional(is.boolean, 'Keelson sees that for itself.'),
  preinstall_selinux_state: optional(
    is.oneOf('permissive', 'enforcing', 'disabled'),
    "By default a host of Red Hat's family becomes permissive as it joins, but for Amazon Linux.",
  ),
  disable_fapolicyd: optional(is.boolean, 'Stops fapolicyd, which blocks CNI plugins. By default, as a host joins.'),
  disable_ipv6_dns: setting(is.boolean, false, 'Prefers IPv4 among the addresses of a name.'),
  keelson_trusted_cas: setting(is.listOf(certificate), [], "CAs for the system's own store, such as a mirror's."),
  override_system_hostname: optional(is.boolean, 'Gives a host its name in the inventory, as it joins.'),
  https_proxy_cert_file: optional(is.path, 'On the hosts: the CAs to trust behind the proxy.'),
  skip_http_proxy_on_os_packages: setting(is.boolean, false, 'The package manager is not given the proxies.'),
  pkg_install_timeout: optional(is.seconds, 'How long another program may keep the package manager locked: 600 s.'),
  system_upgrade_autoclean: setting(is.boolean, false, "Clears the package manager's cache after `system_upgrade`."),
  ubuntu_kernel_unattended_upgrades_disabled: setting(is.boolean, false, "Keeps Ubuntu's own updates off the kernel."),
  ubuntu_stop_unattended_upgrades: setting(is.boolean, false, "Stops Ubuntu's unattended-upgrades service."),
  coreos_locksmithd_disable: setting(is.boolean, false, 'Keeps Flatcar from rebooting after it has updated itself.'),
  fedora_coreos_packages: optional(
    is.listOf(is.matching("a package's name", /^[a-zA-Z\d][\w.+-]*$/)),
    'Layered over Fedora CoreOS as it joins, beyond what a node needs.',
  ),
  epel_enabled: setting(is.boolean, false, 'Adds EPEL as a host joins.'),
  use_oracle_public_repo: optional(is.boolean, "Adds Oracle Linux's EPEL and add-ons as a host joins."),
  rhel_enable_repos: optional(is.boolean, "Turns on RHEL's BaseOS and AppStream as a host joins."),
  rh_subscription_org_id: optional(is.word, 'Registers a RHEL host that is not, as it joins.'),
  rh_subscription_activation_key: optional(is.line, 'For that.', { secret: true }),
  rh_subscription_username: optional(is.line, 'Another way to register.'),
  rh_subscription_password: optional(is.line, 'For that.', { secret: true }),
  rh_subscription_role: optional(is.line, "The system's purpose, which is set as it registers."),
  rh_subscription_usage: optional(is.line, 'The same.'),
  rh_subscription_sla: optional(is.line, 'The same.'),
  rh_subscription_check_timeout: setting(is.seconds, 180, 'How long the check of a registration may take.'),

  ntp_enabled: setting(is.boolean, false, 'Keeps a time daemon installed and running.'),
  ntp_package: optional(
    is.oneOf('chrony', 'ntp', 'ntpsec'),
    "By default the one that the host has, or its system's usual one.",
  ),
  ntp_manage_config: setting(is.boolean, false, 'Writes its configuration, from the next six.'),
  ntp_servers: setting(
    entries('a server and its options'),
    [0, 1, 2, 3].map((n) => `${n}.pool.ntp.org iburst`),
    'Where the time comes from.',
  ),
  ntp_restrict: setting(entries('an address and its flags'), ['127.0.0.1', '::1'], 'Who may query ntpd.'),
  ntp_filter_interface: setting(is.boolean, false, 'Whether `ntp_interfaces` counts.'),
  ntp_interfaces: setting(entries('a rule such as "listen eth0"'), [], 'Where ntpd listens.'),
  ntp_driftfile: optional(is.path, "By default, the package's."),
  ntp_tinker_panic: setting(is.boolean, false, 'Follows any jump of the clock, as after a virtual machine was paused.'),
  ntp_force_sync_immediately: setting(is.boolean, false, 'Sets the clock in one step whenever the daemon is set up.'),
  ntp_timezone: optional(timeZone, 'With `ntp_enabled`.'),
};
