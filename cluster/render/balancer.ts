import { stringify } from 'yaml';
import { BALANCER_FOLDERS, kubesprayOf } from '../adoption/kubespray/remembered.ts';
import { millisecondsIn } from '../durations.ts';
import { Refused } from '../problem.ts';
import { sh, type Script } from '../shell.ts';
import type { BalancerSettings, ClusterSpec, HostFile, HostSpec } from '../spec.ts';
import { MANAGED_NOTICE } from './unit.ts';

/** Mounted whole, because a mounted file stays the old one when a new one is renamed over it. */
const CONFIG_DIR = '/etc/kubernetes/balancer';

/** Where Kubespray's pod runs, the configuration stays in the folder that it mounts. */
function inheritedFolder(kind: BalancerSettings['kind'], host?: HostSpec): string | undefined {
  return host && kubesprayOf(host)?.balancer === kind ? BALANCER_FOLDERS[kind] : undefined;
}

interface Proxying {
  /** Kubespray's pod starts as its image's own user, who may be unable to become another. */
  inherited: boolean;
  listeners: string[];
  healthListeners: string[];
  backends: string[];
  idleMilliseconds: number;
}

interface Balancer {
  podName: string;
  /** Where the official image reads its configuration. */
  mountPath: string;
  fileName: string;
  reloadSignal: string;
  config(proxying: Proxying): string[];
}

function nginxConfig({ listeners, healthListeners, backends, idleMilliseconds }: Proxying): string[] {
  const health = [
    'http {',
    '  access_log off;',
    '  server_tokens off;',
    '  server {',
    ...healthListeners.map((address) => `    listen ${address};`),
    '    location = /healthz { return 200; }',
    '    location = /stub_status { stub_status; }',
    '    location / { return 404; }',
    '  }',
    '}',
  ];
  return [
    'error_log stderr notice;',
    'worker_processes 1;',
    'worker_rlimit_nofile 16384;',
    'events { worker_connections 16000; }',
    'stream {',
    '  upstream api_servers {',
    '    least_conn;',
    ...backends.map((backend) => `    server ${backend} max_fails=1 fail_timeout=10s;`),
    '    # When all have failed lately, one may be back already.',
    ...backends.map((backend) => `    server ${backend} max_fails=0 backup;`),
    '  }',
    '  server {',
    ...listeners.map((address) => `    listen ${address};`),
    '    proxy_pass api_servers;',
    '    proxy_connect_timeout 1s;',
    '    proxy_next_upstream on;',
    '    proxy_socket_keepalive on;',
    `    proxy_timeout ${idleMilliseconds}ms;`,
    '  }',
    '}',
    ...(healthListeners.length > 0 ? health : []),
  ];
}

function haproxyConfig({ inherited, listeners, healthListeners, backends, idleMilliseconds }: Proxying): string[] {
  const bind = (address: string): string => `  bind ${address}${address.startsWith('[') ? ' v6only' : ''}`;
  const servers = backends.map((backend, index) => `  server api${index + 1} ${backend}`);
  const health = ['frontend health', ...healthListeners.map(bind), '  mode http', '  monitor-uri /healthz'];
  return [
    'global',
    '  maxconn 4000',
    '  no strict-limits',
    ...(inherited ? [] : ['  uid 65534', '  gid 65534']),
    'defaults',
    '  mode tcp',
    '  balance leastconn',
    '  timeout connect 1s',
    '  timeout check 5s',
    `  timeout client ${idleMilliseconds}ms`,
    `  timeout server ${idleMilliseconds}ms`,
    `  retries ${Math.max(3, backends.length)}`,
    '  option redispatch 1',
    '  option srvtcpka',
    '  srvtcpka-idle 5s',
    '  srvtcpka-intvl 5s',
    '  srvtcpka-cnt 2',
    'frontend api',
    ...listeners.map(bind),
    '  # When none passes its check, one that is not ready is better than none.',
    '  use_backend any_server if { nbsrv(ready_servers) eq 0 }',
    '  default_backend ready_servers',
    'backend ready_servers',
    '  option httpchk GET /readyz',
    '  # A server that takes no anonymous requests answers 401 or 403.',
    '  http-check expect status 200,401,403',
    '  default-server tcp-ut 15s check check-ssl verify none inter 2s fall 2 rise 1',
    ...servers,
    'backend any_server',
    '  default-server tcp-ut 15s',
    ...servers,
    ...(healthListeners.length > 0 ? health : []),
  ];
}

const BALANCERS: Record<BalancerSettings['kind'], Balancer> = {
  nginx: {
    podName: 'nginx-proxy',
    mountPath: '/etc/nginx',
    fileName: 'nginx.conf',
    reloadSignal: 'HUP',
    config: nginxConfig,
  },
  haproxy: {
    podName: 'haproxy',
    mountPath: '/usr/local/etc/haproxy',
    fileName: 'haproxy.cfg',
    reloadSignal: 'USR2',
    config: haproxyConfig,
  },
};

/** The signal goes to the pod's first process alone. Others of that name, such as an ingress, may run on the host. */
function balancerReload(kind: BalancerSettings['kind']): { processName: string; signal: string } {
  return { processName: kind, signal: BALANCERS[kind].reloadSignal };
}

/** Makes the balancer's pod, if it is running, read its configuration again. Open connections stay open. */
export function balancerReloadScript(kind: BalancerSettings['kind'], host?: HostSpec): Script {
  const { processName, signal } = balancerReload(kind);
  return sh`
for process in /proc/[0-9]*; do
  if [[ $process/root${BALANCERS[kind].mountPath} -ef ${inheritedFolder(kind, host) ?? CONFIG_DIR} ]] &&
    grep -qsxF ${processName} "$process/comm" && grep -qsE '^NSpid:.*[[:space:]]1$' "$process/status"; then
    kill -s ${signal} "\${process#/proc/}"
  fi
done`;
}

function milliseconds(duration: string): number {
  const total = millisecondsIn(duration) ?? 0;
  if (total > 0 && total < 2 ** 31) return total;
  throw new Refused(
    `The balancer's idle timeout ${JSON.stringify(duration)} is not a duration of up to 24 days. Use one such as 5m.`,
  );
}

function pod(cluster: ClusterSpec, { kind, healthPort, requests }: BalancerSettings, inherited?: string): object {
  const { podName, mountPath } = BALANCERS[kind];
  const { repository, tag } = cluster.images[kind];
  const probe = { httpGet: { host: '127.0.0.1', port: healthPort, path: '/healthz' }, timeoutSeconds: 5 };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: podName, namespace: 'kube-system', labels: { 'k8s-app': `kube-${kind}` } },
    spec: {
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      // The kubelet has no way to the API until this pod's successor runs.
      terminationGracePeriodSeconds: 2,
      containers: [
        {
          name: podName,
          image: `${repository}:${tag}`,
          imagePullPolicy: 'IfNotPresent',
          resources: { requests },
          // The first process binds the port, which may be a low one. Those that proxy are not root.
          securityContext: { ...(inherited === undefined && { runAsUser: 0 }), allowPrivilegeEscalation: false },
          ...(healthPort !== undefined && { livenessProbe: { ...probe, failureThreshold: 6 }, readinessProbe: probe }),
          volumeMounts: [{ name: 'config', mountPath, readOnly: true }],
        },
      ],
      volumes: [{ name: 'config', hostPath: { path: inherited ?? CONFIG_DIR, type: 'Directory' } }],
    },
  };
}

/** `backends` are `host:port`, with IPv6 addresses in brackets. They never show in the manifest. */
export function balancerFiles(
  cluster: ClusterSpec,
  host: HostSpec,
  backends: string[],
): { config: HostFile; manifest: HostFile } {
  const settings = cluster.api.localBalancer;
  if (!settings) throw new Error(`${host.name} cannot have a local balancer in a cluster that uses none.`);
  if (backends.length === 0) throw new Error(`The balancer on ${host.name} has no control plane to lead to.`);
  const odd = backends.find((backend) => !/^([\w.-]+|\[[\da-f:.]+\]):\d+$/i.test(backend));
  if (odd !== undefined) {
    throw new Refused(`The balancer on ${host.name} cannot lead to ${JSON.stringify(odd)}, which is not host:port.`);
  }

  const { podName, fileName, config } = BALANCERS[settings.kind];
  const hasIpv6 = host.addresses.some((address) => address.includes(':'));
  const listen = (ipv4: string, ipv6: string, port: number): string[] =>
    [ipv4, ...(hasIpv6 ? [ipv6] : [])].map((address) => `${address}:${port}`);
  const inherited = inheritedFolder(settings.kind, host);
  const lines = config({
    inherited: inherited !== undefined,
    listeners: listen('127.0.0.1', '[::1]', settings.port),
    healthListeners: settings.healthPort === undefined ? [] : listen('0.0.0.0', '[::]', settings.healthPort),
    backends,
    idleMilliseconds: milliseconds(settings.idleTimeout),
  });
  const manifest = stringify(pod(cluster, settings, inherited), { version: '1.1', aliasDuplicateObjects: false });
  return {
    config: {
      path: `${inherited ?? CONFIG_DIR}/${fileName}`,
      mode: '0644',
      content: [MANAGED_NOTICE, ...lines, ''].join('\n'),
    },
    manifest: {
      path: `/etc/kubernetes/manifests/${podName}.yml`,
      mode: '0600',
      content: `${MANAGED_NOTICE}\n${manifest}`,
    },
  };
}
