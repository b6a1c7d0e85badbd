/** What a host that joins an adopted cluster takes from its siblings, so that nothing they keep is lost on it. */
import type { Observation } from '../facts.ts';
import { compareKubeletConfig, hostDrift } from '../host-drift.ts';
import { merge, type JsonObject } from '../json.ts';
import { isNode, type NodeScope } from '../scope.ts';
import { at, leaves, only, shared, without } from '../settings.ts';
import type { HostSpec } from '../spec.ts';
import { unexplainedFlags } from './kept.ts';
import type { Legacy } from './record.ts';
import { statedPaths, wantedTable } from './runtime.ts';

/** Enough to tell what one host has alone from what its kind has in common. */
const MOST_SIBLINGS = 3;

/** They name one host, or a file that only it has. */
const PERSONAL =
  /^(providerID|resolvConf|podCIDR|tlsCertFile|tlsPrivateKeyFile|--provider-id|--tls-(cert|private-key)-file)$/;

export interface Sibling {
  host: HostSpec;
  seen: Observation;
}

/** For each joining node, the members that it takes after: those of its own kind, if there are any. */
export function siblingsOf(joins: HostSpec[], members: HostSpec[]): Record<string, string[]> {
  const nodes = members.filter(isNode);
  const pick = ({ roles }: HostSpec): string[] => {
    const alike = nodes.filter((other) => other.roles.controlPlane === roles.controlPlane);
    const pool = alike.length > 0 ? alike : nodes;
    const stride = Math.ceil(pool.length / MOST_SIBLINGS);
    return pool.filter((_, index) => index % stride === 0).map(({ name }) => name);
  };
  return Object.fromEntries(joins.filter(isNode).map((host) => [host.name, pick(host)]));
}

/** With the sibling's name and addresses changed for the newcomer's, and without what only the sibling can have. */
function translated(tree: JsonObject, from: HostSpec, to: HostSpec): JsonObject {
  const addresses = new Map([
    [from.accessAddress, to.accessAddress],
    ...from.addresses.map((address, index) => [address, to.addresses[index] ?? address] as const),
  ]);
  const text = JSON.stringify(tree)
    .replace(/\d+(\.\d+){3}|[\da-f]*:[\da-f]*:[\da-f:]+/g, (address) => addresses.get(address) ?? address)
    // A name such as `master` is a word in other things too.
    .replace(/(?<="|\/\/)[\w.-]+(?="|:\d)/g, (name) => (name === from.nodeName ? to.nodeName : name));
  const own = JSON.parse(text) as JsonObject;
  return without(
    own,
    leaves(own).filter(([field = '']) => PERSONAL.test(field)),
  );
}

export function legacyOf(scope: NodeScope, siblings: Sibling[]): Legacy {
  const each = siblings.map(({ host, seen }) => {
    const theirs = { ...scope, host };
    const { pods, certificate } = scope.host.roles.controlPlane ? hostDrift(theirs, seen) : { pods: [] };
    const { kept, applied } = compareKubeletConfig(theirs, seen);
    const legacy: Legacy = {
      kubelet: { kept, waived: applied?.waived ?? {} },
      ...(certificate && { certificate: { kept: certificate.kept } }),
      ...Object.fromEntries(pods.map((one) => [one.pod, { kept: one.kept }])),
    };
    return { host, legacy };
  });
  const common = (name: string, part: 'kept' | 'waived'): JsonObject =>
    shared(each.map(({ host, legacy }) => translated(legacy[name]?.[part] ?? {}, host, scope.host)));
  // What the inventory says of this host comes before what its siblings have.
  const stated = leaves(scope.host.settings.kubelet.config);
  return Object.fromEntries(
    Object.keys(each[0]?.legacy ?? {}).map((name) => {
      const mine = name === 'kubelet' ? stated : [];
      return [name, { kept: without(common(name, 'kept'), mine), waived: without(common(name, 'waived'), mine) }];
    }),
  );
}

/** The inventory's own flags come later on the command line, and so win. */
export function inheritedFlags(host: HostSpec, siblings: Sibling[]): string[] {
  const each = siblings.map((one) => translated(unexplainedFlags(one.host, one.seen.kubeletCommand), one.host, host));
  return Object.entries(shared(each)).map(([flag, value]) => `${flag}=${String(value)}`);
}

/** `exact` is the first sibling's table with its integers told from its floats. */
export function inheritedRuntime(scope: NodeScope, tables: JsonObject[], exact: JsonObject): JsonObject {
  const own = wantedTable(scope, true);
  // Keelson decides where this host's programs and data are.
  const isOwn = (path: string[]): boolean =>
    at(own, ...path) !== undefined && /^(version|root|state|BinaryName|snapshotter)$/.test(path.at(-1) ?? '');
  const common = leaves(shared(tables)).filter((path) => !isOwn(path));
  return merge(own, only(exact, common), only(own, statedPaths(scope)));
}
