import type { OsSettings, PackageSettings, Subscription, TimeSettings } from '../../cluster/systems/settings.ts';
import { STOPPABLE_UNITS } from '../../cluster/systems/state.ts';
import type { Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';

/** Without what is undefined or false, so that a spec says only what was asked for. */
function stated<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined && value !== false)) as T;
}

function timeOf(scope: Scope): TimeSettings | undefined {
  const [managed, zone] = [scope.get('ntp_manage_config'), scope.get('ntp_timezone')];
  const idle = (names: Name[], toggle: Name): void => {
    for (const name of names.filter((one) => scope.given(one))) {
      const message = `${name} has no effect, in Kubespray either, since ${toggle} is off.`;
      scope.report('warning', name, message, `Set ${toggle}: true, or remove it.`);
    }
  };
  if (!scope.get('ntp_enabled')) {
    idle(['ntp_manage_config', 'ntp_timezone', 'ntp_force_sync_immediately'], 'ntp_enabled');
    return undefined;
  }
  const [servers, filters] = [scope.get('ntp_servers'), scope.get('ntp_filter_interface')];
  if (!managed) {
    const ownServers = servers.some((server) => !/^\d\.pool\.ntp\.org /.test(server));
    idle(
      ['ntp_tinker_panic', 'ntp_filter_interface', ...(ownServers ? (['ntp_servers'] as const) : [])],
      'ntp_manage_config',
    );
  } else if (servers.length === 0) {
    scope.refuse('ntp_servers', 'ntp_servers is empty, so the clock would follow nothing.', 'Name a server.');
  }
  if (filters) scope.needs('ntp_filter_interface', 'ntp_interfaces');
  const config = {
    servers,
    restrict: scope.get('ntp_restrict'),
    interfaces: filters ? scope.get('ntp_interfaces') : [],
    driftFile: scope.get('ntp_driftfile'),
    alwaysSteps: scope.get('ntp_tinker_panic'),
  };
  return {
    daemon: scope.get('ntp_package'),
    config: managed ? config : undefined,
    stepsAtOnce: scope.get('ntp_force_sync_immediately'),
    zone,
  };
}

function subscriptionOf(scope: Scope): Subscription | undefined {
  const [organisation, username] = [scope.get('rh_subscription_org_id'), scope.get('rh_subscription_username')];
  const [activationKey, password] = [
    scope.get('rh_subscription_activation_key'),
    scope.get('rh_subscription_password'),
  ];
  if (organisation && !username) scope.needs('rh_subscription_org_id', 'rh_subscription_activation_key');
  if (activationKey) scope.needs('rh_subscription_activation_key', 'rh_subscription_org_id');
  if (username) scope.needs('rh_subscription_username', 'rh_subscription_password');
  if (password) scope.needs('rh_subscription_password', 'rh_subscription_username');
  const purpose = {
    role: scope.get('rh_subscription_role'),
    usage: scope.get('rh_subscription_usage'),
    serviceLevel: scope.get('rh_subscription_sla'),
  };
  const checkSeconds = scope.get('rh_subscription_check_timeout');
  if (organisation && activationKey) return { login: { organisation, activationKey }, purpose, checkSeconds };
  return username && password ? { login: { username, password, organisation }, purpose, checkSeconds } : undefined;
}

function packagesOf(scope: Scope): PackageSettings {
  return stated({
    withoutProxy: scope.get('skip_http_proxy_on_os_packages'),
    lockSeconds: scope.get('pkg_install_timeout'),
    epel: scope.get('epel_enabled'),
    oracleRepositories: scope.get('use_oracle_public_repo'),
    rhelRepositories: scope.get('rhel_enable_repos'),
    layered: scope.get('fedora_coreos_packages'),
    cleanAfterUpgrade: scope.get('system_upgrade_autoclean'),
  });
}

export function osOf(scope: Scope): OsSettings {
  const [selinux, stopsFapolicyd] = [scope.get('preinstall_selinux_state'), scope.get('disable_fapolicyd')];
  const trustedCas = scope.get('keelson_trusted_cas');
  // ansible-kubeadm leaves both alone.
  const likeKubespray = scope.source.dialect === 'kubespray';
  scope.get('is_fedora_coreos');
  return stated<OsSettings>({
    allowUnknown: scope.get('allow_unsupported_distribution_setup'),
    packages: packagesOf(scope),
    time: timeOf(scope),
    selinux,
    stoppedUnits: [
      ...(stopsFapolicyd ? [STOPPABLE_UNITS.fapolicyd] : []),
      ...(scope.get('coreos_locksmithd_disable') ? [STOPPABLE_UNITS.locksmithd] : []),
      ...(scope.get('ubuntu_stop_unattended_upgrades') ? [STOPPABLE_UNITS.unattendedUpgrades] : []),
    ],
    whenJoining: likeKubespray
      ? { selinux: 'permissive', stoppedUnits: stopsFapolicyd === undefined ? [STOPPABLE_UNITS.fapolicyd] : [] }
      : undefined,
    takesName: scope.get('override_system_hostname'),
    keepsKernel: scope.get('ubuntu_kernel_unattended_upgrades_disabled'),
    prefersIpv4: scope.get('disable_ipv6_dns'),
    trustedCas: trustedCas.length > 0 ? trustedCas : undefined,
    subscription: subscriptionOf(scope),
  });
}
