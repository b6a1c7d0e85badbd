/** What MetalLB's webhook would refuse in mid-run, or take and never announce. Values may be from a vault, so messages quote only keys. */
import {
  objectNameFor,
  WELL_KNOWN_COMMUNITIES,
  type Announcements,
} from '../../../cluster/addons/traffic/metallb-resources.ts';
import { holdsNetwork, overlapping, spanAt, spansOf } from '../../../cluster/addons/traffic/spans.ts';
import type { Problem } from '../../../cluster/problem.ts';
import type { Spec } from '../../../cluster/spec.ts';
import type { Scope } from '../../scope.ts';
import { isCommunity } from '../../variables/traffic-metallb.ts';
import { withoutEffect } from './choices.ts';
import { announcementsOf, FLAT_FORM, hasFlatForm, isAggregated } from './metallb-forms.ts';

type Report = (severity: Problem['severity'], message: string, remedy: string) => void;

function checkPools({ pools }: Announcements, { cluster: { network }, hosts }: Spec, report: Report): void {
  for (const [index, { name, addresses }] of pools.entries()) {
    const spans = spansOf(addresses);
    const earlier = pools.slice(0, index);
    if (earlier.some((other) => other.name === name))
      report('error', `MetalLB has two pools named ${name}.`, 'Rename one.');
    const twin = earlier.find((other) => overlapping(spans, spansOf(other.addresses)));
    if (twin) report('error', `MetalLB's pools ${twin.name} and ${name} overlap.`, 'Give each its own addresses.');
    if (spans.some((span, at) => overlapping([span], spans.slice(0, at)))) {
      report('error', `The ranges of MetalLB's pool ${name} overlap.`, 'List each address once.');
    }
    if (overlapping(spans, spansOf([...network.podSubnets, ...network.serviceSubnets]))) {
      report('warning', `MetalLB's pool ${name} overlaps the range of pods or Services.`, 'Give it other addresses.');
    }
    const host = hosts.find((one) =>
      overlapping(
        spans,
        [one.accessAddress, ...one.addresses].flatMap((address) => spanAt(address) ?? []),
      ),
    );
    if (host) {
      report(
        'warning',
        `MetalLB's pool ${name} has the address of ${host.name}, and may give it to a Service.`,
        'Leave it out.',
      );
    }
  }
}

function checkRoutes({ pools, layer2, peers, advertisements }: Announcements, speaks: boolean, report: Report): void {
  for (const { name, addresses } of pools) {
    const spans = spansOf(addresses);
    const routes = advertisements.filter(
      ({ ipAddressPools }) => ipAddressPools.length === 0 || ipAddressPools.includes(name),
    );
    if (speaks && !layer2.includes(name) && (routes.length === 0 || peers.length === 0)) {
      report('warning', `Nothing announces MetalLB's pool ${name}.`, 'Put it in layer 2, or give it a BGP peer.');
    }
    if (routes.length > 0 && spans.some(({ bits }) => bits === 128)) {
      report(
        'error',
        `MetalLB's pool ${name} has IPv6 addresses, which its own BGP cannot announce.`,
        'Move them to a pool in layer 2.',
      );
      continue;
    }
    for (const { name: route, aggregationLength = 32 } of routes) {
      if (spans.every((span) => holdsNetwork(span, aggregationLength))) continue;
      report(
        'error',
        `MetalLB's pool ${name} is smaller than the /${aggregationLength} of ${route}.`,
        'Raise aggregation_length.',
      );
    }
    const single = routes.filter(({ aggregationLength = 32 }) => aggregationLength === 32);
    if (new Set(single.map(({ localPref }) => localPref ?? 0)).size > 1) {
      report(
        'error',
        `The peers of MetalLB's pool ${name} differ in local preference.`,
        'Give all of them an aggregation_length and one localpref.',
      );
    }
  }
}

function checkConfig(scope: Scope, report: Report): void {
  const { address_pools = {}, layer2 = [], layer3 = {} } = scope.peek('metallb_config');
  const { communities = {}, metallb_peers = {} } = layer3;
  // People also make pools and communities by hand, so a name that is not here may be in the cluster.
  const checkNames = (path: string, names: string[], known: object, what: string): void => {
    for (const [index, name] of names.entries()) {
      if (Object.hasOwn(known, name) || isCommunity(name)) continue;
      report(
        'warning',
        `metallb_config.${path}[${index}] names a ${what} that metallb_config does not have.`,
        'Check its spelling.',
      );
    }
  };
  checkNames('layer2', layer2, address_pools, 'pool');
  const objects = ['well-known', ...Object.keys(communities).map(objectNameFor)];
  for (const name of objects.filter((name, index) => objects.indexOf(name) < index)) {
    report('error', `Two of MetalLB's communities would be named ${name}.`, 'Rename yours.');
  }
  for (const [name, peer] of Object.entries(metallb_peers)) {
    const path = `layer3.metallb_peers.${name}`;
    if (peer.address_pool === undefined) {
      report('error', `metallb_config.${path} has no address_pool.`, 'List the pools that it is for.');
    }
    checkNames(`${path}.address_pool`, peer.address_pool ?? [], address_pools, 'pool');
    checkNames(
      `${path}.communities`,
      peer.communities ?? [],
      { ...WELL_KNOWN_COMMUNITIES, ...communities },
      'community',
    );
    if (peer.source_address !== undefined) {
      const message = `metallb_config.${path}.source_address has no effect, in Kubespray either: every node connects from its own.`;
      report('warning', message, 'Remove it.');
    }
    if (peer.localpref !== undefined && !isAggregated(peer)) {
      report(
        'warning',
        `metallb_config.${path}.localpref has no effect without aggregation_length, in Kubespray either.`,
        'Remove it.',
      );
    }
  }
}

export function checkMetallb(scope: Scope, spec: Spec): void {
  const isFlat = hasFlatForm(scope);
  const report: Report = (severity, message, remedy) =>
    scope.report(severity, isFlat ? [...FLAT_FORM] : 'metallb_config', message, remedy);
  const announcements = announcementsOf(scope, (name) => scope.peek(name));
  checkPools(announcements, spec, report);
  checkRoutes(announcements, scope.get('metallb_speaker_enabled'), report);
  const ofMainPool = [
    'metallb_pool_name',
    'metallb_auto_assign',
    'metallb_avoid_buggy_ips',
    'metallb_protocol',
  ] as const;
  if (isFlat) {
    const names = [scope.get('metallb_pool_name'), ...Object.keys(scope.get('metallb_additional_address_pools'))];
    for (const name of names.filter((name) => objectNameFor(name) !== name)) {
      const message = `MetalLB's pool ${name} is called ${objectNameFor(name)} in the cluster.`;
      report('warning', message, 'Use that name here, and in the annotations of Services.');
    }
    if (!scope.has('metallb_ip_range')) withoutEffect(scope, [...ofMainPool], 'without metallb_ip_range');
    return;
  }
  checkConfig(scope, report);
  const used = scope.source.definitions.mentions(scope.hostFor('metallb_config'), 'metallb_config');
  const leftOver = [...FLAT_FORM, ...(announcements.peers.length > 0 ? [] : ['metallb_protocol' as const])];
  withoutEffect(
    scope,
    leftOver.filter((name) => !used.includes(name)),
    'beside metallb_config',
  );
}
