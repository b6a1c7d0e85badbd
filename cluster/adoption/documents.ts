/** The first records of a host's kubelet configuration, static pods and certificate. */
import { posix } from 'node:path';
import ipaddr from 'ipaddr.js';
import { asSet } from '../host-drift.ts';
import { isObject, type Json, type JsonObject } from '../json.ts';
import type { Observation } from '../facts.ts';
import type { StaticPod } from '../layout.ts';
import { certificateNames, normalName } from '../render/kubeadm.ts';
import { kubeletConfig } from '../render/kubelet-config.ts';
import { hostOf } from '../endpoints.ts';
import type { NodeScope } from '../scope.ts';
import { at, compare, leaves, without, type Applied } from '../settings.ts';
import { podView, wantedPod } from '../static-pods.ts';
import { baseline, beyond } from './baseline.ts';
import { isBlank, sameMeaning } from './meaning.ts';

/** What kubeadm writes there by itself. */
const USUAL_KUBELET: JsonObject = {
  authentication: { anonymous: { enabled: false }, webhook: { enabled: true } },
  authorization: { mode: 'Webhook' },
  healthzBindAddress: '127.0.0.1',
  healthzPort: 10248,
};

/** It fills in each field that nobody set with a blank, and only where a blank cannot be a choice. */
function isFiller(config: JsonObject, path: string[]): boolean {
  const value = at(config, ...path);
  return isBlank(value) && (value !== false || path[0] === 'logging');
}

export function kubeletBaseline({ cluster, host, release }: NodeScope, seen: Observation): Applied {
  const { kubeletConfig: live, machine } = seen;
  const stated = host.settings.kubelet.config;
  // Turning NodeLocal DNSCache on is not a default: where the cluster had none, it is off.
  const isStated = (path: string[]): boolean =>
    at(stated, ...path) !== undefined || (path[0] === 'clusterDNS' && cluster.dns.cacheAddress !== undefined);
  return baseline(
    kubeletConfig(cluster, host, machine, release.kubernetes),
    live,
    (path) => (isStated(path) ? 'stated' : 'waived'),
    beyond(live, USUAL_KUBELET, (path) => isFiller(live, path)),
  );
}

/** They say how a member once joined, or which of a host's pairs reaches etcd. Keelson's rendering serves as well. */
const SUPERSEDED = ['--initial-cluster', '--initial-cluster-state', '--etcd-certfile', '--etcd-keyfile'];

/** Two mounts at one path would make the pod invalid, so one that Keelson has under another name is not kept. */
function namesOfDoubles(pod: StaticPod, live: JsonObject, rendered: JsonObject): Map<string, string> {
  const mounts = (view: JsonObject): [string, unknown][] => {
    const all = at(view, 'spec', 'containers', `[${pod}]`, 'volumeMounts');
    return Object.entries(isObject(all) ? all : {}).map(([name, mount]) => [name, at(mount, 'mountPath')]);
  };
  return new Map(
    mounts(live).flatMap(([name, path]) => {
      const [ours] = mounts(rendered).find(([, other]) => other === path) ?? [];
      return ours === undefined || ours === name ? [] : [[name, ours]];
    }),
  );
}

/** The file on the host that the pod sees at a path. */
function hostPathOf(pod: StaticPod, view: JsonObject, inside: string): string | undefined {
  const all = at(view, 'spec', 'containers', `[${pod}]`, 'volumeMounts');
  const [nearest] = Object.entries(isObject(all) ? all : {})
    .map(([name, mount]) => ({ name, folder: String(at(mount, 'mountPath')).replace(/\/$/, '') }))
    .filter(({ folder }) => `${inside}/`.startsWith(`${folder}/`))
    .sort((a, b) => b.folder.length - a.folder.length);
  const outside = nearest && at(view, 'spec', 'volumes', nearest.name, 'hostPath', 'path');
  return outside ? posix.join(String(outside), inside.slice(nearest.folder.length)) : undefined;
}

/** The flags and volumes of Keelson's that lead where the live pod's do. Kubespray mounts a file's whole folder. */
function leadingAlike(pod: StaticPod, live: JsonObject, rendered: JsonObject): string[] {
  const field = (view: JsonObject, ...path: string[]): Json | undefined =>
    at(view, 'spec', 'containers', `[${pod}]`, ...path);
  const mounts = field(rendered, 'volumeMounts');
  return Object.entries(isObject(mounts) ? mounts : {}).flatMap(([name, mount]) => {
    // A volume that is there for a flag's sake has the flag's name.
    const [flag, inside] = [`--${name.slice(1, -1)}`, String(at(mount, 'mountPath'))];
    const named = field(rendered, 'command', flag) === inside;
    const theirs = hostPathOf(pod, live, String(field(live, 'command', flag)));
    const isOther = named && field(live, 'volumeMounts', name) === undefined;
    return isOther && theirs !== undefined && theirs === hostPathOf(pod, rendered, inside) ? [name, flag] : [];
  });
}

/** `rendered` is what the host's own kubeadm makes of the spec, so what differs from it is somebody's doing. */
export function podBaseline(scope: NodeScope, seen: Observation, pod: StaticPod, rendered: JsonObject): Applied {
  const [wanted, live] = [wantedPod(scope, pod), podView(pod, seen.manifests[pod] ?? {})];
  const doubles = [...namesOfDoubles(pod, live, rendered), leadingAlike(pod, live, rendered)].flat();
  const hasOneMask = at(live, 'spec', 'containers', `[${pod}]`, 'command', '--node-cidr-mask-size') !== undefined;
  // The type of a volume only says what the kubelet checks before it mounts it.
  const isAsGood = (path: string[]): boolean =>
    (hasOneMask && path.at(-1) === '--node-cidr-mask-size-ipv4') ||
    (path.slice(-2).join() === 'hostPath,type' && at(live, ...path.slice(0, -1)) !== undefined);
  const superseded = (path: string[]): boolean =>
    path.some((key) => doubles.includes(key)) ||
    (SUPERSEDED.includes(path.at(-1) ?? '') && (pod === 'etcd' || scope.cluster.etcd.deployment === 'host'));
  const asRendered = (path: string[]): boolean => {
    const [made, found] = [at(rendered, ...path), at(live, ...path)];
    return made === undefined ? found === undefined : sameMeaning(path, made, found);
  };
  const { kept } = compare(wanted, { asked: wanted, got: rendered, kept: {} }, live);
  const needless = leaves(kept).filter((path) => superseded(path) || asRendered(path));
  return baseline(
    wanted,
    live,
    (path) => (superseded(path) || asRendered(path) || isAsGood(path) ? 'deferred' : 'stated'),
    without(kept, needless),
  );
}

function isWithin(name: string, ranges: string[]): boolean {
  if (!ipaddr.isValid(name)) return false;
  const address = ipaddr.parse(name);
  return ranges
    .map((text) => ipaddr.parseCIDR(text))
    .some((range) => range[0].kind() === address.kind() && address.match(range));
}

export function certificateBaseline(scope: NodeScope, seen: Observation): Applied {
  const { api, dnsDomain, network } = scope.cluster;
  const endpoints = [api.externalEndpoint, api.inClusterEndpoint].flatMap((one) => (one ? hostOf(one) : []));
  // Clients use the balancer's name, so its address need not be there.
  const asked = api.certificateNames.filter((name) => name !== api.externalHostsEntry?.address);
  const stated = [...asked, ...endpoints, ...(api.localBalancer ? ['127.0.0.1'] : [])].map(normalName);
  const service = ['kubernetes', 'kubernetes.default', 'kubernetes.default.svc', `kubernetes.default.svc.${dnsDomain}`];
  return baseline(
    asSet(certificateNames(scope)),
    asSet(seen.certificateNames),
    ([name = '']) => (stated.includes(name) ? 'stated' : 'deferred'),
    asSet(seen.certificateNames.filter((name) => !service.includes(name) && !isWithin(name, network.serviceSubnets))),
  );
}
