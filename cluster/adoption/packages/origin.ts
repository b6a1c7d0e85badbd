/** Hosts whose programs belong to apt or rpm packages. Those programs go on being the packages'. */
import { isObject, type JsonObject } from '../../json.ts';
import type { Machine } from '../../machine.ts';
import type { NodeScope } from '../../scope.ts';
import { sh } from '../../shell.ts';
import type { Program } from '../../spec.ts';
import { systemOf } from '../../systems/table.ts';
import type { Found } from '../found.ts';
import type { Origin } from '../origin.ts';
import { OWNER_OF, PACKAGED } from './scripts.ts';

/** The package that holds each program. */
export type PackageNames = Partial<Record<Program, string>>;

/** As pkgs.k8s.io has them. */
export const UPSTREAM_PACKAGES: PackageNames = {
  kubeadm: 'kubeadm',
  kubectl: 'kubectl',
  kubelet: 'kubelet',
  cniPlugins: 'kubernetes-cni',
};

/** Prints a path and its package on each line. */
const PROBE = sh`${OWNER_OF}
for path in {/usr/local,/usr}/{bin,sbin}/{kubeadm,kubectl,kubelet,containerd,runc} /opt/cni/bin/{ptp,loopback}; do
  if [[ -e $path ]] && path=$(readlink -f "$path") && name=$(owner_of "$path"); then echo "$path $name"; fi
done`;

function formatOf({ os }: Machine): string | undefined {
  const format = systemOf(os)?.packages?.format;
  return format === 'deb' || format === 'rpm' ? format : undefined;
}

function namesOn({ programs, probes }: Found): PackageNames {
  const owners = new Map((probes.packages ?? '').split('\n').map((line) => line.split(' ') as [string, string]));
  return Object.fromEntries(
    PACKAGED.flatMap((program) => {
      const name = owners.get(programs[program]?.path ?? '/');
      return name === undefined ? [] : [[program, name]];
    }),
  );
}

export function joinedLater({ host }: Pick<NodeScope, 'host'>): boolean {
  return Object.keys(host.settings.adopted?.origins ?? {}).length === 0;
}

function namesIn(remembered: JsonObject | undefined): PackageNames {
  return isObject(remembered?.names) ? remembered.names : {};
}

/** A host that joins gets Kubernetes as the control planes have it, if its system can take the same packages. */
export function packagesOn(scope: Pick<NodeScope, 'cluster' | 'host'>, machine?: Machine): PackageNames {
  if (!joinedLater(scope)) return namesIn(scope.host.settings.adopted?.origins.packages);
  const theirs = scope.cluster.adopted?.origins.packages;
  const fits = machine === undefined || formatOf(machine) === theirs?.format;
  return fits && namesIn(theirs).kubelet === UPSTREAM_PACKAGES.kubelet ? UPSTREAM_PACKAGES : {};
}

export const packages: Origin = {
  name: 'packages',
  probe: PROBE,
  recognise(found) {
    const [format, names] = [formatOf(found.seen.machine), namesOn(found)];
    return format !== undefined && Object.keys(names).length > 0 ? { format, names } : undefined;
  },
  check({ host }, found, findings) {
    const names = [...new Set(Object.values(namesOn(found)))].join(', ');
    findings.warn(`These stay packages, and are upgraded as packages: ${names}.`, undefined, host.name);
  },
};
