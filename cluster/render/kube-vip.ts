import ipaddr from 'ipaddr.js';
import semver from 'semver';
import { listAt } from '../addons/patch.ts';
import { boundAddress } from '../endpoints.ts';
import { DEFAULT_KUBE_VIP, kubeVipImage } from '../images.ts';
import type { JsonObject } from '../json.ts';
import { KEELSON, KUBERNETES } from '../layout.ts';
import { sh, type Script } from '../shell.ts';
import type { ClusterSpec, HostFile, HostSpec } from '../spec.ts';
import { REVISION } from '../static-pods.ts';
import { fromYaml, toYaml } from '../yaml.ts';

/** Kubespray's name for it. */
export const KUBE_VIP_MANIFEST = `${KUBERNETES.manifests}/kube-vip.yml`;
const APPLIED_MANIFEST = `${KEELSON.files}/kube-vip${KUBE_VIP_MANIFEST}`;

/** The value that a restart replaces. */
const STARTED = 'started-[0-9]+';

function kubeVipRevision(manifest: string): string | undefined {
  return new RegExp(STARTED).exec(manifest)?.[0];
}

export function kubeVipFiles(cluster: ClusterSpec, host: HostSpec, applied?: string): HostFile[] {
  const settings = host.settings.controlPlane?.kubeVip;
  if (settings === undefined) return [];
  const image = kubeVipImage(settings, applied);
  const version = semver.coerce(image.split('@')[0]?.split(':').at(-1)) ?? DEFAULT_KUBE_VIP;
  const environment = {
    [REVISION]: kubeVipRevision(applied ?? '') ?? 'started-0',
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

/**
 * kube-vip reads `admin.conf` only as it starts. A new pod starts at once, where a container that was killed would wait
 * out the back-off that it has run up, since it exits whenever it loses its lease. Prints the new revision, if any.
 */
export function kubeVipRestartScript(): Script {
  return sh`if [[ -e ${APPLIED_MANIFEST} && -e ${KUBE_VIP_MANIFEST} ]]; then
  revision=started-$(date +%s%N)
  # The kubelet would take a draft in the manifests' folder for a pod, unless its name begins with a dot.
  for path in ${[KUBE_VIP_MANIFEST, APPLIED_MANIFEST]}; do
    draft=\${path%/*}/.\${path##*/}.keelson; cp -p "$path" "$draft"
    sed -E ${`/${REVISION}/{n;s/${STARTED}/`}"$revision/}" "$path" >"$draft"; sync "$draft"; mv -f "$draft" "$path"
  done
  echo "$revision"
fi`;
}

/** Whether the pod of that revision runs. It needs no API, which may be what is broken. */
export function kubeVipRunsScript(revision: string): Script {
  return sh`grep -qszxF ${`${REVISION}=${revision}`} /proc/[0-9]*/environ`;
}

/**
 * Ending pods kills kube-vip before it can let go, and a host that kept the API's address would draw its clients.
 * So it is stopped gently first, and `address` is taken from the interface in case it was dead already.
 */
export function kubeVipStopScript(address?: string): Script {
  const release = sh`ip -o address show to ${address ?? ''} | while read -r _ device _ held _; do ip address delete "$held" dev "$device" || true; done`;
  return sh`systemctl stop kubelet || true
running() { grep -lszE ${`^${REVISION}=${STARTED}$`} /proc/[0-9]*/environ | cut -d / -f 3 || true; }
for pid in $(running); do kill "$pid" || true; done
for _ in {1..20}; do [[ -n $(running) ]] || break; sleep 0.5; done
${address === undefined ? sh`` : release}`;
}

/** The address that a manifest has kube-vip hold, unless it gives a name. */
export function heldAddress(manifest: string): string | undefined {
  const environment = listAt(listAt(fromYaml(manifest), 'spec', 'containers')[0], 'env');
  const valueOf = (name: string): string => String(environment.find((one) => one.name === name)?.value);
  return valueOf('cp_enable') === 'true' && ipaddr.isValid(valueOf('address')) ? valueOf('address') : undefined;
}
