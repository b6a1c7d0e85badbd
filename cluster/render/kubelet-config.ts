import semver from 'semver';
import { merge, type JsonObject } from '../json.ts';
import { KUBERNETES } from '../layout.ts';
import type { Machine } from '../machine.ts';
import { clusterNameservers } from '../nameservers.ts';
import { criEndpoint } from '../runtimes/table.ts';
import type { ClusterSpec, HostSpec } from '../spec.ts';
import { PODS_RESOLV_CONF, sparesPods } from './resolver.ts';

/** From 1.35 the kubelet and kubeadm refuse cgroup v1 unless they are told not to. */
export function needsCgroupV1Waiver(machine: Machine, kubernetes: string): boolean {
  return machine.cgroupVersion === 1 && semver.gte(kubernetes, '1.35.0');
}

/** What the inventory decides. It repeats kubeadm's essentials, so that they return when an override is dropped. */
export function baseKubeletConfig(cluster: ClusterSpec, host: HostSpec): JsonObject {
  return merge(
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      authentication: { x509: { clientCAFile: `${KUBERNETES.pki}/ca.crt` } },
      cgroupDriver: 'systemd',
      clusterDNS: clusterNameservers(cluster),
      clusterDomain: cluster.dnsDomain,
      containerRuntimeEndpoint: criEndpoint(host),
      rotateCertificates: true,
      staticPodPath: KUBERNETES.manifests,
    },
    host.settings.kubelet.config,
  );
}

export function kubeletConfig(cluster: ClusterSpec, host: HostSpec, machine: Machine, kubernetes: string): JsonObject {
  const config = baseKubeletConfig(cluster, host);
  const usesStub = machine.resolvedStub && (config.resolvConf ?? '/etc/resolv.conf') === '/etc/resolv.conf';
  return merge(
    needsCgroupV1Waiver(machine, kubernetes) ? { failCgroupV1: false } : {},
    host.settings.kubelet.bindsNodeAddress ? { address: host.addresses[0] ?? host.accessAddress } : {},
    config,
    usesStub ? { resolvConf: '/run/systemd/resolve/resolv.conf' } : {},
    sparesPods(host) ? { resolvConf: PODS_RESOLV_CONF } : {},
  );
}
