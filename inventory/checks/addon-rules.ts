import semver from 'semver';
import type { Problem } from '../../cluster/problem.ts';
import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';
import type { Name } from '../variables/table.ts';

export type Severity = Problem['severity'];

export function checkVersion(
  scope: Scope,
  severity: Severity,
  name: `${'calico' | 'cilium'}_version`,
  oldest: string,
): void {
  const version = scope.get(name);
  if (version === undefined || semver.gte(semver.coerce(version) ?? '0.0.0', oldest)) return;
  scope.report(severity, name, `${name} is ${version}, which is too old.`, `Use ${oldest} or later.`);
}

export function checkRenamed(scope: Scope, severity: Severity, names: Record<string, string>): void {
  for (const [old, current] of Object.entries(names)) {
    const [message, remedy] = [`Kubespray has removed ${old}.`, `Set ${current} in its place.`];
    for (const { origin } of scope.source.definitions.uses.get(old)?.keys() ?? []) {
      scope.reader.findings.add({ severity, message, remedy, ...origin });
    }
  }
}

/** Without it every node answers ARP requests for every address of a Service. */
export function checkStrictArp(scope: Scope, severity: Severity, { cluster: { kubeProxy } }: Spec, name: Name): void {
  if (kubeProxy?.mode !== 'ipvs' || at(kubeProxy, ['ipvs', 'strictARP']) === true) return;
  const message = `${name} is true, and kube-proxy runs IPVS without kube_proxy_strict_arp.`;
  scope.report(severity, name, message, 'Set kube_proxy_strict_arp: true.');
}
