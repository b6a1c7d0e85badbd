/** The files of hosts and of CoreDNS are rendered here once, since only here is it known which line a fault came from. */
import { Refused, type Problem } from '../../cluster/problem.ts';
import { DEFAULT_KUBERNETES, releaseFor } from '../../cluster/releases.ts';
import { balancerFiles } from '../../cluster/render/balancer.ts';
import { containerdFiles } from '../../cluster/render/containerd.ts';
import { corefile } from '../../cluster/render/corefile.ts';
import { kernelModules, systemFiles } from '../../cluster/render/system.ts';
import { sealsIn } from '../../cluster/sealed.ts';
import type { ClusterSpec, HostSettings, HostSpec, Spec } from '../../cluster/spec.ts';
import { HostScope, type Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';

/** `input` is what the variables give. Sealed text is not what would be rendered, so it waits for the plan. */
export function attempt(
  scope: Scope,
  names: Name[],
  input: unknown,
  render: () => unknown,
  severity: Problem['severity'] = 'error',
): void {
  if (input === undefined || sealsIn(JSON.stringify(input)).size > 0) return;
  try {
    render();
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    for (const { message, remedy } of error.problems)
      scope.reader.findings.add({ severity, message, remedy, ...scope.origin(names) });
  }
}

function checkDns(scope: Scope, cluster: ClusterSpec): void {
  const plain = { ...cluster.dns, upstreams: [], forwardOptions: {}, externalZones: [], corefile: {} };
  const parts = [
    ['upstream_dns_servers', 'upstreams'],
    ['dns_upstream_forward_extra_opts', 'forwardOptions'],
    ['coredns_external_zones', 'externalZones'],
  ] as const;
  for (const [name, part] of parts) {
    const dns = { ...plain, [part]: cluster.dns[part] };
    attempt(scope, [name], dns[part], () => corefile({ ...cluster, dns }));
  }
  const passages = [
    ['coredns_additional_configs', 'plugins'],
    ['coredns_additional_error_config', 'errors'],
    ['coredns_rewrite_block', 'rewrites'],
    ['coredns_default_zone_cache_block', 'cache'],
    ['coredns_kubernetes_extra_domains', 'extraDomains'],
    ['coredns_kubernetes_extra_opts', 'kubernetesOptions'],
  ] as const;
  for (const [name, part] of passages) {
    const text = cluster.dns.corefile?.[part];
    attempt(scope, [name], text, () => corefile({ ...cluster, dns: { ...plain, corefile: { [part]: text } } }));
  }
}

function checkSystem(scope: Scope, cluster: ClusterSpec, host: HostSpec): void {
  const plain = { ...host.settings.system, sysctls: {}, sysctlFloors: {} };
  const parts = [
    ['additional_sysctl', 'sysctls'],
    ['sysctl_minimum_values', 'sysctlFloors'],
  ] as const;
  for (const [name, part] of parts) {
    const system = { ...plain, [part]: host.settings.system[part] };
    if (Object.keys(system[part]).length === 0) continue;
    const alone = { ...host, settings: { ...host.settings, system } };
    attempt(scope, [name], system[part], () => systemFiles({ ...cluster, kubeProxy: undefined }, alone));
  }
}

function checkRuntime(scope: Scope, cluster: ClusterSpec, host: HostSpec): void {
  const { containerd: named, kubernetes = DEFAULT_KUBERNETES } = cluster.versions;
  const render = (): unknown => containerdFiles(cluster, host, named ?? releaseFor(kubernetes).containerd, 'pause');
  // A live cluster keeps the release that it has, and the text may be right for that one.
  const severity = named === undefined ? 'warning' : 'error';
  attempt(scope, ['containerd_extra_args'], host.settings.containerd.extraToml, render, severity);
}

function oneForEach(hosts: HostSpec[], part: keyof HostSettings): HostSpec[] {
  return [...new Map(hosts.map((host) => [host.settings[part], host])).values()];
}

export function checkRendering(scope: Scope, { cluster, hosts }: Spec): void {
  const [first] = hosts;
  const { kubeProxy, api } = cluster;
  if (cluster.dns.deploy) checkDns(scope, cluster);
  attempt(scope, ['kube_proxy_scheduler', 'kubeproxy_config'], kubeProxy?.ipvs, () => kernelModules(cluster));
  if (first) {
    attempt(scope, ['loadbalancer_apiserver_keepalive_timeout'], api.localBalancer, () =>
      balancerFiles(cluster, first, [`localhost:${api.port}`]),
    );
  }
  for (const host of oneForEach(hosts, 'system')) checkSystem(new HostScope(scope.reader, host.name), cluster, host);
  for (const host of oneForEach(hosts, 'containerd'))
    checkRuntime(new HostScope(scope.reader, host.name), cluster, host);
}
