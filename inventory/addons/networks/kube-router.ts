import type { KubeRouterSettings } from '../../../cluster/addons/networks/kube-router.ts';
import { canonical } from '../../../cluster/json.ts';
import { isNode } from '../../../cluster/scope.ts';
import { seal } from '../../../cluster/sealed.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { HostScope, type Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { versionFrom, warnOfUnread } from './rules.ts';

type Annotations = `kube_router_annotations_${'master' | 'node' | 'all'}`;

/** `peers` is a document that may hold passwords. */
const SECRET_ANNOTATION = /password|\/peers$/;

function sealedPairs(scope: HostScope, variable: Annotations): [string, string][] {
  const { host } = scope;
  const fromVault = scope.has(variable) && (scope.reader.evaluate(host, variable)?.secretPaths.length ?? 0) > 0;
  return scope
    .peek(variable)
    .map(([key, value], index) => [
      key,
      fromVault || SECRET_ANNOTATION.test(key) ? seal({ host, variable, path: [index, 1] }) : value,
    ]);
}

function annotationsOf({ reader }: Scope, { hosts }: Spec): KubeRouterSettings['annotations'] {
  const groups = new Map<string, KubeRouterSettings['annotations'][number]>();
  for (const { name, nodeName, roles } of hosts.filter(isNode)) {
    const scope = new HostScope(reader, name);
    const variables: Annotations[] = [
      ...(roles.controlPlane ? (['kube_router_annotations_master'] as const) : []),
      ...(roles.worker ? (['kube_router_annotations_node'] as const) : []),
      'kube_router_annotations_all',
    ];
    const key = canonical(variables.flatMap((variable) => scope.peek(variable)));
    const group = groups.get(key) ?? { nodes: [], pairs: variables.flatMap((one) => sealedPairs(scope, one)) };
    group.nodes.push(nodeName);
    groups.set(key, group);
  }
  return [...groups.values()].filter(({ pairs }) => pairs.length > 0);
}

function extraArgsOf(scope: Scope): string[] {
  const variable = 'kube_router_extra_args';
  const clear = scope.peek(variable);
  const isSecret = (index: number): boolean =>
    clear[index]?.startsWith('--peer-router-passwords=') === true || clear[index - 1] === '--peer-router-passwords';
  return scope
    .get(variable)
    .map((word, index) => (isSecret(index) ? seal({ host: scope.hostFor(variable), variable, path: [index] }) : word));
}

function peerFlags(scope: Scope): Record<string, string | undefined> {
  const addresses = scope.get('kube_router_peer_router_ips');
  const [numbers, ports] = [scope.get('kube_router_peer_router_asns'), scope.get('kube_router_peer_router_ports')];
  const inExtraArgs = scope.peek('kube_router_extra_args').some((word) => /^--peer-router-(ips|asns)/.test(word));
  const uneven = [
    ...(numbers.length === addresses.length ? [] : [['kube_router_peer_router_asns', numbers.length] as const]),
    ...([0, addresses.length].includes(ports.length) ? [] : [['kube_router_peer_router_ports', ports.length] as const]),
  ];
  for (const [name, count] of inExtraArgs ? [] : uneven) {
    const message = `${name} has ${count} entries, and kube_router_peer_router_ips has ${addresses.length}.`;
    scope.refuse([name, 'kube_router_peer_router_ips'], message, 'Give one for each peer.');
  }
  return {
    'peer-router-ips': addresses.join(',') || undefined,
    'peer-router-asns': numbers.join(',') || undefined,
    'peer-router-ports': ports.join(',') || undefined,
  };
}

export const kubeRouterOf: AddonReader = (scope, spec) => {
  if (scope.get('kube_network_plugin') !== 'kube-router') return [];
  warnOfUnread(scope, /^kube_router_/);
  const version = versionFrom(scope, 'kube_router_version', '2.0.0');
  const metrics = { path: scope.get('kube_router_metrics_path'), port: scope.get('kube_router_metrics_port') };
  return turnOn('kube-router', version, {
    flags: {
      'run-router': scope.get('kube_router_run_router'),
      'run-firewall': scope.get('kube_router_run_firewall'),
      'run-service-proxy': scope.get('kube_router_run_service_proxy'),
      'bgp-graceful-restart': scope.get('kube_router_bgp_graceful_restart'),
      'advertise-cluster-ip': scope.get('kube_router_advertise_cluster_ip') || undefined,
      'advertise-external-ip': scope.get('kube_router_advertise_external_ip') || undefined,
      'advertise-loadbalancer-ip': scope.get('kube_router_advertise_loadbalancer_ip') || undefined,
      'cluster-asn': scope.get('kube_router_cluster_asn'),
      ...peerFlags(scope),
    },
    extraArgs: extraArgsOf(scope),
    directServerReturn: scope.get('kube_router_enable_dsr'),
    hairpin: scope.get('kube_router_support_hairpin_mode'),
    dnsPolicy: scope.get('kube_router_dns_policy'),
    metrics: scope.get('kube_router_enable_metrics') ? metrics : undefined,
    annotations: annotationsOf(scope, spec),
    image: { repository: scope.get('kube_router_image_repo'), tag: scope.get('kube_router_image_tag') },
  });
};
