/** What stands in the way of an adoption, and what it leaves as it is. */
import type { LiveCluster } from '../facts.ts';
import { staticPodsOf } from '../images.ts';
import { same } from '../json.ts';
import { KUBERNETES } from '../layout.ts';
import type { Findings } from '../planner/findings.ts';
import { kubernetesVersions } from '../planner/versions.ts';
import { minorOf, supportOf } from '../releases.ts';
import { routesOnHosts } from '../render/routed.ts';
import { isNode, type NodeScope } from '../scope.ts';
import { at } from '../settings.ts';
import { liveParts } from '../shared-objects.ts';
import type { ClusterSpec } from '../spec.ts';
import type { Found } from './found.ts';
import { certDirOf, isControlPlane, podFlag, runtimeTable } from './layout.ts';
import { flagsIn } from './meaning.ts';
import { originsOf } from './table.ts';

/** What it is called, what the inventory makes of it, what was found, and the variable that says it. */
type Fact = [what: string, wanted: unknown, found: unknown, variable: string];

function refuseUntrue(facts: Fact[], findings: Findings, host?: string): void {
  const shown = (value: unknown): string => String(value) || 'none';
  for (const [what, wanted, found, variable] of facts) {
    if (found === undefined || same(String(wanted), String(found))) continue;
    findings.refuse(
      `${what} is ${shown(found)}, and ${shown(wanted)} in the inventory. It cannot change on a live cluster.`,
      `Correct ${variable}.`,
      host,
    );
  }
}

/** Kubespray calls the Service `coredns`. */
export function dnsAddressOf({ objects }: Pick<LiveCluster, 'objects'>): string | undefined {
  return at(objects['Service/kube-dns'] ?? objects['Service/coredns'], 'spec', 'clusterIP')?.toString();
}

export function checkCluster(cluster: ClusterSpec, live: LiveCluster, findings: Findings): void {
  const { networking = {} } = liveParts(live)['kubeadm-config'];
  const { network, dns, dnsDomain } = cluster;
  const dnsService = dns.deploy ? dnsAddressOf(live) : undefined;
  refuseUntrue(
    [
      ['The range of Services', network.serviceSubnets, at(networking, 'serviceSubnet'), 'kube_service_addresses'],
      ['The range of pods', network.podSubnets, at(networking, 'podSubnet') ?? '', 'kube_pods_subnet'],
      ['The DNS domain', dnsDomain, at(networking, 'dnsDomain'), 'dns_domain'],
      ['The address of cluster DNS', dns.serviceAddress, dnsService, 'skydns_server'],
    ],
    findings,
  );
  if (live.objects['ConfigMap/kubeadm-config'] === undefined)
    findings.refuse('The cluster has no ConfigMap kubeadm-config. Keelson adopts only what kubeadm set up.');
  if (routesOnHosts(cluster)) {
    findings.refuse(
      `The inventory names the network ${network.plugin}, which Keelson cannot put in place of a running one.`,
      'Set kube_network_plugin: cni, which leaves the network as it is.',
    );
  }
  if (cluster.kubeProxy && live.objects['DaemonSet/kube-proxy'] === undefined)
    findings.refuse('The cluster has no kube-proxy, and the inventory has one.', 'Set kube_proxy_remove: true.');
}

function checkControlPlane({ cluster, host, release }: NodeScope, found: Found, findings: Findings): void {
  const server = (flag: string): string | undefined => podFlag(found, 'kube-apiserver', flag);
  const stacked = Object.keys(found.seen.manifests.etcd ?? {}).length > 0;
  const advertised = host.settings.controlPlane?.advertiseAddress ?? host.addresses[0];
  const keys = server('--encryption-provider-config');
  const ownKeys = [KUBERNETES.encryptionConfig, `${cluster.certDir}/secrets_encryption.yaml`];
  const controller = (flag: string): string | undefined => podFlag(found, 'kube-controller-manager', flag);
  const prefix = host.settings.controlPlane?.controllerManager.flags['node-cidr-mask-size-ipv4'];
  const livePrefix = prefix && (controller('--node-cidr-mask-size-ipv4') ?? controller('--node-cidr-mask-size'));
  refuseUntrue(
    [
      ["The prefix of a node's pod range", prefix, livePrefix, 'kube_network_node_prefix'],
      ["The API server's port", cluster.api.port, server('--secure-port'), 'kube_apiserver_port'],
      ['Its advertised address', advertised, server('--advertise-address'), '`ip`, or kube_apiserver_address'],
      ['The certificate folder', cluster.certDir, certDirOf(found), 'kube_cert_dir'],
      ["etcd's deployment", cluster.etcd.deployment, stacked ? 'stacked' : 'host', 'etcd_deployment_type'],
    ],
    findings,
    host.name,
  );
  if (cluster.encryption && !ownKeys.includes(keys ?? '')) {
    const remedy = 'Take kube_encrypt_secret_data out. What the API server has is kept.';
    findings.refuse('It does not encrypt Secrets with the file that the inventory implies.', remedy, host.name);
  }
  if (keys !== undefined && !ownKeys.includes(keys)) {
    const remedy = 'Keep a copy of it: Secrets in a backup cannot be read without it.';
    findings.warn(`The keys in ${keys} are kept, and are not part of a backup.`, remedy, host.name);
  }
  const kubeadm = found.programs.kubeadm?.version;
  if (kubeadm === undefined || minorOf(kubeadm) !== minorOf(release.kubernetes)) {
    findings.block(
      `Its kubeadm is ${kubeadm ?? 'missing'}, and it runs Kubernetes ${release.kubernetes}.`,
      'Finish the upgrade that was begun, or install the kubeadm of that release.',
      host.name,
    );
  }
}

function checkNode(scope: NodeScope, found: Found, live: LiveCluster, findings: Findings): void {
  const { host } = scope;
  const { seen, commands, programs } = found;
  const node = live.nodes.find(({ name }) => name === (found.nodeName ?? host.nodeName));
  const { root = '/var/lib/containerd', state = '/run/containerd', version, plugins } = runtimeTable(found);
  const { rootDir, stateDir } = host.settings.containerd;
  refuseUntrue(
    [
      ["Its Node's name", host.nodeName, found.nodeName, 'kube_override_hostname'],
      ["Its Node's address", host.addresses[0], node?.addresses[0], '`ip`'],
      ["containerd's root folder", rootDir, root, 'containerd_storage_dir'],
      ["containerd's state folder", stateDir, state, 'containerd_state_dir'],
    ],
    findings,
    host.name,
  );
  if (node && !node.runtime.startsWith('containerd:')) {
    findings.refuse(`It runs ${node.runtime}, and Keelson adopts only nodes with containerd.`, undefined, host.name);
  } else if (node === undefined || commands.kubelet === undefined || !programs.containerd || !programs.ctr) {
    const fault = node ? 'Its kubelet or containerd does not run, or it lacks ctr.' : 'The cluster has no Node for it.';
    findings.block(fault, 'Mend that, or leave the host out with --limit.', host.name);
  }
  if (plugins !== undefined && Number(version ?? 1) < 2) {
    const remedy = 'Rewrite it for `version = 2`. containerd 2 does not read it either.';
    findings.refuse("containerd's configuration is in version 1 of its format.", remedy, host.name);
  }
  const flags = flagsIn(commands.kubelet ?? []);
  if (flags['--root-dir'] !== undefined && flags['--root-dir'] !== KUBERNETES.kubeletDir)
    findings.warn(`Its kubelet keeps its data in ${flags['--root-dir']}, which a reset leaves.`, undefined, host.name);
  if (Object.keys(seen.kubeletConfig).length === 0 && commands.kubelet)
    findings.refuse("Its kubelet reads no configuration file, as kubeadm's do.", undefined, host.name);
}

export function checkHost(scope: NodeScope, found: Found, live: LiveCluster, findings: Findings): void {
  const { cluster, host } = scope;
  const origins = originsOf(scope);
  const runsKubelet = found.seen.kubeletEndpoint !== undefined;
  if (origins.length === 0) {
    findings.refuse('It is not laid out in a way that Keelson knows.', 'Take it out of the inventory.', host.name);
    return;
  }
  if (isControlPlane(found) !== host.roles.controlPlane || runsKubelet !== isNode(host)) {
    const role = isControlPlane(found) ? 'a control plane' : runsKubelet ? 'a worker' : 'not a node';
    findings.refuse(`It is ${role}, and the inventory says otherwise.`, 'Correct its groups.', host.name);
    return;
  }
  for (const version of kubernetesVersions(found.seen).filter((one) => supportOf(one) === 'unsupported'))
    findings.refuse(`It runs Kubernetes ${version}, which Keelson does not support.`, undefined, host.name);
  if (host.roles.controlPlane) checkControlPlane(scope, found, findings);
  if (staticPodsOf(scope).includes('etcd')) {
    const dataDir = podFlag(found, 'etcd', '--data-dir');
    refuseUntrue([["etcd's data folder", cluster.etcd.dataDir, dataDir, 'etcd_data_dir']], findings, host.name);
  }
  if (isNode(host)) checkNode(scope, found, live, findings);
  for (const origin of origins) origin.check?.(scope, found, findings);
}
