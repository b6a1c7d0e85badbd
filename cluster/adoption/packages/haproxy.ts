/** A balancer for the API that runs on the host and not as a pod: HAProxy as a service, or under Docker. */
import { directEndpoint } from '../../endpoints.ts';
import { KEELSON } from '../../layout.ts';
import type { NodeScope } from '../../scope.ts';
import { sh } from '../../shell.ts';
import type { HostSpec } from '../../spec.ts';
import type { Found } from '../found.ts';
import type { Origin } from '../origin.ts';
import { serversBehind, withDockerServers, withServers } from './haproxy-config.ts';

export const HAPROXY_CONFIG = '/etc/haproxy/haproxy.cfg';
const USUAL_STACK = '/etc/docker-compose/apiserver-proxy';
const ENVIRONMENT = 'apiserver-proxy-endpoints.env';

export interface OwnProxy {
  port: number;
  /** The folder of its Compose file, if it runs under Docker. */
  stack?: string;
}

export function ownProxyOf({ settings }: HostSpec): OwnProxy | undefined {
  return settings.adopted?.origins.haproxy as OwnProxy | undefined;
}

export function configPathOf({ stack }: OwnProxy): string {
  return stack === undefined ? HAPROXY_CONFIG : `${stack}/${ENVIRONMENT}`;
}

export function following(config: string, { port, stack }: OwnProxy, scope: NodeScope): string {
  return stack === undefined ? withServers(config, port, scope) : withDockerServers(config, scope);
}

/** Compose labels a container with its stack's folder. Asking a Docker that is not running would start it. */
const PROBE = sh`if systemctl is-active --quiet haproxy; then echo service; fi
{ ! systemctl is-active --quiet docker || timeout 20 docker ps --format '{{.Label "com.docker.compose.project.working_dir"}}'; echo ${USUAL_STACK}; } |
  while IFS= read -r folder; do
    if [[ -n $folder && -f $folder/${ENVIRONMENT} ]]; then echo "stack=$folder"; cat "$folder"/${ENVIRONMENT}; break; fi
  done`;

function proxyOn({ probes, files, seen, adminEndpoint }: Found): { proxy: OwnProxy; config: string } | undefined {
  const [probe, config] = [probes.haproxy ?? '', files[HAPROXY_CONFIG] ?? ''];
  const ports = [seen.kubeletEndpoint, adminEndpoint].map((endpoint) =>
    Number(/^(?:127\.0\.0\.1|localhost):(\d+)$/.exec(endpoint ?? '')?.[1]),
  );
  const stack = /^stack=(.*)$/m.exec(probe)?.[1];
  const published = Number(/^K8S_LOADBALANCER_PORT=(\d+)/m.exec(probe)?.[1]);
  if (stack !== undefined && ports.includes(published)) return { proxy: { port: published, stack }, config: probe };
  const port = ports.find((one) => serversBehind(config, one).length > 0);
  return port !== undefined && /^service$/m.test(probe) ? { proxy: { port }, config } : undefined;
}

export const haproxy: Origin = {
  name: 'haproxy',
  files: [HAPROXY_CONFIG],
  probe: PROBE,
  recognise(found) {
    const { proxy } = proxyOn(found) ?? {};
    return proxy && { ...proxy };
  },
  check({ cluster, host }, found, findings) {
    const { port, stack } = proxyOn(found)?.proxy ?? {};
    if (stack)
      findings.warn('Its HAProxy stays under Docker, whatever apiserver_proxy_use_docker says.', undefined, host.name);
    if (port === cluster.api.localBalancer?.port) return;
    const message = `It reaches the API through HAProxy on port ${port}, and the inventory has no balancer there.`;
    findings.refuse(message, `Set \`control_plane_endpoint: 127.0.0.1:${port}\`.`, host.name);
  },
  // The configuration may hold passwords and much else. So the component is a list, and a change to that has it edited.
  reshape(component, { cluster, controlPlanes }) {
    if (component.name !== 'balancer-config') return component;
    const content = controlPlanes
      .map((peer) => `${directEndpoint(cluster, peer)}\n`)
      .sort()
      .join('');
    return { ...component, files: [{ path: `${KEELSON.state}/api-servers`, content, mode: '0600' }] };
  },
  untrue(scope, found) {
    const own = proxyOn(found);
    return own && following(own.config, own.proxy, scope) !== own.config ? ['balancer-config'] : [];
  },
};
