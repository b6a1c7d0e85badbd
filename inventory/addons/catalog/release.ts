import type { PinnedImage } from '../../../cluster/addons/patch.ts';
import type { Scope } from '../../scope.ts';

type Prefix =
  'local_path_provisioner' | 'local_volume_provisioner' | 'metrics_server' | 'node_feature_discovery' | 'registry';

/** In Kubespray the tag says what runs. A manifest of another version may not suit that image, so it follows the tag. */
export function releaseOf(scope: Scope, prefix: Prefix): { version: string | undefined; image: PinnedImage } {
  const [version, tag] = [scope.get(`${prefix}_version`), scope.get(`${prefix}_image_tag`)];
  return {
    version: /^v?(\d+\.\d+\.\d+)/.exec(tag ?? '')?.[1] ?? version,
    image: {
      repository: scope.get(`${prefix}_image_repo`),
      tag,
      digest: prefix === 'node_feature_discovery' ? undefined : scope.get(`${prefix}_digest_checksum`),
    },
  };
}
