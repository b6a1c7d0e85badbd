import semver from 'semver';
import { Refused } from './problem.ts';
import { isRuntimeVersion } from './runtimes/versions.ts';
import type { EtcdSettings, Release } from './spec.ts';

interface Minor extends Release {
  /** The tags that this minor's kubeadm asks for, which are the ones that mirrors hold. */
  pause: string;
  coredns: string;
  /** The oldest etcd that this minor's kubeadm can run as a static pod. */
  oldestEtcd: string;
}

// kubeadm probes /livez and /readyz from 1.31, and gives etcd only the flags of 3.6 from 1.36.
// prettier-ignore
const TABLE = [
  // newest   containerd runc     CNI      etcd      pause     CoreDNS    oldest etcd
  ['1.28.15', '1.7.34', '1.3.6', '1.9.1', '3.5.33', '3.9',    'v1.10.1', '3.4.13'],
  ['1.29.15', '1.7.34', '1.3.6', '1.9.1', '3.5.33', '3.9',    'v1.11.1', '3.4.13'],
  ['1.30.14', '1.7.34', '1.3.6', '1.9.1', '3.5.33', '3.9',    'v1.11.3', '3.4.13'],
  ['1.31.14', '2.1.9',  '1.3.6', '1.9.1', '3.5.33', '3.10',   'v1.11.3', '3.5.11'],
  ['1.32.11', '2.1.9',  '1.3.6', '1.9.1', '3.5.33', '3.10',   'v1.11.3', '3.5.11'],
  ['1.33.11', '2.1.9',  '1.3.6', '1.9.1', '3.5.33', '3.10',   'v1.12.0', '3.5.11'],
  ['1.34.11', '2.3.4',  '1.4.3', '1.9.1', '3.5.33', '3.10.1', 'v1.12.1', '3.5.11'],
  ['1.35.8',  '2.3.4',  '1.4.3', '1.9.1', '3.6.14', '3.10.1', 'v1.13.1', '3.5.11'],
  ['1.36.4',  '2.3.4',  '1.4.3', '1.9.1', '3.6.14', '3.10.2', 'v1.14.2', '3.6.0'],
  ['1.37.2',  '2.3.4',  '1.4.3', '1.9.1', '3.7.0',  '3.10.2', 'v1.14.6', '3.6.0'],
] as const;

const MINORS = new Map<string, Minor>(
  TABLE.map(([kubernetes, containerd, runc, cniPlugins, etcd, pause, coredns, oldestEtcd]) => [
    minorOf(kubernetes),
    { kubernetes, containerd, runc, cniPlugins, etcd, pause, coredns, oldestEtcd },
  ]),
);

const OLDEST_INSTALLABLE = '1.31';

/** The newest release whose digests Keelson ships. */
export const DEFAULT_KUBERNETES: string = '1.36.4';

/** `1.33` for `1.33.4`, `v1.33.4` or `1.33`. */
export function minorOf(version: string): string {
  return version.replace(/^v/, '').split('.').slice(0, 2).join('.');
}

/** Suffixes such as an image's `-0` or a distribution's `+ds1` do not count. */
export function older(version: string, than: string): boolean {
  return semver.lt(semver.coerce(version) ?? '0.0.0', semver.coerce(than) ?? '0.0.0');
}

function unsupported(kubernetes: string): string {
  const [oldest, newest] = [[...MINORS.keys()][0], [...MINORS.keys()].at(-1)];
  return `Keelson does not know Kubernetes ${kubernetes}. It installs ${OLDEST_INSTALLABLE} to ${newest}, and adopts clusters from ${oldest} on.`;
}

function rowFor(kubernetes: string): Minor {
  const row = MINORS.get(minorOf(kubernetes));
  if (!row) throw new Refused(unsupported(kubernetes));
  return row;
}

export function supportOf(version: string): 'installable' | 'adoptable' | 'unsupported' {
  if (!MINORS.has(minorOf(version))) return 'unsupported';
  return older(version, OLDEST_INSTALLABLE) ? 'adoptable' : 'installable';
}

/** What goes with a release of Kubernetes when the inventory does not say. Refuses an unsupported one. */
export function releaseFor(kubernetes: string): Release {
  const { containerd, runc, cniPlugins, etcd } = rowFor(kubernetes);
  return { kubernetes: kubernetes.replace(/^v/, ''), containerd, runc, cniPlugins, etcd };
}

/** The newest patch release that Keelson knows of. */
export function latestPatch(minor: string): string | undefined {
  return MINORS.get(minorOf(minor))?.kubernetes;
}

export function pauseTag(kubernetes: string): string {
  return rowFor(kubernetes).pause;
}

export function corednsTag(kubernetes: string): string {
  return rowFor(kubernetes).coredns;
}

/** What kubeadm's preflight check demands of an etcd that it does not run. Patch releases have raised it. */
function oldestExternalEtcd(kubernetes: string): string {
  if (semver.satisfies(kubernetes, '~1.31.14 || ~1.32.10 || ~1.33.6 || >=1.34.2')) return '3.5.24';
  return rowFor(kubernetes).oldestEtcd;
}

/** Why these versions cannot work together. A combination that is merely untested upstream passes. */
export function releaseProblems(release: Release, etcdDeployment: EtcdSettings['deployment'] = 'stacked'): string[] {
  const { kubernetes, containerd, cniPlugins, etcd } = release;
  const malformed = Object.entries(release).filter(
    ([key, version]) => !isRuntimeVersion(key) && !semver.valid(version as string),
  );
  if (malformed.length > 0) {
    return malformed.map(([program, version]) => `The ${program} version "${version}" is not of the form 1.2.3.`);
  }
  if (supportOf(kubernetes) === 'unsupported') return [unsupported(kubernetes)];
  const oldestEtcd = etcdDeployment === 'stacked' ? rowFor(kubernetes).oldestEtcd : oldestExternalEtcd(kubernetes);

  const problems: string[] = [];
  if (older(containerd, '1.6')) {
    problems.push(`containerd ${containerd} lacks the CRI version of Kubernetes ${kubernetes}. Use 1.6.0 or later.`);
  }
  if (older(cniPlugins, '1.0')) {
    problems.push(`CNI plugins ${cniPlugins} cannot read configuration of version 1.0.0. Use 1.0.0 or later.`);
  }
  if (older(etcd, oldestEtcd)) {
    problems.push(`etcd ${etcd} is too old for kubeadm ${kubernetes}. Use ${oldestEtcd} or later.`);
  }
  if (etcdDeployment === 'stacked' && !older(etcd, '3.7') && older(kubernetes, '1.34')) {
    problems.push(`kubeadm ${kubernetes} gives etcd flags that ${etcd} no longer has. Use etcd 3.6 or earlier.`);
  }
  return problems;
}

/** For each minor of etcd, the next one, and what its upgrade guide wants every member to run before that. */
const ETCD_STEPS = new Map([
  ['3.4', { leaveFrom: '3.4.0', next: '3.5' }],
  ['3.5', { leaveFrom: '3.5.32', next: '3.6' }],
  ['3.6', { leaveFrom: '3.6.11', next: '3.7' }],
]);

/** The releases that every member goes through after `from`, ending in `to`. */
export function etcdPath(from: string, to: string): { versions: string[] } | { problem: string } {
  if (from === to) return { versions: [] };
  if (older(minorOf(to), minorOf(from))) {
    return { problem: `etcd cannot go back from ${from} to ${to}. Set etcd_version to ${from} or later.` };
  }
  const versions: string[] = [];
  for (let minor = minorOf(from); minor !== minorOf(to);) {
    const step = ETCD_STEPS.get(minor);
    if (!step) return { problem: `Keelson knows no way from etcd ${from} to ${to}. It upgrades from 3.4 up to 3.7.` };
    if (older(from, step.leaveFrom)) versions.push(step.leaveFrom);
    minor = step.next;
  }
  return { versions: [...versions, to] };
}
