/** A peering that is asked for and not made, or a node that is left with none. */
import { isObject, same } from '../../cluster/json.ts';
import { someOf } from '../../cluster/some-of.ts';
import type { Spec } from '../../cluster/spec.ts';
import { reflectorsOf, routersOf, setOf, speakingMembers, usesReflectors, type Member } from '../addons/calico/bgp.ts';
import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';
import type { Severity } from './addon-rules.ts';
import { assertion } from './members.ts';

const ADVERTISING = [
  'calico_advertise_cluster_ips',
  'calico_advertise_service_external_ips',
  'calico_advertise_service_loadbalancer_ips',
] as const;

function warnOf(members: Member[], names: Name | Name[], message: (hosts: string) => string, remedy: string): void {
  const hosts = members.map(({ host }) => host.name);
  members[0]?.own.report('warning', names, message(someOf(hosts, 3)), remedy);
}

function checkReflectors(scope: Scope, severity: Severity, first: Member, members: Member[]): void {
  const reflectors = members.filter(({ reflects }) => reflects);
  const needingId = reflectors.length === 0 && usesReflectors(scope) ? [first] : reflectors;
  const lacking = needingId.find(({ own }) => familyOf(own.peek('cluster_id') ?? '') !== 'ipv4');
  lacking?.own.report(
    severity,
    ['cluster_id', 'peer_with_calico_rr'],
    "Calico's route reflectors need an IPv4 address as cluster_id.",
    `Set one for ${lacking.host.name}, such as 1.0.0.1.`,
  );
  if (!usesReflectors(scope)) {
    const message = (hosts: string): string =>
      `As route reflectors, ${hosts} leave the full mesh, and nothing peers with them.`;
    return warnOf(reflectors, 'peer_with_calico_rr', message, 'Remove peer_with_calico_rr, or empty calico_rr.');
  }
  if (reflectors.length === 0) {
    const message = 'peer_with_calico_rr ends the full mesh, and calico_rr has no hosts.';
    return scope.report('warning', 'peer_with_calico_rr', message, 'Put some nodes into that group.');
  }
  if (scope.get('calico_datastore') === 'etcd' && !scope.get('enable_network_policy')) {
    const message = "Under etcd, route reflectors get their labels from Calico's controllers, which are off.";
    scope.lacks('enable_network_policy', message, 'Set enable_network_policy: true.');
  }
  if (!setOf(first)) return;
  // Each set's peering has one name, so its last reflector decides.
  const served = [
    ...new Map(reflectors.flatMap((one) => setOf(one) ?? []).map((set) => [set.reflectors, set.nodes])).values(),
  ];
  warnOf(
    members.filter(({ own, reflects }) => !reflects && !served.includes(own.get('calico_group_id') ?? '')),
    'calico_group_id',
    (hosts) => `No route reflector serves ${hosts}.`,
    'Give each the calico_group_id of a reflector that has a calico_rr_id.',
  );
}

function checkRouters(scope: Scope, first: Member, members: Member[]): void {
  const peering = ({ own }: Member): boolean => own.get('peer_with_router');
  const global = routersOf(first, 'global');
  warnOf(
    members.filter((one) => routersOf(one, 'global').some((router) => !global.some((known) => same(known, router)))),
    'peers',
    (hosts) => `The global peers of ${hosts} have no effect, in Kubespray either: they come from ${first.host.name}.`,
    'Set them for all hosts.',
  );
  warnOf(
    members.filter((one) => one.own.has('local_as') && peering(one) && reflectorsOf(scope).length > 0),
    'local_as',
    (hosts) => `The local_as of ${hosts} has no effect beside route reflectors, in Kubespray either.`,
    'Remove it.',
  );
  if (!peering(first) || global.length > 0 || usesReflectors(scope)) return;
  if (scope.get('calico_network_backend') !== 'bird') return;
  warnOf(
    members.filter((one) => routersOf(one, 'node').length === 0),
    'peer_with_router',
    (hosts) => `peer_with_router ends the full mesh, and the inventory has no router for ${hosts}.`,
    'List some in peers.',
  );
}

/** `peers` is a common word, so it may be the user's own unless it lists routers. */
function checkUnusedRouting({ source: { definitions }, reader }: Scope, members: Member[]): void {
  const peering = members.filter(({ own }) => own.get('peer_with_router'));
  if (peering.length === members.length) return;
  for (const name of ['peers', 'local_as']) {
    const used = new Set(peering.map(({ host }) => definitions.of(host.name).get(name)));
    for (const definition of definitions.uses.get(name)?.keys() ?? []) {
      const { raw, origin } = definition;
      const asks = name === 'peers' ? [raw].flat().some((one) => isObject(one) && 'router_id' in one) : Boolean(raw);
      if (!asks || used.has(definition)) continue;
      const message = `${name} has no effect without peer_with_router, in Kubespray either.`;
      reader.findings.add({ severity: 'warning', message, remedy: 'Set that to true, or remove this.', ...origin });
    }
  }
}

function checkBackend(scope: Scope, members: Member[]): void {
  const backend = scope.get('calico_network_backend');
  if (backend === 'bird') return;
  const warn = (own: Scope, names: Name[], what: string): void =>
    own.report(
      'warning',
      names,
      `${what} BGP, which the backend ${backend} does not run.`,
      'Set calico_network_backend: bird.',
    );
  const peering = members.find(({ own }) => own.get('peer_with_router'));
  if (peering) warn(peering.own, ['peer_with_router'], 'peer_with_router needs');
  if (usesReflectors(scope)) warn(scope, ['peer_with_calico_rr', 'calico_network_backend'], 'Route reflectors need');
  for (const name of ADVERTISING) {
    const value = scope.get(name);
    if (value === true || (Array.isArray(value) && value.length > 0)) warn(scope, [name], `${name} needs`);
  }
}

export function checkBgp(scope: Scope, spec: Spec): void {
  const members = speakingMembers(scope, spec);
  const [first] = members;
  if (!first) return;
  checkReflectors(scope, assertion(spec), first, members);
  checkRouters(scope, first, members);
  checkUnusedRouting(scope, members);
  checkBackend(scope, members);
}
