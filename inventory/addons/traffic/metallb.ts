import type { MetallbSettings } from '../../../cluster/addons/traffic/metallb.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { versionOf } from './choices.ts';
import { checkMetallb } from './metallb-checks.ts';
import { announcementsOf } from './metallb-forms.ts';

function componentOf(scope: Scope, name: 'controller' | 'speaker'): MetallbSettings['controller'] {
  const { nodeselector, tolerations = [], tollerations = [] } = scope.get('metallb_config')[name] ?? {};
  return {
    image: {
      repository: scope.get(`metallb_${name}_image_repo`),
      tag: scope.get('metallb_image_tag'),
      digest: scope.get(`metallb_${name}_digest_checksum`),
    },
    nodeSelector: { ...scope.get(`metallb_${name}_nodeselector`), ...nodeselector },
    tolerations: [...scope.get(`metallb_${name}_tolerations`), ...tolerations, ...tollerations],
  };
}

export const metallbOf: AddonReader = (scope, spec) => {
  if (!scope.get('metallb_enabled')) return [];
  checkMetallb(scope, spec);
  const version = versionOf(scope, 'metallb_version', 'metallb_image_tag');
  return turnOn('metallb', version, {
    namespace: scope.get('metallb_namespace'),
    logLevel: scope.get('metallb_log_level'),
    metricsPort: scope.get('metallb_port'),
    loadBalancerClass: scope.get('metallb_loadbalancer_class'),
    controller: componentOf(scope, 'controller'),
    speaker: scope.get('metallb_speaker_enabled')
      ? {
          ...componentOf(scope, 'speaker'),
          memberlistPort: scope.get('metallb_memberlist_port'),
          ignoreExcludeLabel: scope.get('keelson_metallb_ignore_exclude_lb'),
        }
      : undefined,
    announcements: announcementsOf(scope, (name) => scope.get(name)),
  });
};
