import type { Login } from '../../cluster/login.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { HostSettings, HostSpec, Spec } from '../../cluster/spec.ts';
import { checkAddons } from '../checks/addons.ts';
import { addonsOf } from '../addons/index.ts';
import { checkCombinations } from '../checks/combinations.ts';
import { checkMembers } from '../checks/members.ts';
import { checkNames } from '../checks/names.ts';
import { checkRanges } from '../checks/ranges.ts';
import { checkRendering } from '../checks/rendering.ts';
import { checkUnbuilt } from '../checks/unbuilt.ts';
import { ClusterScope } from '../cluster-scope.ts';
import { rolesOf, type Members } from '../members.ts';
import type { Reader } from '../reader.ts';
import { completeRuntimes } from '../runtimes/cluster.ts';
import { runtimeSettingsOf } from '../runtimes/host.ts';
import { HostScope, sharedAmongHosts } from '../scope.ts';
import { withSystems } from '../systems/hosts.ts';
import { backupOf } from './backup.ts';
import { clusterOf } from './cluster.ts';
import { containerdOf } from './containerd.ts';
import { controlPlaneOf } from './control-plane.ts';
import { etcdMemberOf, metricsServiceOf } from './etcd-member.ts';
import { nodeSettingsOf, proxyOf, type Node, type Surroundings } from './host.ts';
import { kubeVipOf } from './kube-vip.ts';
import { nodePortRangeOf, subnetsOf } from './network.ts';
import { addressesOf, nodeNameOf } from './node-addresses.ts';
import { takeOverOf } from './take-over.ts';

export interface Ingredients {
  request: InventoryRequest;
  members: Members;
  /** The host that a setting of the whole cluster is evaluated for. */
  firstHost: string;
  selected: ReadonlySet<string>;
  loginOf(host: string): Login;
}

const REFLECTOR_TAINT = 'node-role.kubernetes.io/calico-rr:NoSchedule';

/** Each part is shared on its own, so that a label for every host does not cost a kubelet configuration for every host. */
function settingsMaker(reader: Reader, around: Surroundings, { reflectors }: Members): (node: Node) => HostSettings {
  const ofWorker = sharedAmongHosts(reader, (scope) =>
    nodeSettingsOf(scope, around, { controlPlane: false, worker: true }),
  );
  const runtime = sharedAmongHosts(reader, (scope) => ({
    containerd: containerdOf(scope),
    runtime: runtimeSettingsOf(scope, around),
    proxy: proxyOf(scope, around),
  }));
  const metadata = sharedAmongHosts(reader, (scope) => ({
    labels: scope.get('node_labels'),
    taints: scope.get('node_taints'),
  }));
  const byMetadata = new Map<object, HostSettings>();
  return (node) => {
    const { name, roles } = node;
    const scope = new HostScope(reader, name);
    const [marks, ofRuntime] = [metadata(name), runtime(name)];
    const ofNode = roles.controlPlane ? nodeSettingsOf(scope, around, roles) : ofWorker(name);
    const plain = !roles.controlPlane && !roles.etcd && !reflectors.has(name);
    const known = plain ? byMetadata.get(marks) : undefined;
    if (known?.kubelet === ofNode.kubelet && known.containerd === ofRuntime.containerd) return known;
    const settings: HostSettings = { ...marks, ...ofRuntime, ...ofNode };
    if (roles.controlPlane) settings.controlPlane = { ...controlPlaneOf(scope, around), kubeVip: kubeVipOf(scope) };
    if (reflectors.has(name)) settings.taints = [...marks.taints, REFLECTOR_TAINT];
    if (roles.etcd) settings.etcd = etcdMemberOf(scope, node, around.cluster.etcd);
    if (plain) byMetadata.set(marks, settings);
    return settings;
  };
}

export function buildSpec(reader: Reader, { request, members, firstHost, selected, loginOf }: Ingredients): Spec {
  const scope = new ClusterScope(reader, firstHost, members);
  const subnets = subnetsOf(scope);
  const cluster = clusterOf(scope, request, subnets, new Set([...members.controlPlanes, ...members.workers]).size);

  const certainAddresses = new Map<string, string[]>();
  const nodes = members.all.flatMap((name): Node[] => {
    const roles = rolesOf(members, name, cluster.etcd.deployment);
    if (!roles.controlPlane && !roles.worker && !roles.etcd) return [];
    const [own, login] = [new HostScope(reader, name), loginOf(name)];
    const { certain, addresses, accessAddress } = addressesOf(own, subnets, login);
    certainAddresses.set(name, certain);
    return [{ name, nodeName: nodeNameOf(own), roles, selected: selected.has(name), login, addresses, accessAddress }];
  });
  const settingsOf = settingsMaker(reader, { scope, cluster, subnets, nodes }, members);
  const hosts = withSystems(
    reader,
    cluster,
    nodes.map((node): HostSpec => ({ settings: settingsOf(node), ...node })),
  );
  cluster.certificates.approveKubeletServing &&= hosts.some(
    ({ settings }) => settings.kubelet.config.serverTLSBootstrap === true,
  );

  if (scope.get('cilium_deploy_additionally')) cluster.network.besideCilium = true;
  cluster.network.nodePortRange = nodePortRangeOf(hosts);
  cluster.takeOver = takeOverOf(scope);
  cluster.etcd.metricsService = metricsServiceOf(scope, nodes);

  const spec: Spec = { cluster, hosts };
  completeRuntimes(scope, spec);
  spec.addons = addonsOf(scope, spec);
  checkMembers(scope, spec, members, certainAddresses);
  checkRanges(scope, spec, subnets, certainAddresses);
  checkCombinations(scope, spec);
  checkAddons(scope, spec);
  checkRendering(scope, spec);
  checkUnbuilt(scope, members);
  // No part of the spec, and read here so that `validate` reports a bad value.
  backupOf(scope);
  checkNames(scope, spec);
  return spec;
}
