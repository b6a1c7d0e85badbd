import type { Findings } from '../planner/findings.ts';
import { runtimeOf } from '../runtimes/table.ts';
import { isNode } from '../scope.ts';
import type { HostSpec } from '../spec.ts';

/** Settings under which an image that was loaded is not used, or does not stay. */
export function checkPullPolicies(hosts: HostSpec[], findings: Findings): void {
  const admitted = hosts.flatMap(({ settings }) => settings.controlPlane?.apiServer.flags['enable-admission-plugins']);
  if (admitted.join(',').split(',').includes('AlwaysPullImages')) {
    findings.refuse(
      'AlwaysPullImages makes every pod ask a registry, so none could start from a bundle.',
      'Take it out of kube_apiserver_enable_admission_plugins.',
    );
  }
  for (const host of hosts.filter(isNode)) {
    const { imagePullCredentialsVerificationPolicy: policy, imageGCHighThresholdPercent } =
      host.settings.kubelet.config;
    if (policy === 'AlwaysVerify') {
      const remedy = 'Set imagePullCredentialsVerificationPolicy: NeverVerifyPreloadedImages.';
      findings.refuse('Its kubelet would ask a registry about each image from the bundle.', remedy, host.name);
    }
    const { name, title } = runtimeOf(host);
    if (name !== 'containerd' && imageGCHighThresholdPercent !== 100) {
      findings.warn(
        `Keelson cannot pin images in ${title}, so the kubelet deletes unused ones when the disk fills.`,
        'Set imageGCHighThresholdPercent: 100 in kubelet_config_extra_args, or apply the bundle again after that.',
        host.name,
      );
    }
  }
}
