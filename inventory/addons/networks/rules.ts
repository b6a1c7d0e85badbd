/** Checks that several networks share. */
import semver from 'semver';
import { isNode } from '../../../cluster/scope.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { assertion } from '../../checks/members.ts';
import { isUsual, KUBESPRAY_NAMES } from '../../kubespray/names.ts';
import type { Scope } from '../../scope.ts';
import { VARIABLES, type Name } from '../../variables/table.ts';

const ADVICE: [RegExp, string][] = [
  [/_digest_checksum$/, "Write the digest in the image's tag, as TAG@sha256:…."],
  [/^cilium_?cli_/, 'Keelson installs Cilium with Helm, and puts no cilium command on hosts.'],
  [/_wait_/, 'Keelson waits for its pods as it does for any add-on.'],
  [/^cilium_init_/, "Cilium's init containers use cilium_image_repo."],
  [/^multus_cni_run_dir/, 'Only CRI-O needs it.'],
  [
    /^cilium_(certgen_args|operator_api_serve_addr|cert_dir)$/,
    "Kubespray's chart values lack it too. See cilium_extra_values.",
  ],
];

/** Kubespray once read or offered these, and its lists of names lack them. */
const FORGOTTEN = /^(cilium_init_image_tag|flannel_public_ip)$/;

/** Warns of Kubespray's variables for a network that is on, if they are set and Keelson has no use for them. */
export function warnOfUnread(scope: Scope, family: RegExp): void {
  for (const [name, places] of scope.source.definitions.uses) {
    if (!family.test(name) || VARIABLES.has(name)) continue;
    // Those that Kubespray has dropped are warned of whatever the network.
    if (!FORGOTTEN.test(name) && (KUBESPRAY_NAMES.get(name) ?? 'dropped') === 'dropped') continue;
    const remedy = ADVICE.find(([pattern]) => pattern.test(name))?.[1] ?? 'Remove it.';
    for (const { raw, origin } of places.keys()) {
      if (raw === null || isUsual(name, raw)) continue;
      scope.reader.findings.add({ severity: 'warning', message: `${name} has no effect.`, remedy, ...origin });
    }
  }
}

/** The manifests of older releases have another shape. */
export function versionFrom(
  scope: Scope,
  name: `${'flannel' | 'kube_router' | 'multus'}_version`,
  oldest: string,
): string | undefined {
  const version = scope.get(name);
  if (version !== undefined && semver.lt(semver.coerce(version) ?? '0.0.0', oldest)) {
    scope.lacks(name, `${name} is ${version}, which is too old for Keelson.`, `Use ${oldest} or later.`);
  }
  return version;
}

export function checkWireguardKernels(scope: Scope, spec: Spec, name: Name): void {
  for (const host of spec.hosts.filter(isNode)) {
    const kernel = scope.source.machines?.get(host.name)?.kernel;
    if (kernel === undefined || semver.gte(semver.coerce(kernel) ?? '5.6.0', '5.6.0')) continue;
    const message = `${name} is wireguard, which needs Linux 5.6, and ${host.name} runs ${kernel}.`;
    scope.report(assertion(spec), name, message, 'Upgrade its kernel.');
  }
}
