/** Turns the maker's Deployment into Kubespray's DaemonSet, which listens on each node's own ports. */
import type { JsonObject } from '../../json.ts';
import { appended, container, flags, listAt, object, pinnedName, pod, type Edit } from '../patch.ts';
import type { IngressNginxSettings } from './ingress-nginx-settings.ts';
import { placed } from './pods.ts';

export const CONTROLLER = 'ingress-nginx-controller';

/** A DaemonSet's selector cannot change, so these are Kubespray's. */
export const LABELS = { 'app.kubernetes.io/name': 'ingress-nginx', 'app.kubernetes.io/part-of': 'ingress-nginx' };

export const METRICS_PORT = 10254;
export const WEBHOOK_PORT = 8443;

const ID = `DaemonSet/${CONTROLLER}`;

export function electionId({ className }: IngressNginxSettings): string {
  return `ingress-controller-leader-${className}`;
}

export function streamPorts(settings: IngressNginxSettings): { name: string; port: number; protocol: string }[] {
  return Object.entries({ TCP: settings.tcpServices, UDP: settings.udpServices }).flatMap(([protocol, services]) =>
    Object.keys(services).map((port) => ({
      name: `${protocol.toLowerCase()}-port-${port}`,
      port: Number(port),
      protocol,
    })),
  );
}

/** On the host's network nothing maps ports, so nginx itself listens on those that were asked for. */
function portsOf(settings: IngressNginxSettings): JsonObject[] {
  const { hostNetwork, ports, webhook } = settings;
  const exposed = (name: string, inPod: number, onHost: number, protocol = 'TCP'): JsonObject =>
    hostNetwork
      ? { name, containerPort: onHost, protocol }
      : { name, containerPort: inPod, hostPort: onHost, protocol };
  return [
    exposed('http', 80, ports.http),
    exposed('https', 443, ports.https),
    exposed('metrics', METRICS_PORT, ports.metrics),
    ...streamPorts(settings).map(({ name, port, protocol }) => exposed(name, port, port, protocol)),
    ...(webhook ? [{ name: 'webhook', containerPort: WEBHOOK_PORT, protocol: 'TCP' }] : []),
  ];
}

function flagsOf(settings: IngressNginxSettings): Parameters<typeof flags>[0] {
  const { hostNetwork, ports, publish, webhook } = settings;
  const asTheMakers = webhook ? undefined : null;
  return {
    configmap: '$(POD_NAMESPACE)/ingress-nginx',
    'tcp-services-configmap': '$(POD_NAMESPACE)/tcp-services',
    'udp-services-configmap': '$(POD_NAMESPACE)/udp-services',
    'election-id': electionId(settings),
    'ingress-class': settings.className,
    'watch-ingress-without-class': settings.watchesWithoutClass ? 'true' : null,
    'publish-status-address': publish.address,
    'publish-service': publish.service,
    'report-node-internal-ip-address': (hostNetwork && publish.address === undefined) || null,
    'http-port': hostNetwork && ports.http !== 80 ? ports.http : null,
    'https-port': hostNetwork && ports.https !== 443 ? ports.https : null,
    'validating-webhook': asTheMakers,
    'validating-webhook-certificate': asTheMakers,
    'validating-webhook-key': asTheMakers,
  };
}

function openTelemetry(image: string): Edit[] {
  const volumeMounts = [{ name: 'modules', mountPath: '/modules_mount' }];
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 101,
    runAsGroup: 82,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  return [
    pod(ID, {
      initContainers: [{ name: 'opentelemetry', image, command: ['/init_module'], securityContext, volumeMounts }],
      volumes: appended([{ name: 'modules', emptyDir: {} }]),
    }),
    container(ID, CONTROLLER, { volumeMounts: appended(volumeMounts) }),
  ];
}

export function asDaemonSet(settings: IngressNginxSettings, version: string): Edit[] {
  const { hostNetwork, webhook, openTelemetryImage } = settings;
  const probe = { initialDelaySeconds: settings.probeDelaySeconds, timeoutSeconds: 5 };
  const annotations = { 'prometheus.io/port': String(METRICS_PORT), 'prometheus.io/scrape': 'true' };
  return [
    container(`Deployment/${CONTROLLER}`, 'controller', {
      image: pinnedName(settings.image, `v${version}`),
      args: flags(flagsOf(settings)),
      ports: () => portsOf(settings),
      livenessProbe: probe,
      readinessProbe: probe,
      volumeMounts: webhook ? undefined : null,
    }),
    object(`Deployment/${CONTROLLER}`, {
      kind: 'DaemonSet',
      spec: {
        replicas: null,
        strategy: null,
        minReadySeconds: null,
        selector: () => ({ matchLabels: LABELS }),
        template: { metadata: () => ({ labels: LABELS, annotations }) },
      },
    }),
    pod(ID, {
      ...placed(settings),
      hostNetwork: hostNetwork || undefined,
      dnsPolicy: hostNetwork ? 'ClusterFirstWithHostNet' : undefined,
      terminationGracePeriodSeconds: settings.gracePeriodSeconds,
      volumes: webhook ? undefined : null,
      // Under another name it would be added beside Kubespray's container, and fight it for the ports.
      containers: (all) => listAt(all).map((one) => (one.name === 'controller' ? { ...one, name: CONTROLLER } : one)),
    }),
    container(ID, CONTROLLER, { args: appended(settings.extraArgs) }),
    ...(openTelemetryImage === undefined ? [] : openTelemetry(openTelemetryImage)),
  ];
}
