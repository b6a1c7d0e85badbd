/** The configuration that calico-node installs for the container runtime. */
import { isObject, type Json, type JsonObject } from '../../json.ts';
import { Refused } from '../../problem.ts';
import { listAt, patched } from '../patch.ts';
import { CONFIG, liveData, parsed } from './live.ts';
import { isIpv6, type CalicoInput, type CalicoSettings } from './settings.ts';

/** Calico's manifests leave the MTU as a bare word, which is not JSON. */
function cniConfigIn(text: Json | undefined): JsonObject | undefined {
  const config = parsed(String(text).replace('__CNI_MTU__', '0'));
  return isObject(config) ? config : undefined;
}

export function liveCniConfig(input: CalicoInput): JsonObject | undefined {
  return cniConfigIn(liveData(input, CONFIG, 'cni_network_config'));
}

function ipamOf({ cni, pools }: CalicoSettings): JsonObject {
  if (cni.hostLocal) {
    const ranges = pools.map((pool) => [{ subnet: isIpv6(pool) ? 'usePodCidrIPv6' : 'usePodCidr' }]);
    return { type: 'host-local', ranges };
  }
  return { type: 'calico-ipam', assign_ipv4: String(!pools.every(isIpv6)), assign_ipv6: String(pools.some(isIpv6)) };
}

/** The plugins after Calico's stay the maker's: from 3.30 on, Felix limits bandwidth in place of one of them. */
export function cniConfig(settings: CalicoSettings, upstream: Json | undefined): string {
  const { cni, mtu, controllers } = settings;
  const [calico, ...chained] = listAt(cniConfigIn(upstream), 'plugins');
  if (calico?.type !== 'calico') throw new Refused('Its manifest has no CNI configuration. Choose another version.');
  const first = patched(calico, {
    log_file_path: cni.logFile ?? null,
    mtu: mtu.pods,
    ipam: () => ipamOf(settings),
    policy: controllers ? undefined : null,
    container_settings: cni.allowForwarding ? { allow_ip_forwarding: true } : undefined,
    feature_control: Object.keys(cni.features).length > 0 ? cni.features : undefined,
  });
  // Kubespray's version, which running pods were set up under, and that of Calico's releases before and after 3.31.
  return JSON.stringify({ name: cni.name, cniVersion: '0.3.1', plugins: [first, ...chained] }, undefined, 2);
}
