/** The maker's manifest in the shape that Kubespray gave it, so that a cluster keeps its pods, Service and address. */
import type { JsonObject } from '../../json.ts';
import type { Addon, Input } from '../addon.ts';
import { refOf } from '../objects.ts';
import {
  adding,
  container,
  edited,
  imageName,
  listAt,
  moved,
  object,
  patched,
  pinnedName,
  pod,
  without,
  type Edit,
  type Image,
} from '../patch.ts';
import { runningVersion } from '../running.ts';
import { asDaemonSet, CONTROLLER, electionId, LABELS, streamPorts } from './ingress-nginx-controller.ts';
import type { IngressNginxSettings } from './ingress-nginx-settings.ts';
import { placed } from './pods.ts';
import { installable } from './running.ts';

const PRIORITY_CLASS = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', name: 'k8s-cluster-critical' };

function configMaps({ config, tcpServices, udpServices }: IngressNginxSettings): Edit {
  const maps = { 'ingress-nginx': config, 'tcp-services': tcpServices, 'udp-services': udpServices };
  return adding(
    ...Object.entries(maps).map(([name, data]) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, namespace: 'ingress-nginx', labels: LABELS },
      ...(Object.keys(data).length > 0 && { data }),
    })),
  );
}

function service(settings: IngressNginxSettings): Edit {
  if (!settings.service) return without(`Service/${CONTROLLER}`);
  const { type, annotations, httpNodePort, httpsNodePort } = settings.service;
  const ports = [
    { name: 'http', port: 80, protocol: 'TCP', nodePort: httpNodePort },
    { name: 'https', port: 443, protocol: 'TCP', nodePort: httpsNodePort },
    ...streamPorts(settings),
  ].map((one) => patched({ targetPort: one.port }, one));
  return object(`Service/${CONTROLLER}`, {
    metadata: { name: 'ingress-nginx', annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
    spec: () => ({ type, ports, selector: LABELS }),
  });
}

/** Kubespray's last release came with an older one, which its users' mirrors hold. */
function certgenImage(image: Image, version: string): string {
  return imageName(image, version === '1.13.3' ? 'v1.6.3' : 'v1.6.9');
}

function webhook({ settings, version }: Input<IngressNginxSettings>): Edit[] {
  const own = settings.webhook;
  if (!own) return [(objects) => objects.filter((one) => !refOf(one).name.includes('-admission'))];
  const jobs = ['create', 'patch'].flatMap((name) => {
    const id = `Job/ingress-nginx-admission-${name}`;
    return [
      // With this label the Services would send requests to the Job's pod.
      object(id, { spec: { template: { metadata: { labels: { 'app.kubernetes.io/part-of': null } } } } }),
      object(id, { spec: { ttlSecondsAfterFinished: own.jobTtlSeconds } }),
      pod(id, placed(settings)),
      container(id, name, { image: certgenImage(own.image, version) }),
    ];
  });
  return [...jobs, object(`Service/${CONTROLLER}-admission`, { spec: { selector: () => LABELS } })];
}

/** Where Kubespray made the class, its other pods need it too, so it is not this add-on's to prune. */
function priority({ settings, live }: Input<IngressNginxSettings>): Edit[] {
  const { name, ...type } = PRIORITY_CLASS;
  const inSystem = settings.namespace === 'kube-system';
  const isKubesprays = live.some((one) => one.kind === type.kind && /kubespray/i.test(String(one.description)));
  return [
    pod(`DaemonSet/${CONTROLLER}`, { priorityClassName: inSystem ? 'system-node-critical' : name }),
    adding(...(inSystem || isKubesprays ? [] : [{ ...type, metadata: { name }, value: 1_000_000_000 }])),
  ];
}

export const ingressNginx: Addon<IngressNginxSettings> = {
  title: 'ingress-nginx',
  phase: 'addons',
  defaultVersion: '1.15.1',
  retired: 'It has had no security fixes since March 2026. Move to another controller, or to Gateway API.',
  onRemoval: 'Ingresses of its class stop answering.',
  images: ({ settings, version }) =>
    [
      pinnedName(settings.image, `v${version}`),
      settings.webhook && certgenImage(settings.webhook.image, version),
      settings.openTelemetryImage,
    ].filter((image) => image !== undefined),
  sources: ({ version }) => [
    {
      url: `{raw}/kubernetes/ingress-nginx/controller-v${installable(version, 'ingress_nginx_version')}/deploy/static/provider/baremetal/deploy.yaml`,
    },
  ],
  reads: ({ settings: { namespace } }) => [
    { apiVersion: 'apps/v1', kind: 'DaemonSet', name: CONTROLLER, namespace },
    PRIORITY_CLASS,
  ],
  running: runningVersion,
  objects(input, upstream) {
    const { settings, version } = input;
    const elected = (rule: JsonObject): JsonObject =>
      rule.resourceNames === undefined ? rule : { ...rule, resourceNames: [electionId(settings)] };
    return edited(
      upstream,
      ...asDaemonSet(settings, version),
      ...priority(input),
      ...webhook(input),
      service(settings),
      without(`ConfigMap/${CONTROLLER}`),
      configMaps(settings),
      object('Role/ingress-nginx', { rules: (rules) => listAt(rules).map(elected) }),
      object('IngressClass/nginx', {
        metadata: {
          name: settings.className,
          annotations: settings.isDefaultClass ? { 'ingressclass.kubernetes.io/is-default-class': 'true' } : undefined,
        },
      }),
      // Network policies select the namespace by it.
      object('Namespace/ingress-nginx', { metadata: { labels: { name: settings.namespace } } }),
      moved('ingress-nginx', settings.namespace),
    );
  },
};
