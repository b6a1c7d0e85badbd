import { turnOn, type AddonReader } from '../turn-on.ts';

export const localPathOf: AddonReader = (scope) => {
  if (!scope.get('local_path_provisioner_enabled')) return [];
  return turnOn('local-path-provisioner', scope.get('local_path_provisioner_version'), {
    namespace: scope.get('local_path_provisioner_namespace'),
    storageClass: scope.get('local_path_provisioner_storage_class'),
    isDefaultClass: scope.get('local_path_provisioner_is_default_storageclass'),
    reclaimPolicy: scope.get('local_path_provisioner_reclaim_policy'),
    root: scope.get('local_path_provisioner_claim_root'),
    debug: scope.get('local_path_provisioner_debug'),
    image: {
      repository: scope.get('local_path_provisioner_image_repo'),
      tag: scope.get('local_path_provisioner_image_tag'),
    },
    helperImage: `${scope.get('local_path_provisioner_helper_image_repo')}:${scope.get('local_path_provisioner_helper_image_tag')}`,
  });
};
