import semver from 'semver';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Addon, Chart, Input, ObjectRef } from '../addon.ts';
import { find } from '../objects.ts';
import { imageName, type Image } from '../patch.ts';

export interface NodeFeaturesSettings {
  namespace: string;
  image: Image;
  /** The chart's values for each of its parts. */
  parts: Record<'master' | 'worker' | 'gc', JsonObject>;
}

const NAME = 'node-feature-discovery';

function locationOf(version: string): Pick<Chart, 'chart' | 'repository'> {
  return semver.gte(version, '0.18.0')
    ? { chart: `oci://registry.k8s.io/nfd/charts/${NAME}` }
    : { chart: NAME, repository: `https://kubernetes-sigs.github.io/${NAME}/charts` };
}

function masterOf({ namespace }: NodeFeaturesSettings): ObjectRef {
  return { apiVersion: 'apps/v1', kind: 'Deployment', name: `${NAME}-master`, namespace };
}

function checkTakeover({ settings, live }: Input<NodeFeaturesSettings>): Problem[] {
  const master = find(live, masterOf(settings));
  if (!master || at(master, 'metadata', 'labels', 'app.kubernetes.io/managed-by') === 'Helm') return [];
  const message = `${NAME} runs in ${settings.namespace} without Helm, which cannot take its objects over.`;
  const remedy = 'Delete that namespace, and its ClusterRoles and ClusterRoleBindings. Keep its CRDs.';
  return [{ severity: 'error', message, remedy }];
}

export const nodeFeatures: Addon<NodeFeaturesSettings> = {
  title: NAME,
  phase: 'addons',
  defaultVersion: '0.19.0',
  onRemoval: 'Its labels leave the nodes, so new pods that select them find no node.',
  images: ({ settings, version }) => [imageName(settings.image, `v${version}`)],
  reads: ({ settings }) => [masterOf(settings)],
  check: checkTakeover,
  chart: ({ settings: { namespace, image, parts }, version }) => ({
    release: NAME,
    namespace,
    ...locationOf(version),
    version,
    values: { image: { repository: image.repository, tag: image.tag ?? `v${version}` }, ...parts },
  }),
};
