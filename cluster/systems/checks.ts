/** What preflight asks of a host's operating system. */
import type { Observation } from '../facts.ts';
import type { Findings } from '../planner/findings.ts';
import type { ClusterSpec, HostSpec } from '../spec.ts';
import { missingPackages, missingTools, situationOf } from './provision.ts';
import { selinuxWanted } from './setting-chores.ts';
import { systemOf } from './table.ts';
import { timeServiceOf } from './time-chores.ts';

/** Jobs need `systemd-run --collect`. */
const OLDEST_SYSTEMD = 236;

export function checkNewSystem(
  cluster: ClusterSpec,
  host: HostSpec,
  seen: Observation,
  kubernetes: string,
  findings: Findings,
): void {
  const { os, state, systemdVersion } = seen.machine;
  const system = systemOf(os);
  if (system === undefined) {
    const message = `Keelson does not know ${os.name}.`;
    if (cluster.rollout.ignoreAssertions || host.settings.system.os?.allowUnknown)
      findings.warn(message, undefined, host.name);
    else
      findings.refuse(
        message,
        'Use a system that it knows, or set `allow_unsupported_distribution_setup: true`.',
        host.name,
      );
  }
  if (systemdVersion > 0 && systemdVersion < OLDEST_SYSTEMD) {
    const message = `${os.name} has systemd ${systemdVersion}, and Keelson needs ${OLDEST_SYSTEMD}.`;
    findings.refuse(message, 'Use a later release of the system.', host.name);
  }
  const folder = /^\/usr(\/local)?(?=\/|$)/.exec(cluster.binDir)?.[0];
  if (folder && (system?.family === 'flatcar' || state?.readOnly.includes(folder))) {
    const message = `Programs go in ${cluster.binDir}, which ${os.name} keeps read-only.`;
    findings.refuse(message, 'Set `bin_dir: /opt/bin` for all hosts.', host.name);
  }
  const situation = situationOf(host, seen, true);
  const installable = situation && missingPackages(situation, kubernetes);
  const missing = missingTools(host, seen, kubernetes).filter((tool) => !installable?.has(tool));
  if (missing.length > 0) findings.block(`It lacks ${missing.join(', ')}.`, 'Install them.', host.name);
}

/** What the inventory asks for, and this system cannot give. */
export function checkSystemSettings(cluster: ClusterSpec, host: HostSpec, seen: Observation, findings: Findings): void {
  const { os, state } = seen.machine;
  const { time, selinux, trustedCas, stoppedUnits = [], prefersIpv4, packages } = host.settings.system.os ?? {};
  const system = systemOf(os);
  if (system === undefined) {
    const asked = Object.entries({
      ntp_enabled: time,
      preinstall_selinux_state: selinux,
      keelson_trusted_cas: trustedCas,
      disable_ipv6_dns: prefersIpv4,
      'the variables that turn services off': stoppedUnits[0],
    }).flatMap(([name, value]) => (value ? [name] : []));
    const message = `Keelson does not know ${os.name}, so it does not act on ${asked.join(', ')}.`;
    if (asked.length > 0) findings.warn(message, 'See to that yourself.', host.name);
  }
  if (cluster.rollout.systemUpgrade && system?.family === 'flatcar') {
    findings.warn(`${os.name} updates itself, so \`system_upgrade\` updates nothing there.`, undefined, host.name);
  }
  if (packages?.epel && os.id === 'amzn') findings.warn(`There is no EPEL for ${os.name}.`, undefined, host.name);
  const situation = situationOf(host, seen, false);
  if (situation === undefined) return;
  if (time && timeServiceOf(situation) === undefined) {
    findings.refuse(`${os.name} has no ${time.daemon}.`, 'Remove `ntp_package` for this host.', host.name);
  }
  const wanted = selinuxWanted(situation);
  if (wanted === 'enforcing' && state?.selinux?.now === 'disabled') {
    const message = 'SELinux is off, and a host whose files have no labels does not boot with it enforcing.';
    findings.block(message, 'Make it permissive, run `fixfiles -F onboot`, and reboot.', host.name);
  } else if (wanted === 'enforcing' && state?.selinux?.now === 'permissive' && seen.activeUnits.includes('kubelet')) {
    findings.warn('SELinux starts to enforce under its running pods.', 'Try one host first, with --limit.', host.name);
  } else if (wanted && (wanted === 'disabled') !== (state?.selinux?.now === 'disabled')) {
    findings.warn(`SELinux becomes ${wanted} only at the next reboot.`, undefined, host.name);
  }
}
