import type { ToolName } from '../../addons/tools.ts';
import type { BalancerSettings, HostSpec } from '../../spec.ts';

/** What adoption found on a host that Kubespray built. It is stored on that host. */
export type KubesprayHost = {
  /** Kubespray numbers the members by their place in the inventory, which removals have changed since. */
  etcdMember?: string;
  balancer?: BalancerSettings['kind'];
  tools: ToolName[];
};

/** Undefined for a host that Keelson joined, in whatever cluster. */
export function kubesprayOf({ settings }: Pick<HostSpec, 'settings'>): KubesprayHost | undefined {
  return settings.adopted?.origins.kubespray as KubesprayHost | undefined;
}

/** The folders that Kubespray's balancer pods mount. */
export const BALANCER_FOLDERS = { nginx: '/etc/nginx', haproxy: '/etc/haproxy' } as const;

export const KUBESPRAY_TIMER = 'k8s-certs-renew.timer';
