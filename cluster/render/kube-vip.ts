import semver from 'semver';
import { boundAddress } from '../endpoints.ts';
import type { JsonObject } from '../json.ts';
import { KUBERNETES } from '../layout.ts';
import { sh, type Script } from '../shell.ts';
import type { ClusterSpec, HostFile, HostSpec, KubeVipSettings } from '../spec.ts';
import { toYaml } from '../yaml.ts';

/** Kubespray's name for it. */
export const KUBE_VIP_MANIFEST = `${KUBERNETES.manifests}/kube-vip.yml`;
export const DEFAULT_KUBE_VIP = '1.2.3';

/** `manifest` is the one that the host was last given. Its release stays while the inventory names none. */
export function kubeVipImage({ image }: KubeVipSettings, manifest = ''): string {
  return `${image.repository}:${image.tag ?? /^\s*image: "?\S+:(v[\w.-]+)"?$/m.exec(manifest)?.[1] ?? `v${DEFAULT_KUBE_VIP}`}`;
}

export function kubeVipFiles(cluster: ClusterSpec, host: HostSpec, applied?: string): HostFile[] {
  const settings = host.settings.controlPlane?.kubeVip;
  if (settings === undefined) return [];
  const image = kubeVipImage(settings, applied);
  const version = semver.coerce(image.split('@')[0]?.split(':').at(-1)) ?? DEFAULT_KUBE_VIP;
  const environment = {
    ...settings.environment,
    port: String(cluster.api.port),
    vip_nodename: host.nodeName,
    [semver.lt(version, '0.9.0') ? 'vip_cidr' : 'vip_subnet']: settings.prefix,
  };
  const manifest: JsonObject = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'kube-vip', namespace: 'kube-system', labels: { 'k8s-app': 'kube-vip' } },
    spec: {
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      // It elects its leader through this name, so a host whose API server is down gives the address up.
      hostAliases: [{ ip: boundAddress(host) ?? '127.0.0.1', hostnames: ['kubernetes'] }],
      containers: [
        {
          name: 'kube-vip',
          image,
          imagePullPolicy: 'IfNotPresent',
          args: ['manager'],
          // The kubelet would expand `$(…)` in a password.
          env: Object.entries(environment).map(([name, value]) => ({ name, value: value.replaceAll('$', () => '$$') })),
          ...(settings.metricsPort && { ports: [{ name: 'metrics', containerPort: settings.metricsPort }] }),
          securityContext:
            settings.environment.lb_fwdmethod === 'masquerade'
              ? { privileged: true }
              : { capabilities: { add: ['NET_ADMIN', 'NET_RAW'], drop: ['ALL'] } },
          volumeMounts: [{ name: 'kubeconfig', mountPath: KUBERNETES.adminKubeconfig, readOnly: true }],
        },
      ],
      volumes: [{ name: 'kubeconfig', hostPath: { path: KUBERNETES.adminKubeconfig, type: 'File' } }],
    },
  };
  const sensitive = 'bgp_peerpass' in environment || 'bgp_peers' in environment;
  return [{ path: KUBE_VIP_MANIFEST, content: toYaml(manifest), mode: sensitive ? '0600' : '0640', sensitive }];
}

/** kube-vip reads `admin.conf` only as it starts. The kubelet starts it again, with the file that is there then. */
export function kubeVipRestartScript(host: HostSpec): Script {
  if (host.settings.controlPlane?.kubeVip === undefined) return sh``;
  return sh`for name in $(grep -lsx kube-vip /proc/[0-9]*/comm || true); do
  if grep -qs kubepods "\${name%comm}cgroup"; then kill "\${name//[^0-9]/}" || true; fi
done`;
}
