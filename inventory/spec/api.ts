import type { ApiSettings } from '../../cluster/spec.ts';
import { familyOf, hostAndPort, type Endpoint } from '../addresses.ts';
import { show } from '../reader.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';
import type { Name } from '../variables/table.ts';
import { lifted } from './cluster-config.ts';

function isLoopback({ host }: Endpoint): boolean {
  return host === 'localhost' || host === '::1' || (familyOf(host) === 'ipv4' && host.startsWith('127.'));
}

function balancerOf(scope: Scope): Endpoint | undefined {
  const balancer = scope.get('loadbalancer_apiserver');
  if (!balancer) return undefined;
  const host = scope.get('apiserver_loadbalancer_domain_name') ?? balancer.address;
  if (host !== undefined) return { host, port: balancer.port };
  scope.refuse('loadbalancer_apiserver', 'loadbalancer_apiserver has no address.', 'Give it one.');
  return undefined;
}

/** The external endpoint has four names, and they must not disagree. */
function endpointOf(scope: Scope, apiPort: number): Required<Endpoint> | undefined {
  const candidates: [Name, Endpoint | undefined][] = [
    ['kube_apiserver_endpoint', scope.get('kube_apiserver_endpoint')],
    ['control_plane_endpoint', scope.get('control_plane_endpoint')],
    ['cluster_config', lifted(scope, 'controlPlaneEndpoint')],
    ['loadbalancer_apiserver', balancerOf(scope)],
  ];
  const [first, ...others] = candidates.flatMap(([name, endpoint]) =>
    endpoint ? [{ name, host: endpoint.host, port: endpoint.port ?? apiPort }] : [],
  );
  for (const other of others) {
    const byAddress = other.name === 'loadbalancer_apiserver' && other.port === first?.port;
    if (!first || byAddress || (other.host === first.host && other.port === first.port)) continue;
    const [one, another] = [first, other].map(({ name, host, port }) => `${name} (${hostAndPort(host, port)})`);
    scope.refuse(other.name, `${one} and ${another} name different endpoints for the API.`, 'Remove one of them.');
  }
  return first;
}

export function apiOf(scope: Scope): ApiSettings {
  const port = scope.get('kube_apiserver_port');
  const forwardedTo = scope.get('apiserver_proxy_apiserver_port') ?? port;
  if (forwardedTo !== port) {
    const message = `apiserver_proxy_apiserver_port is ${forwardedTo}, and the API server listens on ${port}.`;
    scope.refuse('apiserver_proxy_apiserver_port', message, `Set kube_apiserver_port to ${forwardedTo} too.`);
  }
  const bindPort = at(scope.get('init_config'), ['localAPIEndpoint', 'bindPort']) ?? port;
  if (bindPort !== port) {
    const message = `init_config.localAPIEndpoint.bindPort is ${show(bindPort)}, and kube_apiserver_port is ${port}.`;
    scope.refuse('init_config', message, 'Set kube_apiserver_port to that port: it holds for every control plane.');
  }
  const endpoint = endpointOf(scope, port);
  const inCluster = scope.get('kube_apiserver_cluster_internal_endpoint');
  // An endpoint on loopback is a way of asking for the local balancer.
  const local = [inCluster, endpoint].find((one) => one && isLoopback(one));
  const external = endpoint && !isLoopback(endpoint) ? endpoint : undefined;
  const internal = inCluster && !isLoopback(inCluster) ? inCluster : undefined;
  const name = scope.get('apiserver_loadbalancer_domain_name');
  const address = scope.get('loadbalancer_apiserver')?.address;
  const names = [
    name,
    address,
    scope.get('kube_apiserver_ip'),
    scope.get('kube_vip_address'),
    ...scope.get('supplementary_addresses_in_ssl_keys'),
    ...(lifted(scope, 'apiServer.certSANs') ?? []),
  ];
  const balanced = local !== undefined || scope.get('loadbalancer_apiserver_localhost');
  return {
    port,
    externalEndpoint: external && hostAndPort(external.host, external.port),
    externalHostsEntry: name && address && !familyOf(name) && familyOf(address) ? { name, address } : undefined,
    inClusterEndpoint: internal && hostAndPort(internal.host, internal.port ?? port),
    localBalancer: balanced
      ? {
          kind: scope.get('loadbalancer_apiserver_type'),
          port:
            local?.port ??
            scope.get('apiserver_proxy_port') ??
            scope.get('nginx_kube_apiserver_port') ??
            scope.get('loadbalancer_apiserver_port'),
          healthPort:
            scope.get('loadbalancer_apiserver_healthcheck_port') ?? scope.get('nginx_kube_apiserver_healthcheck_port'),
          idleTimeout: scope.get('loadbalancer_apiserver_keepalive_timeout'),
          requests: {
            cpu: scope.get('loadbalancer_apiserver_cpu_requests'),
            memory: scope.get('loadbalancer_apiserver_memory_requests'),
          },
        }
      : undefined,
    certificateNames: [...new Set(names.filter((one) => one !== undefined))],
  };
}
