import type { Addon } from '../addons/addon.ts';
import { extraLabel, EXTRAS } from './extras.ts';
import type { ExtraName } from './settings.ts';

export interface RuntimeClassSettings {
  classes: { extra: ExtraName; everyNode: boolean; overhead?: { cpu: string; memory: string } }[];
}

export const runtimeClasses: Addon<RuntimeClassSettings> = {
  title: 'RuntimeClasses',
  phase: 'addons',
  defaultVersion: '',
  onRemoval: 'Pods that name one of them can no longer be made.',
  images: () => [],
  objects: ({ settings }) =>
    settings.classes.map(({ extra, everyNode, overhead }) => ({
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: EXTRAS[extra].runtimeClass },
      handler: EXTRAS[extra].handler,
      ...(overhead && { overhead: { podFixed: overhead } }),
      ...(!everyNode && { scheduling: { nodeSelector: { [extraLabel(extra)]: 'true' } } }),
    })),
};
