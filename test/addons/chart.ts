/** A small chart in two versions, and a server for it. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export function archiveOf(files: Record<string, string>): Buffer {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-archive-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const bytes = execFileSync('tar', ['-C', folder, '-cz', ...Object.keys(files)]);
  rmSync(folder, { recursive: true });
  return bytes;
}

export function definitionOf(kind: string, ...fields: string[]): object {
  const plural = `${kind.toLowerCase()}s`;
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com` },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [
        { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object', properties } } },
      ],
    },
  };
}

const WEB = `apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: {{ .Release.Name }} }}
  template:
    metadata: {labels: {app: {{ .Release.Name }} }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: registry.k8s.io/busybox:{{ .Values.tag }}
          command: [sh, -c, 'echo {{ required "it needs a greeting" .Values.greeting }} {{ .Chart.Version }} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }} }
spec: {selector: {app: {{ .Release.Name }} }, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }} }
stringData: {password: {{ .Values.password | quote }} }
{{- if .Values.pause }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: pause, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: pause, image: 'registry.k8s.io/busybox:lab', command: [sleep, '{{ .Values.pause }}']}]
{{- end }}
`;

function claim(name: string): string {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  return JSON.stringify({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec });
}

/** 0.2.0 drops a ConfigMap and a volume claim, and gives the CRD in `crds/` another field. */
export function webChart(version: '0.1.0' | '0.2.0'): Buffer {
  const isFirst = version === '0.1.0';
  return archiveOf({
    'web/Chart.yaml': `apiVersion: v2\nname: web\nversion: ${version}\n`,
    'web/values.yaml': 'replicas: 1\ntag: lab\ngreeting: hello\npassword: none\n',
    'web/crds/page.json': JSON.stringify(definitionOf('Page', 'title', ...(isFirst ? [] : ['author']))),
    'web/templates/web.yaml': WEB,
    'web/templates/link.yaml': JSON.stringify(definitionOf('Link', 'target')),
    'web/templates/data.yaml': claim('data'),
    ...(isFirst && {
      'web/templates/old.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: old}\n',
      'web/templates/old-data.yaml': claim('old-data'),
    }),
  });
}

export const LOGIN = { username: 'reader', password: 'only for charts' };

export interface Mirror {
  server: Server;
  url: string;
  /** By path. Those under `/charts/` need `LOGIN`. */
  files: Map<string, string | Buffer>;
}

export async function serveCharts(address: string, versions: Parameters<typeof webChart>[0][]): Promise<Mirror> {
  const entries = versions.map((version) => ({ apiVersion: 'v2', name: 'web', version, urls: [`web-${version}.tgz`] }));
  const files = new Map<string, string | Buffer>([
    ['/charts/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: { web: entries } })],
    ...versions.map((version) => [`/charts/web-${version}.tgz`, webChart(version)] as const),
  ]);
  const login = `Basic ${Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64')}`;
  const server = createServer(({ url = '', headers }, response) => {
    const barred = url.startsWith('/charts/') && headers.authorization !== login;
    response.writeHead(barred ? 401 : files.has(url) ? 200 : 404).end(barred ? '' : files.get(url));
  });
  await once(server.listen(0, address).unref(), 'listening');
  return { server, files, url: `http://${address}:${(server.address() as AddressInfo).port}` };
}
