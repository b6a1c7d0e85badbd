/** The first records of what an adopted cluster keeps in its API. */
import { externalEndpoint } from '../endpoints.ts';
import type { LiveCluster, LiveNode } from '../facts.ts';
import type { JsonObject } from '../json.ts';
import { APPLIED, metadataOf, wantedMetadata } from '../node-metadata.ts';
import { at, type Applied } from '../settings.ts';
import { liveParts, publishedEndpoint, wantedParts, type PartName, type SharedScope } from '../shared-objects.ts';
import type { HostSpec } from '../spec.ts';
import { baseline, beyond, type Treatment } from './baseline.ts';
import { missesBalancer } from './endpoints.ts';
import { isBlank } from './meaning.ts';

/** What kubeadm writes there by itself. */
const USUAL: Partial<Record<PartName, JsonObject>> = {
  'kubeadm-config': {
    caCertificateValidityPeriod: '87600h',
    certificateValidityPeriod: '8760h',
    encryptionAlgorithm: 'RSA-2048',
  },
  'kube-proxy': { bindAddress: '0.0.0.0' },
};

/** Keelson's value has to be there before a control plane joins, and does the same work. */
function isForJoins([field, part]: string[]): boolean {
  return field === 'controlPlaneEndpoint' || field === 'kubernetesVersion' || (field === 'etcd' && part === 'external');
}

/** CoreDNS has no record until it is handed over. */
export function objectBaselines(scope: SharedScope, live: LiveCluster): Record<string, Applied> {
  const { cluster, controlPlanes } = scope;
  const wanted = wantedParts(scope, externalEndpoint(cluster, controlPlanes, publishedEndpoint(live)));
  const found = liveParts(live);
  const endpoint = (part: 'cluster-info' | 'kube-proxy-pods', otherwise: Treatment): Treatment =>
    missesBalancer(scope, String(wanted[part].endpoint), String(found[part].endpoint)) ? 'stated' : otherwise;
  // The hosts' own files say whether the inventory is true. These two only start off the hosts that join.
  const treatments: Record<Exclude<PartName, 'coredns'>, (path: string[]) => Treatment> = {
    'kubeadm-config': (path) =>
      isForJoins(path) || at(found['kubeadm-config'], ...path) === undefined ? 'deferred' : 'waived',
    'kubelet-config': () => 'waived',
    'cluster-info': () => endpoint('cluster-info', 'deferred'),
    'kube-proxy': (path) => (at(cluster.kubeProxy, ...path) === undefined ? 'waived' : 'stated'),
    'kube-proxy-pods': ([field]) => (field === 'endpoint' ? endpoint('kube-proxy-pods', 'waived') : 'stated'),
    'etcd-metrics': () => 'deferred',
  };
  return Object.fromEntries(
    Object.entries(treatments).map(([name, treat]) => {
      const [own, theirs, usual] = [wanted[name as PartName], found[name as PartName], USUAL[name as PartName]];
      const isIgnored = (path: string[]): boolean => isBlank(at(theirs, ...path)) || isForJoins(path);
      const unexplained = usual && Object.keys(own).length > 0 ? beyond(theirs, usual, isIgnored) : {};
      return [name, baseline(own, theirs, treat, unexplained)];
    }),
  );
}

/** Notes as Keelson's own the labels and taints that are as the inventory says. */
export function nodeAnnotations(host: HostSpec, node: LiveNode): Record<string, string> {
  const wanted = wantedMetadata(host);
  const live = metadataOf(node);
  const { asked } = baseline(wanted, live, () => 'stated', {});
  return { [APPLIED]: JSON.stringify(asked) };
}
