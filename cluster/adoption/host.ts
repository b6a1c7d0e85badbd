/** All that adoption records on one host, and the facts that the host will have afterwards. */
import { posix } from 'node:path';
import * as parts from '../components.ts';
import { directEndpoint, inClusterEndpoint, kubeletEndpoint, localEndpoint, runsBalancer } from '../endpoints.ts';
import { RECORD_FORMAT, type AppliedFile, type ReachedHost } from '../facts.ts';
import { fixedSettings } from '../fixed.ts';
import { hostsEntry } from '../host-drift.ts';
import { staticPodsOf } from '../images.ts';
import type { JsonObject } from '../json.ts';
import type { StaticPod } from '../layout.ts';
import { clusterNameservers } from '../nameservers.ts';
import { minorOf } from '../releases.ts';
import { isNode, type NodeScope } from '../scope.ts';
import { at, leaves, without, type Applied } from '../settings.ts';
import type { HostFile, Program } from '../spec.ts';
import { RUNTIME_CONFIG } from './components.ts';
import { certificateBaseline, kubeletBaseline, podBaseline } from './documents.ts';
import { missesBalancer } from './endpoints.ts';
import type { Found } from './found.ts';
import { runtimeTable } from './layout.ts';
import { isToml, readToml, tomlFile } from './left-files.ts';
import { flagsIn, sameMeaning } from './meaning.ts';
import type { AdoptionRecord, HostLayout, Inheritance } from './record.ts';
import { untruePaths } from './runtime.ts';
import { originsOf } from './table.ts';

/** What is read from a host once the spec says what to look for. */
export interface Comparisons {
  /** The files that are where Keelson's components would have theirs. */
  files: Record<string, AppliedFile['live']>;
  /** What the host's own kubeadm makes of the spec, in keyed form. */
  pods: Partial<Record<StaticPod, JsonObject>>;
}

export interface HostAdoption {
  record: AdoptionRecord;
  /** The versions found. */
  programs: Partial<Record<Program, string>>;
  /** To be downloaded. Nothing runs them but Keelson. */
  missing: Program[];
  /** From a name in the folder of programs to where the program is. */
  links: Record<string, string>;
  /** By component, then by path. */
  copies: Record<string, Record<string, string>>;
  settings: Record<string, Applied>;
  /** Present when `admin.conf` leads to another server than the host's own. */
  adminEndpoint?: string;
  /** Present when `/etc/hosts` already says what Keelson's line does. */
  hostsEntry?: string;
}

const RESOLVER_FILES = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];
export const FILES_TO_READ = [RUNTIME_CONFIG, '/etc/hosts', ...RESOLVER_FILES];

export function componentsOf(scope: NodeScope, { seen }: Found): parts.Component[] {
  const { system, resolver, tools, runtime, kubelet, etcdService, balancerConfig, balancerPod } = parts;
  return [system, resolver, tools, runtime, kubelet, etcdService, balancerConfig, balancerPod]
    .map((component) => component(scope))
    .concat(
      staticPodsOf(scope).flatMap((pod) => (pod === 'etcd' ? [] : parts.podFiles(scope, pod))),
      parts.kubeVip(scope, seen),
    );
}

/** The components that do not do what the inventory states, whatever their files look like. */
function untrueComponents(scope: NodeScope, found: Found): string[] {
  const { cluster, host } = scope;
  const { system, kubelet, proxy } = host.settings;
  const { seen, commands, units, files } = found;
  const flags = flagsIn(commands.kubelet ?? []);
  const words = (text = ''): string => text.trim().split(/\s+/).join(' ');
  const [nameserver = ''] = clusterNameservers(cluster);
  const unbalanced = runsBalancer(cluster, host) && !seen.listeningPorts.includes(cluster.api.localBalancer?.port ?? 0);
  const untrue = {
    system: Object.entries(system.sysctls).some(([key, value]) => {
      const live = seen.sysctls[key];
      return live?.writable && words(live.value) !== words(value);
    }),
    resolver: !RESOLVER_FILES.some((path) => files[path]?.split(/\s+/).includes(nameserver)),
    kubelet:
      Object.entries(flagsIn(kubelet.args)).some(([flag, value]) => !sameMeaning([flag], value, flags[flag])) ||
      (kubelet.allowedAddresses !== undefined && !units.kubelet?.includes('IPAddressAllow')),
    containerd: Object.keys(proxy).length > 0 && !/proxy/i.test(units.containerd ?? ''),
    balancer: unbalanced,
    'balancer-config': unbalanced,
  };
  return [
    ...Object.entries(untrue).flatMap(([name, differs]) => (differs ? name : [])),
    ...originsOf(scope).flatMap((origin) => origin.untrue?.(scope, found) ?? []),
  ];
}

/** Other things name these components' files by their paths, so each has to be where Keelson would put it. */
const NAMED_BY_PATH = /^(tools|kube-.*)$/;

/** What Keelson is taken to have written. What is left out of it, the next plan adds. */
function copyOf(scope: NodeScope, found: Found, file: HostFile, live: string | undefined, untrue: boolean): string {
  const { path, content } = file;
  if (!isToml(path)) return untrue ? (live ?? '') : content;
  const [wanted, theirs] = [readToml(path, content), readToml(path, live ?? '')];
  const lacking =
    path === RUNTIME_CONFIG
      ? untruePaths(scope, runtimeTable(found))
      : leaves(wanted).filter((keys) => live === undefined || (keys[0] === 'host' && !at(theirs, ...keys.slice(0, 2))));
  return lacking.length === 0 ? content : tomlFile(file, without(readToml(path, content, true), lacking)).content;
}

/** Nothing that runs depends on these, so any patch release of the cluster's minor serves until the next upgrade. */
function isTool({ cluster }: NodeScope, name: Program): boolean {
  return name === 'kubeadm' || name === 'kubectl' || (name === 'etcd' && cluster.etcd.deployment === 'stacked');
}

function programsOn(scope: NodeScope, { programs }: Found): Pick<HostAdoption, 'programs' | 'missing' | 'links'> {
  const { cluster, host, release } = scope;
  const needed = parts.programsOf(scope);
  const [expected, said] = [
    (name: Program): string => parts.versionOf(name, release),
    (name: Program): string | undefined => programs[name]?.version,
  ];
  const serves = (name: Program): boolean => minorOf(said(name) ?? '0.0.0') === minorOf(expected(name));
  const lacks = (name: Program): boolean =>
    name === 'etcd' ? !programs.etcdutl || !programs.etcd || (isTool(scope, name) && !serves(name)) : !programs[name];
  const missing = needed.filter((name) => lacks(name) && ['etcd', 'kubectl', 'kubeadm'].includes(name));
  // A network may bring all the plugins that it needs, and a runtime its own runc.
  const present = needed.filter((name) => !lacks(name) || name === 'cniPlugins' || name === 'runc');
  const linked = [...present, ...(present.includes('etcd') ? ['etcdutl'] : []), ...(isNode(host) ? ['ctr'] : [])];
  const links = linked.flatMap((name) => {
    const path = name === 'cniPlugins' ? undefined : programs[name as Program]?.path;
    return path === undefined || posix.dirname(path) === cluster.binDir
      ? []
      : [[name === 'etcd' ? 'etcdctl' : name, path]];
  });
  // A program that does not say its version is taken to be the one that the inventory names.
  const versionOf = (name: Program): string =>
    (isTool(scope, name) && serves(name) ? undefined : said(name)) ?? expected(name);
  return {
    programs: Object.fromEntries(present.map((name) => [name, versionOf(name)])),
    missing,
    links: Object.fromEntries(links) as Record<string, string>,
  };
}

function settingsOf(scope: NodeScope, { seen }: Found, { pods }: Comparisons): Record<string, Applied> {
  return {
    ...(isNode(scope.host) && { kubelet: kubeletBaseline(scope, seen) }),
    ...(scope.host.roles.controlPlane && { certificate: certificateBaseline(scope, seen) }),
    ...Object.fromEntries(staticPodsOf(scope).map((pod) => [pod, podBaseline(scope, seen, pod, pods[pod] ?? {})])),
  };
}

function namesBalancer({ cluster }: NodeScope, hosts = ''): boolean {
  const { address, name = '' } = cluster.api.externalHostsEntry ?? {};
  return hosts.split('\n').some((line) => {
    const [first, ...names] = line.trim().split(/\s+/);
    return first === address && names.includes(name);
  });
}

export function hostAdoption(scope: NodeScope, found: Found, comparisons: Comparisons): HostAdoption {
  const { cluster, host } = scope;
  const components = componentsOf(scope, found);
  const untrue = untrueComponents(scope, found);
  const copies = components.map(({ name, files }) => {
    const contents = files.map((file) => {
      const live = comparisons.files[file.path]?.content;
      const differs = untrue.includes(name) || (live === undefined && NAMED_BY_PATH.test(name));
      return [file.path, copyOf(scope, found, file, live, differs)];
    });
    return [name, Object.fromEntries(contents)];
  });
  const [asked, endpoint] = [inClusterEndpoint(scope), found.seen.kubeletEndpoint];
  const accepted = endpoint && (host.roles.controlPlane || !missesBalancer(scope, kubeletEndpoint(scope), endpoint));
  const own = [localEndpoint(cluster, host), directEndpoint(cluster, host), `localhost:${cluster.api.port}`];
  return {
    record: {
      format: RECORD_FORMAT,
      cluster: cluster.adopted as Inheritance,
      layout: host.settings.adopted as HostLayout,
      left: components.map(({ name }) => name),
      endpoint: accepted ? { asked, found: endpoint } : undefined,
    },
    ...programsOn(scope, found),
    copies: Object.fromEntries(copies) as HostAdoption['copies'],
    settings: settingsOf(scope, found, comparisons),
    adminEndpoint: host.roles.controlPlane && !own.includes(found.adminEndpoint ?? '') ? own[0] : undefined,
    hostsEntry: namesBalancer(scope, found.files['/etc/hosts']) ? hostsEntry(scope) : undefined,
  };
}

/** What `observe` will find once the host is adopted. */
export function factsAfter(
  scope: NodeScope,
  { seen, commands }: Found,
  { files }: Comparisons,
  made: HostAdoption,
): ReachedHost {
  const { cluster, host, clusterId, release } = scope;
  const downloaded = made.missing.map((name): [string, string] => [name, parts.versionOf(name, release)]);
  const versions = [...Object.entries(made.programs), ...downloaded];
  return {
    ...seen,
    state: 'member',
    record: { format: RECORD_FORMAT, clusterId, state: 'member', fixed: fixedSettings(cluster, host) },
    adoption: made.record,
    kubeletCommand: commands.kubelet,
    programs: Object.fromEntries(versions.map(([name, version]) => [name, { version, replaced: false }])),
    files: Object.fromEntries(
      Object.entries(made.copies).map(([name, copies]) => [
        name,
        Object.fromEntries(Object.entries(copies).map(([path, applied]) => [path, { applied, live: files[path] }])),
      ]),
    ),
    settings: made.settings,
    hostsEntry: made.hostsEntry ?? seen.hostsEntry,
  };
}
