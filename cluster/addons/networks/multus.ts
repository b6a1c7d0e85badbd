import type { Problem } from '../../problem.ts';
import type { Addon } from '../addon.ts';
import { container, edited, flags, imageName, images, pod, type Image } from '../patch.ts';
import { runningVersion } from '../running.ts';
import { daemonSet, rivals } from './agent.ts';

export interface MultusSettings {
  /** `auto`, or a path in its pod. */
  configFile: string;
  configDir: { host: string; pod: string };
  binDir: { host: string; pod: string };
  /** On the host. */
  kubeconfig: string;
  namespaceIsolation: boolean;
  cniVersion?: string;
  image: Image;
}

const OWN = daemonSet('kube-multus-ds');
const KUBESPRAYS = ['amd64', 'arm64'].map((arch) => daemonSet(`kube-multus-ds-${arch}`));
const WORKLOAD = 'DaemonSet/kube-multus-ds';

export const multus: Addon<MultusSettings> = {
  title: 'Multus',
  phase: 'network',
  defaultVersion: '4.3.0',
  images: ({ settings, version }) => [imageName(settings.image, `v${version}`)],
  sources: ({ version }) => [
    {
      url: `{raw}/k8snetworkplumbingwg/multus-cni/v${version}/deployments/multus-daemonset.yml`,
      ...(version === '4.3.0' && { digest: 'sha256:290c502f3923864392f0bd7dd5f03e23262565853100c0ebfd7b35cc79ec565a' }),
    },
  ],
  onRemoval: 'Pods that start from then on get the main network alone.',
  // With these left behind, the runtime would go on calling Multus, and no pod could start.
  leftovers: ['00-multus.conf', '00-multus.conflist', 'multus.d'].map((name) => `/etc/cni/net.d/${name}`),
  reads: () => [OWN, ...KUBESPRAYS],
  running: (live) => [OWN, ...KUBESPRAYS].map((ref) => runningVersion(live, ref)).find(Boolean),
  check: ({ live }) =>
    rivals(live, KUBESPRAYS).map((name): Problem => ({
      severity: 'warning',
      message: `Multus also runs as the DaemonSet ${name}, which writes the same files as Keelson's.`,
      remedy: 'Delete that DaemonSet.',
    })),
  objects: ({ settings, version }, upstream) => {
    const { configDir, binDir } = settings;
    const programs = { name: 'cnibin', mountPath: binDir.pod };
    const size = { memory: '90Mi' };
    return edited(
      upstream,
      images({ 'multus-cni': imageName(settings.image, `v${version}`) }),
      container(WORKLOAD, 'kube-multus', {
        args: flags({
          'cni-conf-dir': configDir.pod,
          'multus-autoconfig-dir': configDir.pod,
          'cni-bin-dir': binDir.pod,
          'multus-conf-file': settings.configFile,
          'multus-kubeconfig-file-host': settings.kubeconfig,
          'namespace-isolation': String(settings.namespaceIsolation),
          'cni-version': settings.cniVersion,
        }),
        resources: { requests: size, limits: size },
        volumeMounts: [{ name: 'cni', mountPath: configDir.pod }, programs],
      }),
      container(WORKLOAD, 'install-multus-binary', {
        args: flags({ 'dest-dir': binDir.pod }),
        volumeMounts: [programs],
      }),
      pod(WORKLOAD, {
        priorityClassName: 'system-node-critical',
        tolerations: [{ operator: 'Exists' }],
        volumes: [
          { name: 'cni', hostPath: { path: configDir.host } },
          { name: 'cnibin', hostPath: { path: binDir.host } },
        ],
      }),
    );
  },
};
