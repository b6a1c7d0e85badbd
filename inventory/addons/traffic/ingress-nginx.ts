import { METRICS_PORT, WEBHOOK_PORT } from '../../../cluster/addons/traffic/ingress-nginx-controller.ts';
import type { IngressNginxSettings } from '../../../cluster/addons/traffic/ingress-nginx-settings.ts';
import type { Spec } from '../../../cluster/spec.ts';
import type { Scope } from '../../scope.ts';
import type { Name } from '../../variables/table.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { versionOf, withoutEffect } from './choices.ts';

const NODE_PORTS = ['ingress_nginx_service_nodeport_http', 'ingress_nginx_service_nodeport_https'] as const;

function serviceOf(scope: Scope, { cluster }: Spec): IngressNginxSettings['service'] {
  const type = scope.get('ingress_nginx_service_type');
  const annotations = scope.get('ingress_nginx_service_annotations');
  if (type === 'ClusterIP') {
    withoutEffect(scope, [...NODE_PORTS], 'on a Service of type ClusterIP');
    return { type, annotations };
  }
  const range = cluster.network.nodePortRange ?? '30000-32767';
  const [least = 0, most = 0] = range.split('-').map(Number);
  const [httpNodePort, httpsNodePort] = NODE_PORTS.map((name) => {
    const port = scope.get(name);
    if (port !== undefined && (port < least || port > most)) {
      scope.refuse(name, `${name} is ${port}, outside ${range}.`, 'Change it, or kube_apiserver_node_port_range.');
    }
    return port;
  });
  if (httpNodePort !== undefined && httpNodePort === httpsNodePort) {
    scope.refuse(NODE_PORTS[1], `${NODE_PORTS.join(' and ')} are both ${httpNodePort}.`, 'Give each its own.');
  }
  return { type, annotations, httpNodePort, httpsNodePort };
}

function publishOf(scope: Scope, hostNetwork: boolean): IngressNginxSettings['publish'] {
  const address = scope.get('ingress_publish_status_address');
  if (address !== undefined || hostNetwork) return { address };
  return { service: scope.get('ingress_nginx_publish_service') || undefined };
}

function checkPorts(scope: Scope, { hostNetwork, ports, tcpServices, webhook }: IngressNginxSettings): void {
  const streams = Object.keys(tcpServices).map((port): [Name, number] => [
    'ingress_nginx_configmap_tcp_services',
    Number(port),
  ]);
  const own: [Name, number][] = webhook ? [['ingress_nginx_webhook_enabled', WEBHOOK_PORT]] : [];
  const web = (http: number, https: number, metrics: number): [Name, number][] => [
    ['ingress_nginx_insecure_port', http],
    ['ingress_nginx_secure_port', https],
    ['ingress_nginx_metrics_port', metrics],
    ...streams,
  ];
  const onHost = web(ports.http, ports.https, ports.metrics);
  const places = hostNetwork ? [[...onHost, ...own]] : [onHost, [...web(80, 443, METRICS_PORT), ...own]];
  for (const claims of places) {
    for (const [name, port] of claims) {
      const [first = name] = claims.find(([, other]) => other === port) ?? [];
      if (first === name) continue;
      scope.refuse([name, first], `ingress-nginx needs port ${port} for both ${first} and ${name}.`, 'Change one.');
    }
  }
}

export const ingressNginxOf: AddonReader = (scope, spec) => {
  if (!scope.get('ingress_nginx_enabled')) return [];
  const version = versionOf(scope, 'ingress_nginx_version', 'ingress_nginx_controller_image_tag');
  const hostNetwork = scope.get('ingress_nginx_host_network');
  if (hostNetwork) {
    const ofService = ['ingress_nginx_service_type', 'ingress_nginx_service_annotations', ...NODE_PORTS] as const;
    withoutEffect(
      scope,
      [...ofService, 'ingress_nginx_publish_service', 'ingress_nginx_metrics_port'],
      "on the host's network",
    );
  }
  const settings: IngressNginxSettings = {
    namespace: scope.get('ingress_nginx_namespace'),
    image: {
      repository: scope.get('ingress_nginx_controller_image_repo'),
      tag: scope.get('ingress_nginx_controller_image_tag'),
      digest: scope.get('ingress_nginx_controller_digest_checksum'),
    },
    className: scope.get('ingress_nginx_class'),
    isDefaultClass: scope.get('ingress_nginx_default'),
    watchesWithoutClass: scope.get('ingress_nginx_without_class'),
    hostNetwork,
    ports: {
      http: scope.get('ingress_nginx_insecure_port'),
      https: scope.get('ingress_nginx_secure_port'),
      metrics: hostNetwork ? METRICS_PORT : scope.get('ingress_nginx_metrics_port'),
    },
    service: hostNetwork ? undefined : serviceOf(scope, spec),
    publish: publishOf(scope, hostNetwork),
    nodeSelector: scope.get('ingress_nginx_nodeselector'),
    tolerations: scope.get('ingress_nginx_tolerations'),
    config: scope.get('ingress_nginx_configmap'),
    tcpServices: scope.get('ingress_nginx_configmap_tcp_services'),
    udpServices: scope.get('ingress_nginx_configmap_udp_services'),
    extraArgs: scope.get('ingress_nginx_extra_args'),
    gracePeriodSeconds: scope.get('ingress_nginx_termination_grace_period_seconds'),
    probeDelaySeconds: scope.get('ingress_nginx_probe_initial_delay_seconds'),
    webhook: scope.get('ingress_nginx_webhook_enabled')
      ? {
          image: {
            repository: scope.get('ingress_nginx_kube_webhook_certgen_image_repo'),
            tag: scope.get('ingress_nginx_kube_webhook_certgen_image_tag'),
          },
          jobTtlSeconds: scope.get('ingress_nginx_webhook_job_ttl'),
        }
      : undefined,
    openTelemetryImage: scope.get('ingress_nginx_opentelemetry_enabled')
      ? `${scope.get('ingress_nginx_opentelemetry_image_repo')}:${scope.get('ingress_nginx_opentelemetry_image_tag')}`
      : undefined,
  };
  checkPorts(scope, settings);
  return turnOn('ingress-nginx', version, settings);
};
