/** All that an inventory needs, whatever its hosts already have. */
import type { Chart, Source } from '../addons/addon.ts';
import type { Artifact } from '../downloads.ts';
import { imagesOf } from '../images.ts';
import type { Problem } from '../problem.ts';
import type { Scope } from '../scope.ts';
import type { Arch, HostSpec, Release, Spec } from '../spec.ts';
import { releaseOn } from '../systems/own-programs.ts';
import { addressOf } from './format.ts';
import { fullName } from './image-name.ts';
import { filesOf, toolsOf } from './needs.ts';

/** A spec, and the releases that hosts get under it. An upgrade to another `kube_version` has a spec of its own. */
export interface Leg {
  spec: Spec;
  releases: Release[];
}

export function scopeOf({ cluster, hosts }: Spec): Scope {
  const having = (role: keyof HostSpec['roles']): HostSpec[] => hosts.filter(({ roles }) => roles[role]);
  return { cluster, controlPlanes: having('controlPlane'), etcdHosts: having('etcd'), clusterId: '' };
}

export class Listing {
  readonly files = new Map<string, Artifact>();
  /** Each is pulled with the mirrors and logins of a host that needs it. */
  readonly images = new Map<string, { host?: HostSpec; everyNode: boolean }>();
  readonly manifests = new Map<string, Source>();
  readonly charts = new Map<string, Chart>();
  readonly warnings: Problem[] = [];

  constructor(readonly architectures: Arch[]) {}

  addFiles(files: Artifact[]): void {
    for (const file of files) if (!this.files.get(file.fileName)?.digest) this.files.set(file.fileName, file);
  }

  addImages(names: string[], host: HostSpec | undefined, everyNode: boolean): void {
    for (const name of names.map(fullName)) {
      const known = this.images.get(name);
      this.images.set(name, { host: known?.host ?? host, everyNode: everyNode || known?.everyNode === true });
    }
  }

  addChart(chart: Chart): void {
    this.charts.set(`${addressOf(chart)} ${chart.version}`, chart);
  }

  warn(message: string, remedy?: string): void {
    if (!this.warnings.some((one) => one.message === message))
      this.warnings.push({ severity: 'warning', message, remedy });
  }

  addHosts({ spec, releases }: Leg): void {
    const scope = scopeOf(spec);
    // A cluster of control planes alone may get a worker later, which runs a balancer as they do not.
    const roles = { controlPlane: false, worker: true, etcd: false };
    const workers = spec.hosts.filter((host) => host.roles.controlPlane).map((host) => ({ ...host, roles }));
    for (const host of [...spec.hosts, ...workers]) {
      for (const release of releases) {
        const node = { ...scope, host, release: releaseOn(host, release) };
        this.addImages(imagesOf(node), host, false);
        for (const arch of this.architectures)
          this.addFiles([...filesOf(node, arch), ...(spec.addons ? toolsOf(node, spec.addons, arch) : [])]);
      }
    }
    this.addImages(spec.cluster.downloadOptions.extraImages ?? [], spec.hosts[0], true);
  }
}
