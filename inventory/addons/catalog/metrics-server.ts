import type { Spec } from '../../../cluster/spec.ts';
import type { Scope } from '../../scope.ts';
import { secondsIn } from '../../variables/kinds.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { releaseOf } from './release.ts';

const KUBELET_PORT = 10250;
const SHORTEST_RESOLUTION = 10;

function check(scope: Scope, { hosts }: Spec): void {
  const kubelets = hosts
    .filter(({ roles }) => roles.controlPlane || roles.worker)
    .map(({ settings }) => settings.kubelet.config);
  const port = scope.get('metrics_server_container_port');
  if (scope.get('metrics_server_host_network') && kubelets.some((config) => (config.port ?? KUBELET_PORT) === port)) {
    const message = `metrics_server_host_network is true, and the kubelet has port ${port}.`;
    scope.refuse(
      'metrics_server_host_network',
      message,
      'Set metrics_server_container_port to a free one, such as 4443.',
    );
  }
  const selfSigned = kubelets.some((config) => config.serverTLSBootstrap !== true && config.tlsCertFile === undefined);
  if (!scope.get('metrics_server_kubelet_insecure_tls') && selfSigned) {
    const message = 'metrics_server_kubelet_insecure_tls is false, and kubelets sign their own certificates.';
    const remedy = 'Set kubelet_rotate_server_certificates: true, or metrics-server will not trust them.';
    scope.report('warning', 'metrics_server_kubelet_insecure_tls', message, remedy);
  }
  const resolution = scope.get('metrics_server_metric_resolution');
  if (secondsIn(resolution) < SHORTEST_RESOLUTION) {
    const message = `metrics_server_metric_resolution is ${resolution}, with which metrics-server does not start.`;
    scope.refuse('metrics_server_metric_resolution', message, `Make it ${SHORTEST_RESOLUTION}s or more.`);
  }
}

/** Kubespray once ran a resizer beside it. */
function checkResizer({ source, reader }: Scope): void {
  for (const [name, places] of source.definitions.uses) {
    // Its image's repository is warned of whether or not metrics-server is on.
    if (!name.startsWith('addon_resizer_') || name === 'addon_resizer_image_repo') continue;
    const message = `${name} has no effect: metrics-server runs without a resizer, in Kubespray too.`;
    for (const { origin } of places.keys()) {
      reader.findings.add({ severity: 'warning', message, remedy: 'Remove it.', ...origin });
    }
  }
}

export const metricsServerOf: AddonReader = (scope, spec) => {
  if (!scope.get('metrics_server_enabled')) return [];
  check(scope, spec);
  checkResizer(scope);
  const { version, image } = releaseOf(scope, 'metrics_server');
  return turnOn('metrics-server', version, {
    image,
    replicas: scope.get('metrics_server_replicas'),
    port: scope.get('metrics_server_container_port'),
    hostNetwork: scope.get('metrics_server_host_network'),
    insecureKubelets: scope.get('metrics_server_kubelet_insecure_tls'),
    addressTypes: scope.get('metrics_server_kubelet_preferred_address_types'),
    resolution: scope.get('metrics_server_metric_resolution'),
    resources: {
      limits: { cpu: scope.get('metrics_server_limits_cpu'), memory: scope.get('metrics_server_limits_memory') },
      requests: { cpu: scope.get('metrics_server_requests_cpu'), memory: scope.get('metrics_server_requests_memory') },
    },
    tolerations: scope.get('metrics_server_extra_tolerations'),
    affinity: scope.get('metrics_server_extra_affinity'),
    nodeSelector: scope.get('metrics_server_nodeselector'),
  });
};
