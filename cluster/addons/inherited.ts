/** The networks and add-ons that an adopted cluster came with. */
import { isObject, same, type JsonObject } from '../json.ts';
import type { Findings } from '../planner/findings.ts';
import { at } from '../settings.ts';
import type { ClusterSpec } from '../spec.ts';
import { isWithheld } from '../take-over.ts';
import { find, label, refOf } from './objects.ts';
import type { AddonRecord } from './record.ts';
import { moduleOf, type AddonSpec, type ModuleName } from './table.ts';

/** An object in the API, by kubectl's word for its kind. */
export interface Trace {
  resource: 'daemonset' | 'deployment' | 'replicaset' | 'customresourcedefinition' | 'runtimeclass';
  namespace?: string;
  name: string;
}

interface Mark {
  resource: Trace['resource'];
  names: RegExp;
}

/** What shows that one runs, in whatever namespace, under Kubespray's names and its makers'. */
const MARKS: Record<Exclude<ModuleName, 'listed' | 'custom-cni'>, Mark> = {
  calico: { resource: 'daemonset', names: /^calico-node$/ },
  cilium: { resource: 'daemonset', names: /^cilium$/ },
  flannel: { resource: 'daemonset', names: /^kube-flannel/ },
  'kube-router': { resource: 'daemonset', names: /^kube-router$/ },
  multus: { resource: 'daemonset', names: /^kube-multus/ },
  'coredns-secondary': { resource: 'deployment', names: /^coredns-secondary$/ },
  nodelocaldns: { resource: 'daemonset', names: /^node-?local-?dns(-second)?$/ },
  'dns-autoscaler': { resource: 'deployment', names: /^(kube-)?dns-autoscaler(-secondary)?$/ },
  'gateway-api': { resource: 'customresourcedefinition', names: /^gateways\.gateway\.networking\.k8s\.io$/ },
  // Beside Calico's BGP it runs without its speaker.
  metallb: { resource: 'customresourcedefinition', names: /^(ip)?addresspools\.metallb\.io$/ },
  'ingress-nginx': { resource: 'daemonset', names: /^ingress-nginx-controller$/ },
  'cert-manager': { resource: 'deployment', names: /^cert-manager$/ },
  'local-path-provisioner': { resource: 'deployment', names: /^local-path-provisioner$/ },
  'local-volume-provisioner': { resource: 'daemonset', names: /^local-volume-provisioner$/ },
  'metrics-server': { resource: 'deployment', names: /^metrics-server$/ },
  'node-feature-discovery': { resource: 'deployment', names: /node-feature-discovery-master$/ },
  registry: { resource: 'replicaset', names: /^registry$/ },
  dashboard: { resource: 'deployment', names: /^kubernetes-dashboard$/ },
  argocd: { resource: 'deployment', names: /^argocd-server$/ },
  'runtime-classes': { resource: 'runtimeclass', names: /^(gvisor|kata.*|crun|youki)$/ },
};

export const INHERITABLE = [...Object.keys(MARKS), 'custom-cni'];

function markOf(module: string): Mark | undefined {
  return (MARKS as Record<string, Mark>)[module];
}

/** Those that may be somebody else's. One that Keelson has begun to apply is its own for good. */
export function unclaimed(cluster: ClusterSpec, wanted: AddonSpec[], records: AddonRecord[]): AddonSpec[] {
  // `all` hands over what runs, and the inventory's network may be no more than a default.
  const isOpen = (addon: AddonSpec): boolean =>
    isWithheld(cluster, addon.name) || (isMainNetwork(addon) && !cluster.takeOver?.includes(addon.name));
  return wanted.filter(
    (addon) => INHERITABLE.includes(addon.module) && isOpen(addon) && !records.some(({ name }) => name === addon.name),
  );
}

export function resourcesToList(addons: AddonSpec[]): Trace['resource'][] {
  return [...new Set(addons.flatMap(({ module }) => markOf(module)?.resource ?? []))];
}

/** A cluster that runs has a network, whatever it is called, and a second one would break it. */
function isMainNetwork(addon: AddonSpec): boolean {
  return moduleOf(addon).phase === 'network' && addon.module !== 'multus' && addon.module !== 'gateway-api';
}

/** Of the unclaimed, those that stay untouched. The rest do not run there, and are installed as on any cluster. */
export function inherited(cluster: ClusterSpec, addons: AddonSpec[], traces: Trace[], findings: Findings): AddonSpec[] {
  return addons.filter((addon) => {
    const mark = markOf(addon.module);
    if (!mark || traces.some(({ resource, name }) => resource === mark.resource && mark.names.test(name)))
      return isWithheld(cluster, addon.name);
    if (!isMainNetwork(addon)) return false;
    findings.warn(
      `The inventory has the network ${addon.name}, and the cluster does not run it.`,
      'If the network is your own, set kube_network_plugin: cni.',
    );
    return true;
  });
}

/** The workloads of networks and of DNS that talk to the API, and without which no other pod could be restarted. */
export function foundationsAmong(traces: Trace[]): Trace[] {
  const marks = (['calico', 'cilium', 'flannel', 'kube-router', 'multus', 'coredns-secondary'] as const).map(
    (module) => MARKS[module],
  );
  const helpers: Mark = { resource: 'deployment', names: /^(calico-(typha|kube-controllers)|cilium-operator)$/ };
  return traces.filter(({ resource, name }) =>
    [...marks, helpers].some((mark) => mark.resource === resource && mark.names.test(name)),
  );
}

/** Kubespray gives each node certificates of its own for a Calico on etcd, and writes etcd's members into it. */
export function checkInheritedCalico(addons: AddonSpec[], joining: string[], findings: Findings): void {
  const settings = addons.find(({ module }) => module === 'calico')?.settings;
  if (joining.length === 0 || !isObject(settings) || settings.datastore !== 'etcd') return;
  findings.warn(
    `Calico keeps its data in etcd, and cannot start on ${joining.join(', ')} without a certificate for it.`,
    'Copy /etc/calico/certs there from another node, or move Calico to calico_datastore: kdd first.',
  );
}

/** The API would turn such a workload away only after the objects before it had been changed. */
export function checkSelectors(name: string, objects: JsonObject[], live: JsonObject[], findings: Findings): void {
  for (const object of objects.filter(({ apiVersion }) => apiVersion === 'apps/v1')) {
    const [wanted, found] = [object, find(live, refOf(object))].map((one) => at(one, 'spec', 'selector'));
    if (wanted === undefined || found === undefined || same(wanted, found)) continue;
    findings.refuse(
      `${name}: ${label(refOf(object))} selects its pods by ${JSON.stringify(found)}, which cannot become ${JSON.stringify(wanted)}.`,
      'Delete it just before you apply, which stops its pods until then, or leave it as it is.',
    );
  }
}
