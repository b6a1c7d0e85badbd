import semver from 'semver';
import { DEFAULT_KUBERNETES, latestPatch, releaseFor, releaseProblems, supportOf } from '../../cluster/releases.ts';
import type { EtcdSettings, Images, Release } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';
import { lifted } from './cluster-config.ts';
import { present } from './passed.ts';

const KUBERNETES: Name[] = ['kube_version', 'cluster_config'];

const COMPANIONS = {
  containerd: 'containerd_version',
  runc: 'runc_version',
  cniPlugins: 'cni_version',
  etcd: 'etcd_version',
} as const;

/** An inventory that Kubespray takes is valid, though no operation installs a containerd that the kubelet cannot use. */
const KUBESPRAY_CONTAINERD = '>=1.3.7';

/** ansible-kubeadm reads `kube_version: "1.33"` as the patch release that runs, once that minor does. */
export function keepsPatchRelease(scope: Scope): boolean {
  const { dialect, implied } = scope.source;
  const minorOnly = scope.get('kube_version')?.split('.').length === 2 && !lifted(scope, 'kubernetesVersion');
  return minorOnly && dialect === 'ansible-kubeadm' && implied !== undefined;
}

function kubernetesOf(scope: Scope): string | undefined {
  const [given, inConfig] = [scope.get('kube_version'), lifted(scope, 'kubernetesVersion')];
  if (given && inConfig && !`${inConfig}.`.startsWith(`${given}.`)) {
    const message = `kube_version is ${given}, and cluster_config.kubernetesVersion is ${inConfig}.`;
    scope.refuse(KUBERNETES, message, 'Remove one of them.');
  }
  const version = given?.split('.').length === 2 ? (inConfig ?? given) : (given ?? inConfig);
  if (version === undefined) return undefined;
  const support = supportOf(version);
  if (support === 'unsupported') {
    const remedy = `Name a release from 1.31 on that it knows, such as ${DEFAULT_KUBERNETES}, in quotes.`;
    scope.refuse(KUBERNETES, `kube_version is ${version}, which Keelson does not support.`, remedy);
    return undefined;
  }
  if (support === 'adoptable' && !scope.source.implied) {
    const message = `kube_version is ${version}: Keelson can adopt and upgrade such a cluster, but not install one.`;
    scope.report(
      'warning',
      KUBERNETES,
      message,
      `For a new cluster, name a later release, such as ${DEFAULT_KUBERNETES}.`,
    );
  }
  if (version.split('.').length > 2) return version;
  const patch = latestPatch(version);
  if (keepsPatchRelease(scope)) return patch;
  scope.report(
    scope.source.dialect === 'kubespray' ? 'error' : 'warning',
    KUBERNETES,
    `kube_version is ${version}, with no patch release. The newest that Keelson knows is ${patch}.`,
    'Name the one you want, so that a newer Keelson does not upgrade the cluster.',
  );
  return patch;
}

export function versionsOf(scope: Scope, deployment: EtcdSettings['deployment']): Partial<Release> {
  const kubernetes = kubernetesOf(scope);
  const versions: Partial<Release> = present({ kubernetes });
  const usual = releaseFor(kubernetes ?? DEFAULT_KUBERNETES);
  const taggedEtcd = /^v?(\d+\.\d+\.\d+)/.exec(imagesOf(scope).etcd.tag ?? '')?.[1];
  for (const [program, name] of Object.entries(COMPANIONS)) {
    const version = scope.get(name) ?? (program === 'etcd' && deployment === 'stacked' ? taggedEtcd : undefined);
    if (version === undefined) continue;
    versions[program as keyof Release] = version;
    // A live cluster may run another Kubernetes than the default, and the planner checks the pair that it finds.
    const against = kubernetes === undefined && program === 'etcd' ? releaseFor('1.34') : usual;
    const verdict = program === 'containerd' && semver.satisfies(version, KUBESPRAY_CONTAINERD) ? 'lacks' : 'refuse';
    for (const problem of releaseProblems({ ...against, [program]: version }, deployment)) {
      scope[verdict]([name, 'cluster_config'], `${name} is ${version}.`, problem);
    }
  }
  return versions;
}

export function imagesOf(scope: Scope): Images {
  const common = lifted(scope, 'imageRepository');
  const inCommon = (own: string | undefined, image: string): string | undefined =>
    (own ?? common) && `${own ?? common}/${image}`;
  const corednsVersion = scope.get('coredns_version');
  // kubeadm looks for CoreDNS one folder deeper in Kubernetes' own registry alone.
  const coredns = common === 'registry.k8s.io' && !lifted(scope, 'dns.imageRepository') ? 'coredns/coredns' : 'coredns';
  return {
    kubernetesRepository: common ?? scope.get('kubeadm_image_repo'),
    pause: {
      repository:
        scope.given('pod_infra_image_repo') ?? inCommon(undefined, 'pause') ?? scope.get('pod_infra_image_repo'),
      tag: scope.get('pod_infra_image_tag') ?? scope.get('pod_infra_version'),
    },
    coredns: {
      repository: inCommon(lifted(scope, 'dns.imageRepository'), coredns) ?? scope.get('coredns_image_repo'),
      tag: lifted(scope, 'dns.imageTag') ?? scope.get('coredns_image_tag') ?? (corednsVersion && `v${corednsVersion}`),
    },
    etcd: {
      repository: inCommon(lifted(scope, 'etcd.local.imageRepository'), 'etcd') ?? scope.get('etcd_image_repo'),
      tag: lifted(scope, 'etcd.local.imageTag') ?? scope.get('etcd_image_tag'),
    },
    nginx: { repository: scope.get('nginx_image_repo'), tag: scope.get('nginx_image_tag') },
    haproxy: { repository: scope.get('haproxy_image_repo'), tag: scope.get('haproxy_image_tag') },
  };
}
