/** Kubespray's variables for a runtime that Keelson has, which it takes no value from. */
import type { JsonObject } from '../../cluster/json.ts';
import { likeness } from '../kubespray/likeness.ts';
import { KUBESPRAY_DEFAULTS, KUBESPRAY_NAMES } from '../kubespray/names.ts';
import { HostScope, type Scope } from '../scope.ts';
import { VARIABLES } from '../variables/table.ts';

const FEATURES: [names: RegExp, isOn: (scope: Scope) => boolean][] = [
  [/^(crio_|(crun|runc|youki)_runtime$|kata_runtimes$)/, (scope) => scope.get('container_manager') === 'crio'],
  [/^(docker_|podman_|containerd_package$)/, (scope) => scope.get('container_manager') === 'docker'],
  [
    /^(kube_)?dns_servers$/,
    (scope) => scope.get('container_manager') === 'docker' && scope.get('resolvconf_mode') === 'docker_dns',
  ],
  [/^kata_/, (scope) => scope.get('kata_containers_enabled')],
  [/^youki_/, (scope) => scope.get('youki_enabled')],
];

const USUAL: JsonObject = { ...KUBESPRAY_DEFAULTS, crio_cgroup_manager: 'systemd', docker_rpm_keepcache: 1 };

/** The first match counts. A warning is for what leaves the cluster the same. */
const VERDICTS: [names: RegExp, severity: 'warning' | 'error', remedy: string][] = [
  [/_cgroup_(manager|driver)$/, 'error', 'Remove it: Keelson uses the systemd driver.'],
  [/_runtimes?$/, 'error', 'Define the runtime in crio_runtimes.'],
  [/^crio_runtime_switch$/, 'warning', 'To change the default runtime, remove the host and add it again.'],
  [
    /dns_servers$/,
    'error',
    "Remove it: Docker's containers ask cluster DNS, then upstream_dns_servers and nameservers.",
  ],
  [/_remove_packages_/, 'warning', 'Remove packages that conflict with Docker yourself.'],
  [/_repokey$/, 'warning', 'Keelson trusts the key that the URL of the key gives.'],
  [
    /^(crio_(libexec_dir|conmon)|youki_bin_dir|kata_containers_containerd_bin_dir)$/,
    'warning',
    'The programs go in bin_dir.',
  ],
  [
    /_(files|command|keepcache|keyring|required_version)$|^crio_(download_|sub[ug]id_|remap_user)/,
    'warning',
    'Remove it.',
  ],
];

export function checkUnreadRuntimeVariables({ reader, source }: Scope): void {
  for (const [name, places] of source.definitions.uses) {
    if (KUBESPRAY_NAMES.get(name) !== 'other runtimes' || VARIABLES.has(name)) continue;
    const isOn = FEATURES.find(([names]) => names.test(name))?.[1];
    const [, severity = 'error', remedy = "Remove it, to accept Kubespray's default."] =
      VERDICTS.find(([names]) => names.test(name)) ?? [];
    const usual = USUAL[name] ?? null;
    for (const { host, definition } of places.values()) {
      if (!isOn?.(new HostScope(reader, host))) continue;
      if (likeness(reader.evaluate(host, name)?.value ?? definition.raw) === likeness(usual)) continue;
      const message = `${name} is set, which Keelson ${severity === 'error' ? 'cannot honour' : 'does not act on'}.`;
      reader.findings.add({ severity, message, remedy, ...definition.origin });
    }
  }
}
