import { runtimeOf } from '../runtimes/table.ts';
import type { ClusterSpec, HostFile, HostSpec } from '../spec.ts';
import { command, environment, unitFile, wordsOf } from './unit.ts';

/**
 * Makes a Kubernetes client give up on a powered-off API server within 15 s. By default it takes 45 s, and a node is
 * marked NotReady after 40. A balancer cannot be relied on for this: TCP sends no keep-alive while data is unanswered.
 */
export const QUICK_FAILOVER_ENVIRONMENT: Record<string, string> = {
  HTTP2_READ_IDLE_TIMEOUT_SECONDS: '5',
  HTTP2_PING_TIMEOUT_SECONDS: '10',
};

export function kubeletUnitFiles(cluster: ClusterSpec, host: HostSpec): HostFile[] {
  const { args, allowedAddresses, slice } = host.settings.kubelet;
  const needs = ['network-online.target', ...runtimeOf(host).units.map((unit) => `${unit}.service`)].join(' ');
  return [
    unitFile('kubelet.service', {
      Unit: {
        Description: 'kubelet, the Kubernetes node agent',
        // Not Requires, which would restart the kubelet with the runtime.
        Wants: needs,
        After: needs,
        // It exits until kubeadm has written its configuration.
        StartLimitIntervalSec: 0,
      },
      Service: {
        Environment: environment(QUICK_FAILOVER_ENVIRONMENT),
        EnvironmentFile: ['-/var/lib/kubelet/kubeadm-flags.env', '-/etc/default/kubelet', '-/etc/sysconfig/kubelet'],
        // The last of a repeated flag wins, so the inventory's come last.
        ExecStart: command([
          `${cluster.binDir}/kubelet`,
          '--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf',
          '--kubeconfig=/etc/kubernetes/kubelet.conf',
          '--config=/var/lib/kubelet/config.yaml',
          wordsOf('KUBELET_KUBEADM_ARGS'),
          wordsOf('KUBELET_EXTRA_ARGS'),
          `--node-ip=${host.addresses.join(',')}`,
          `--hostname-override=${host.nodeName}`,
          ...args,
        ]),
        Restart: 'always',
        RestartSec: 2,
        Slice: slice,
        // The filter works both ways, and the local balancer and kubeadm's health check are on loopback.
        ...(allowedAddresses && {
          IPAddressDeny: 'any',
          IPAddressAllow: [...new Set(['localhost', ...allowedAddresses])],
        }),
      },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}
