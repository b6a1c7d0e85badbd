import type { LocalVolumeClass } from '../../../cluster/addons/catalog/local-volume.ts';
import { patched } from '../../../cluster/addons/patch.ts';
import type { Scope } from '../../scope.ts';
import type { VolumeClass } from '../../variables/catalog-kinds.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { releaseOf } from './release.ts';

export const localPathOf: AddonReader = (scope) => {
  if (!scope.get('local_path_provisioner_enabled')) return [];
  const { version, image } = releaseOf(scope, 'local_path_provisioner');
  return turnOn('local-path-provisioner', version, {
    namespace: scope.get('local_path_provisioner_namespace'),
    storageClass: scope.get('local_path_provisioner_storage_class'),
    isDefaultClass: scope.get('local_path_provisioner_is_default_storageclass'),
    reclaimPolicy: scope.get('local_path_provisioner_reclaim_policy'),
    root: scope.get('local_path_provisioner_claim_root'),
    debug: scope.get('local_path_provisioner_debug'),
    resources: scope.get('local_path_provisioner_resources'),
    image,
    helperImage: `${scope.get('local_path_provisioner_helper_image_repo')}:${scope.get('local_path_provisioner_helper_image_tag')}`,
  });
};

const CLASS_LISTS = [
  'local_volume_provisioner_storage_classes',
  'local_volume_provisioner_storage_classes_default',
] as const;

function classesAsWritten(scope: Scope): [string, VolumeClass][] {
  const [map, list] = [scope.get(CLASS_LISTS[0]), scope.get(CLASS_LISTS[1])];
  if (map) return Object.entries(map);
  if (list) return list.map(({ key, value }) => [key, value]);
  const only: VolumeClass = {
    host_dir: scope.get('local_volume_provisioner_base_dir'),
    mount_dir: scope.get('local_volume_provisioner_mount_dir'),
    volume_mode: 'Filesystem',
    fs_type: 'ext4',
  };
  return [[scope.get('local_volume_provisioner_storage_class'), only]];
}

function classOf([name, written]: [string, VolumeClass]): LocalVolumeClass {
  const options = {
    volumeMode: written.volume_mode,
    accessMode: written.access_mode,
    fsType: written.fs_type,
    namePattern: written.name_pattern,
    blockCleanerCommand: written.block_cleaner_command,
    selector: written.selector,
  };
  return {
    name,
    hostDir: written.host_dir,
    mountDir: written.mount_dir ?? written.host_dir,
    reclaimPolicy: written.reclaim_policy,
    options: patched({}, options),
  };
}

function checkClasses(scope: Scope, classes: LocalVolumeClass[]): void {
  const refuse = (message: string, remedy: string): void =>
    scope.refuse([...CLASS_LISTS, 'local_volume_provisioner_storage_class'], message, remedy);
  if (classes.length === 0) refuse('The local-volume provisioner has no storage class.', 'Give it one.');
  for (const [index, { name, mountDir }] of classes.entries()) {
    const other = classes.slice(0, index).find((one) => one.mountDir === mountDir);
    if (other)
      refuse(`The classes ${other.name} and ${name} both have the mount_dir ${mountDir}.`, 'Give each its own.');
    if (scope.get('local_path_provisioner_enabled') && name === scope.get('local_path_provisioner_storage_class')) {
      refuse(`The class ${name} is the local-path provisioner's too.`, 'Rename one of them.');
    }
  }
}

export const localVolumeOf: AddonReader = (scope) => {
  if (!scope.get('local_volume_provisioner_enabled')) return [];
  const { version, image } = releaseOf(scope, 'local_volume_provisioner');
  const classes = classesAsWritten(scope).map(classOf);
  checkClasses(scope, classes);
  return turnOn('local-volume-provisioner', version, {
    namespace: scope.get('local_volume_provisioner_namespace'),
    image,
    classes,
    directoryMode: scope.get('local_volume_provisioner_directory_mode'),
    nodeLabels: scope.get('local_volume_provisioner_nodelabels'),
    useNodeNameOnly: scope.get('local_volume_provisioner_use_node_name_only'),
    tolerations: scope.get('local_volume_provisioner_tolerations'),
    logLevel: scope.get('local_volume_provisioner_log_level'),
  });
};
