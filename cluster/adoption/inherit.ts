/** Lays what the hosts' records say over the spec of an adopted cluster, so that every operation knows it. */
import { reached, recordOf, type Facts } from '../facts.ts';
import { merge } from '../json.ts';
import type { HostSpec, Spec } from '../spec.ts';
import type { HostLayout, Inheritance } from './record.ts';
import { origins } from './table.ts';

/** A record that a cut-off adoption left, before the host became a member, counts for nothing. */
export function inheritanceOf(hosts: Facts['hosts']): Inheritance | undefined {
  return [...hosts.values()].map((one) => recordOf(one) && reached(one)?.adoption?.cluster).find(Boolean);
}

export function layoutsOf(hosts: Facts['hosts']): Map<string, HostLayout> {
  return new Map(
    [...hosts].flatMap(([name, facts]) => {
      const layout = reached(facts)?.adoption?.layout;
      return layout ? [[name, layout]] : [];
    }),
  );
}

/** A host that Keelson joins gets its siblings' configuration of the runtime, and so its format. */
function newLayout(host: HostSpec, hosts: HostSpec[], layouts: ReadonlyMap<string, HostLayout>): HostLayout {
  const known = hosts.filter(({ name }) => layouts.get(name)?.runtimeFormat !== undefined);
  const sibling = known.find(({ roles }) => roles.controlPlane === host.roles.controlPlane) ?? known[0];
  const { runtimeFormat, readsMirrors, ownPause, swap, bound } = layouts.get(sibling?.name ?? '') ?? {};
  const localAddress = bound && host.roles.controlPlane ? host.addresses[0] : undefined;
  return { origins: {}, execStart: {}, runtimeFormat, readsMirrors, ownPause, swap, bound, localAddress };
}

export function inherit(spec: Spec, adopted: Inheritance, layouts: ReadonlyMap<string, HostLayout>): Spec {
  const { kubeadm } = spec.cluster;
  const clusterConfig = merge(adopted.clusterConfig ?? {}, kubeadm.clusterConfig);
  const hosts = spec.hosts.map((host): HostSpec => {
    const layout = layouts.get(host.name) ?? newLayout(host, spec.hosts, layouts);
    const { system, kubelet } = host.settings;
    const disableSwap = system.disableSwap && (!layout.swap || kubelet.config.failSwapOn === true);
    return { ...host, settings: { ...host.settings, system: { ...system, disableSwap }, adopted: layout } };
  });
  const whole = { ...spec, hosts, cluster: { ...spec.cluster, adopted, kubeadm: { ...kubeadm, clusterConfig } } };
  for (const origin of origins()) {
    const remembered = adopted.origins[origin.name];
    if (remembered) origin.amend?.(whole, remembered);
  }
  return whole;
}
