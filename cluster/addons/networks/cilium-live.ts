/** What a running Cilium would not survive. */
import semver from 'semver';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import { find } from '../objects.ts';
import { runningVersion } from '../running.ts';
import { configMap, daemonSet } from './agent.ts';

export const AGENT = daemonSet('cilium');
export const CONFIG = configMap('cilium-config');

function refusal(message: string, remedy: string): Problem[] {
  return [{ severity: 'error', message, remedy }];
}

export function checkRelease(live: JsonObject[]): Problem[] {
  const agent = find(live, AGENT);
  if (!agent || at(agent, 'metadata', 'annotations', 'meta.helm.sh/release-name') === 'cilium') return [];
  return refusal(
    'The cluster runs a Cilium that is not the Helm release kube-system/cilium, as Kubespray made it up to 2.27.',
    'Move it to that release first, or set kube_network_plugin: cni to leave it as it is.',
  );
}

export function checkStep(live: JsonObject[], version: string): Problem[] {
  const running = runningVersion(live, AGENT);
  if (running === undefined) return [];
  const distance = semver.minor(version) - semver.minor(running);
  if (Math.abs(distance) <= 1) return [];
  return refusal(
    `Cilium moves one minor release at a time, and ${version} is ${Math.abs(distance)} from the running ${running}.`,
    `Set cilium_version to the last release of 1.${semver.minor(running) + Math.sign(distance)} first.`,
  );
}

/** Nodes keep the ranges that they were given. */
export function checkAddresses(live: JsonObject[], values: JsonObject): Problem[] {
  const running = (key: string): string | undefined => at(find(live, CONFIG), 'data', key)?.toString();
  const wanted = (key: string, ...path: string[]): string =>
    String(at(values, 'extraConfig', key) ?? at(values, 'ipam', ...path));
  const [was, mode] = [running('ipam'), wanted('ipam', 'mode')];
  if (was !== undefined && was !== mode) {
    return refusal(`Cilium's IPAM mode is ${was}, and cannot become ${mode}.`, `Set cilium_ipam_mode: ${was}.`);
  }
  if (was !== 'cluster-pool') return [];
  return ['4', '6'].flatMap((family) => {
    const suffix = family === '6' ? '_ipv6' : '';
    const [poolKey, sizeKey] = [`cluster-pool-ipv${family}-cidr`, `cluster-pool-ipv${family}-mask-size`];
    const pools = wanted(poolKey, 'operator', `clusterPoolIPv${family}PodCIDRList`).split(/[\s,]+/);
    const lost = (running(poolKey)?.split(/[\s,]+/) ?? []).filter((pool) => pool !== '' && !pools.includes(pool));
    if (lost.length > 0) {
      return refusal(
        `Cilium's nodes have their ranges from ${lost.join(' and ')}, which the inventory lacks.`,
        `Set cilium_pool_cidr${suffix}: [${running(poolKey)?.replaceAll(' ', ', ')}]. More ranges can be added to that list.`,
      );
    }
    const [size, wantedSize] = [running(sizeKey), wanted(sizeKey, 'operator', `clusterPoolIPv${family}MaskSize`)];
    if (size === undefined || size === wantedSize) return [];
    return refusal(
      `Cilium gives each node a /${size}, and that cannot become /${wantedSize}.`,
      `Set cilium_pool_mask_size${suffix}: ${size}.`,
    );
  });
}

/** Keys of its ConfigMap on which all nodes must agree, the values that set them, and their defaults. */
const DATAPATH = [
  ['kube-proxy-replacement', 'kubeProxyReplacement', 'false'],
  ['routing-mode', 'routingMode', 'tunnel'],
  ['tunnel-protocol', 'tunnelProtocol', 'vxlan'],
] as const;

export function checkDatapath(live: JsonObject[], values: JsonObject): Problem[] {
  return DATAPATH.flatMap(([key, value, byDefault]) => {
    const was = at(find(live, CONFIG), 'data', key);
    const wanted = String(at(values, 'extraConfig', key) ?? values[value] ?? byDefault);
    if (was === undefined || was === wanted) return [];
    const message = `Cilium's ${key} changes from ${String(was)} to ${wanted}, which breaks connections meanwhile.`;
    return [{ severity: 'warning', message, remedy: 'Plan for an outage, and reboot each node afterwards.' }];
  });
}
