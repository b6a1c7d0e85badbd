import { adding, container, environment, object, pod, type Edit } from '../patch.ts';
import { ownCredentials, secret } from './credentials.ts';
import { apiEndpoint } from './node.ts';
import { NODE, restartingOn, scrapedAt } from './pods.ts';
import type { CalicoInput, TyphaSettings } from './settings.ts';

const TYPHA = 'Deployment/calico-typha';

const FOLDER = '/etc/typha-tls';
const [AUTHORITY, CERTIFICATE, KEY] = ['ca.crt', 'tls.crt', 'tls.key'].map((file) => `${FOLDER}/${file}`);

const ENDS = {
  server: {
    id: TYPHA,
    name: 'calico-typha',
    variables: {
      TYPHA_CAFILE: AUTHORITY,
      TYPHA_SERVERCERTFILE: CERTIFICATE,
      TYPHA_SERVERKEYFILE: KEY,
      TYPHA_CLIENTCN: 'typha-client',
    },
  },
  client: {
    id: NODE,
    name: 'calico-node',
    variables: {
      FELIX_TYPHACAFILE: AUTHORITY,
      FELIX_TYPHACERTFILE: CERTIFICATE,
      FELIX_TYPHAKEYFILE: KEY,
      FELIX_TYPHACN: 'typha-server',
    },
  },
};

function secured(input: CalicoInput, end: keyof typeof ENDS): Edit[] {
  const { id, name, variables } = ENDS[end];
  const { authority, certificate, key } = ownCredentials(input, 'typha', `typha-${end}`, end);
  const secretName = `calico-typha-${end}`;
  const files = { 'ca.crt': authority, 'tls.crt': certificate, 'tls.key': key };
  return [
    adding(secret('kube-system', secretName, 'kubernetes.io/tls', files)),
    pod(id, { volumes: [{ name: 'typha-tls', secret: { secretName } }] }),
    container(id, name, {
      env: environment(variables),
      volumeMounts: [{ name: 'typha-tls', mountPath: FOLDER, readOnly: true }],
    }),
    restartingOn(id, 'typha-certificate', certificate),
  ];
}

function metrics(port: number): (Edit | undefined)[] {
  return [
    object('Service/calico-typha', {
      spec: { ports: [{ name: 'metrics', port, protocol: 'TCP', targetPort: 'http-metrics' }] },
    }),
    container(TYPHA, 'calico-typha', {
      ports: [{ name: 'http-metrics', containerPort: port, protocol: 'TCP' }],
      env: environment({ TYPHA_PROMETHEUSMETRICSENABLED: true, TYPHA_PROMETHEUSMETRICSPORT: port }),
    }),
    scrapedAt(TYPHA, port),
  ];
}

export function typhaEdits(input: CalicoInput, typha: TyphaSettings): (Edit | undefined)[] {
  return [
    object(TYPHA, { spec: { replicas: typha.replicas } }),
    container(TYPHA, 'calico-typha', {
      env: environment({
        TYPHA_MAXCONNECTIONSLOWERLIMIT: typha.leastConnections,
        USE_POD_CIDR: input.settings.cni.hostLocal || undefined,
      }),
    }),
    restartingOn(TYPHA, 'config', apiEndpoint(input) ?? null),
    ...(typha.metricsPort === undefined ? [] : metrics(typha.metricsPort)),
    ...(typha.secure ? [...secured(input, 'server'), ...secured(input, 'client')] : []),
  ];
}
