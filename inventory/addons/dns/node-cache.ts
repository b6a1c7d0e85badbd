import { cacheCorefile } from '../../../cluster/render/corefile.ts';
import type { ClusterSpec } from '../../../cluster/spec.ts';
import { attempt } from '../../checks/rendering.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';

const FIRST_PORTS = ['nodelocaldns_health_port', 'nodelocaldns_prometheus_port'] as const;
const SECOND_PORTS = ['nodelocaldns_second_health_port', 'nodelocaldns_secondary_prometheus_port'] as const;

function checkPorts(scope: Scope): void {
  const names = [...FIRST_PORTS, ...(scope.get('enable_nodelocaldns_secondary') ? SECOND_PORTS : [])];
  for (const [index, name] of names.entries()) {
    const other = names.slice(0, index).find((one) => scope.get(one) === scope.get(name));
    if (other) scope.refuse([name, other], `${other} and ${name} are both ${scope.get(name)}.`, 'Change one of them.');
  }
}

function checkCorefile(scope: Scope, cluster: ClusterSpec): void {
  const plain = { address: '::1', forwardTo: ['::1'], externalZones: [], metrics: ':1', health: ':2' };
  const alone = { ...cluster, dns: { ...cluster.dns, upstreams: [], forwardOptions: {} } };
  const [externalZones, plugins] = [
    scope.get('nodelocaldns_external_zones'),
    scope.get('nodelocaldns_additional_configs'),
  ];
  attempt(scope, ['nodelocaldns_external_zones'], externalZones, () =>
    cacheCorefile(alone, { ...plain, externalZones }),
  );
  attempt(scope, ['nodelocaldns_additional_configs'], plugins, () => cacheCorefile(alone, { ...plain, plugins }));
}

export const nodeCacheOf: AddonReader = (scope, { cluster }) => {
  const address = cluster.dns.cacheAddress;
  if (address === undefined) return [];
  checkPorts(scope);
  checkCorefile(scope, cluster);
  const nodeSelector = scope.get('nodelocaldns_ds_nodeselector');
  if (Object.keys(nodeSelector).some((label) => !/^(beta\.)?kubernetes\.io\/os$/.test(label))) {
    const message = `Every kubelet sends pods to ${address}, and nodelocaldns_ds_nodeselector may leave nodes without the cache.`;
    scope.report(
      'warning',
      'nodelocaldns_ds_nodeselector',
      message,
      'Give those another clusterDNS in kubelet_config_extra_args.',
    );
  }
  return turnOn('nodelocaldns', scope.get('nodelocaldns_version'), {
    image: { repository: scope.get('nodelocaldns_image_repo'), tag: scope.get('nodelocaldns_image_tag') },
    address,
    ports: { health: scope.get('nodelocaldns_health_port'), metrics: scope.get('nodelocaldns_prometheus_port') },
    metricsOnNodeAddress: scope.get('nodelocaldns_bind_metrics_host_ip'),
    externalZones: scope.get('nodelocaldns_external_zones'),
    plugins: scope.get('nodelocaldns_additional_configs'),
    resources: {
      requests: { cpu: scope.get('nodelocaldns_cpu_requests'), memory: scope.get('nodelocaldns_memory_requests') },
      limits: { memory: scope.get('nodelocaldns_memory_limit') },
    },
    nodeSelector,
    tolerations: scope.get('keelson_nodelocaldns_extra_tolerations'),
    second: scope.get('enable_nodelocaldns_secondary')
      ? {
          ports: {
            health: scope.get('nodelocaldns_second_health_port'),
            metrics: scope.get('nodelocaldns_secondary_prometheus_port'),
          },
          skewSeconds: scope.get('nodelocaldns_secondary_skew_seconds'),
        }
      : undefined,
  });
};
