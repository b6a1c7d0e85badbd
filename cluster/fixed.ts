import { memberName, runsEtcdService } from './etcd-layout.ts';
import { same, type JsonObject } from './json.ts';
import { RUNTIME_SETTING, runtimeOf } from './runtimes/table.ts';
import { isNode } from './scope.ts';
import { at } from './settings.ts';
import type { ClusterSpec, HostSpec } from './spec.ts';

/** What cannot change on a host once it has joined. The keys are stored on hosts, and appear in refusals. */
export function fixedSettings(cluster: ClusterSpec, host: HostSpec): JsonObject {
  const { network, etcd, encryption } = cluster;
  const flags = host.settings.controlPlane?.controllerManager.flags ?? {};
  return {
    'the pod ranges': network.podSubnets,
    'the service ranges': network.serviceSubnets,
    // The network of an adopted cluster may be named later, to hand it over.
    ...(!(cluster.adopted && network.plugin === 'cni') && { 'the network plugin': network.plugin }),
    ...(host.settings.system.macvlan && { "macvlan's interface": host.settings.system.macvlan.parent }),
    'the DNS domain': cluster.dnsDomain,
    'the address of cluster DNS': cluster.dns.serviceAddress,
    "the API server's port": cluster.api.port,
    "the local balancer's port": cluster.api.localBalancer?.port ?? 'none',
    'the certificate folder': cluster.certDir,
    'the folder of programs': cluster.binDir,
    'the way etcd is deployed': etcd.deployment,
    "the node's name": host.nodeName,
    "the node's addresses": host.addresses,
    'whether it is a control plane': host.roles.controlPlane,
    'whether it runs etcd': host.roles.etcd,
    ...(isNode(host) && { [RUNTIME_SETTING]: runtimeOf(host).name }),
    ...runtimeOf(host).fixed(host),
    ...(host.roles.etcd && { "etcd's data folder": etcd.dataDir, 'the events cluster': etcd.eventsCluster }),
    ...(runsEtcdService(cluster, host) && {
      "etcd's member name": memberName(host),
      "the address of etcd's member": host.accessAddress,
      "the inventory's name for an etcd host": host.name,
      "the names in its etcd member's certificate": etcd.certificateNames?.toSorted() ?? [],
    }),
    ...(host.roles.controlPlane && {
      "the names in etcd's certificates": ['serverCertSANs', 'peerCertSANs'].map(
        (key) => at(cluster.kubeadm.clusterConfig, 'etcd', 'local', key) ?? [],
      ),
      'the advertised address': host.settings.controlPlane?.advertiseAddress ?? host.addresses[0] ?? '',
      'encryption at rest': encryption ? `${encryption.provider} of ${encryption.resources.join(', ')}` : 'off',
      "the size of a node's pod range": ['', '-ipv4', '-ipv6'].flatMap(
        (family) => flags[`node-cidr-mask-size${family}`] ?? [],
      ),
    }),
  };
}

/** A setting that an older Keelson did not record is not held against the host. */
export function changedFixedSettings(record: JsonObject, wanted: JsonObject): string[] {
  const recorded: JsonObject = {
    ...record,
    ...("containerd's root folder" in record && { [RUNTIME_SETTING]: 'containerd' }),
  };
  return Object.entries(wanted)
    .filter(([name, value]) => name in recorded && !same(recorded[name], value))
    .map(
      ([name, value]) => `${name} cannot change on a live cluster, from ${String(recorded[name])} to ${String(value)}.`,
    );
}
