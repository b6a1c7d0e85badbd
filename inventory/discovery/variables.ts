import type { Found } from '../../cluster/adoption/found.ts';
import { haproxy } from '../../cluster/adoption/packages/haproxy.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { kubernetesVersions, sorted } from '../../cluster/planner/versions.ts';
import { versionOfTag } from '../../cluster/images.ts';
import { inheritanceFrom, type Running } from '../adoption/implied.ts';
import { VARIABLES } from '../variables/table.ts';

/** Adoption keeps these without being told. Written down, they would be noise, or hold back an upgrade. */
const UNSAID = ['coredns_image_tag', 'kube_log_level', 'ssl_ca_dirs', 'sysctl_file_path'];

/** By the DaemonSet that each runs as. */
const NETWORKS = { 'calico-node': 'calico', cilium: 'cilium', 'kube-flannel': 'flannel', 'kube-router': 'kube-router' };

/** Adoption takes Kubespray's defaults for these on a cluster of its own, where the user's inventory has the truth. */
function asKubesprayLeftIt({ hosts }: Running, workloads: string[]): JsonObject {
  const network = Object.entries(NETWORKS).find(([name]) => workloads.includes(`daemonset.apps/${name}`));
  const asksClusterDns = ({ seen, files }: Found): boolean => {
    const [server] = [seen.kubeletConfig.clusterDNS ?? []].flat();
    const named = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'].map((path) => files[path]?.split(/\s+/));
    return server === undefined || named.some((words) => words?.includes(String(server)));
  };
  return {
    kube_network_plugin: network?.[1] ?? 'cni',
    enable_dns_autoscaler: workloads.includes('deployment.apps/dns-autoscaler'),
    resolvconf_mode: hosts.every(asksClusterDns) ? 'host_resolvconf' : 'none',
  };
}

/**
 * What says most about a cluster. No flag of a program is among it, since any may hold a secret. `workloads` are those
 * of kube-system, as `kubectl get --output=name` lists them.
 */
export function variablesOf(running: Running, workloads: string[] = []): JsonObject {
  const found = Object.entries(inheritanceFrom(running, 'kubespray').variables).filter(
    ([name]) => !UNSAID.includes(name) && VARIABLES.get(name)?.sets === undefined,
  );
  const versions = [
    ...running.hosts.flatMap(({ seen }) => kubernetesVersions(seen)),
    ...running.live.nodes.map(({ kubelet }) => versionOfTag(kubelet)),
  ];
  const newest = sorted(versions).at(-1);
  return {
    ...(newest && { kube_version: newest }),
    ...asKubesprayLeftIt(running, workloads),
    ...Object.fromEntries(found),
    ...(running.hosts.some((host) => haproxy.recognise(host)) && { loadbalancer_apiserver_type: 'haproxy' }),
  };
}
