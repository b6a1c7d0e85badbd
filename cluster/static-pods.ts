/** kubeadm makes the control plane's manifests. This is what Keelson asks of them, and how it reads them. */
import { posix } from 'node:path';
import type { Observation } from './facts.ts';
import { imageOf } from './images.ts';
import { isObject, merge, type JsonObject } from './json.ts';
import { keyed, unkeyed } from './keyed.ts';
import type { StaticPod } from './layout.ts';
import { flagsOf, SECTIONS, volumesOf } from './render/kubeadm.ts';
import { displacedFlags } from './rival-flags.ts';
import type { NodeScope } from './scope.ts';
import { at, compare, without, withoutNulls, type Comparison, type SettingChange } from './settings.ts';
import { fromYaml } from './yaml.ts';

/** Set in a pod's environment at each restart, which tells its new process from the old one on any runtime. */
export const REVISION = 'KEELSON_REVISION';

export function inContainer(pod: StaticPod, fields: JsonObject): JsonObject {
  return { spec: { containers: { [`[${pod}]`]: fields } } };
}

function containerField(view: JsonObject | undefined, pod: StaticPod, ...path: string[]): unknown {
  return at(view, 'spec', 'containers', `[${pod}]`, ...path);
}

/** A manifest in keyed form, whatever its revision. */
export function podView(pod: StaticPod, manifest: JsonObject): JsonObject {
  return withoutNulls(merge(keyed(manifest), inContainer(pod, { env: { [`[${REVISION}]`]: null } })));
}

export function manifestOf(pod: StaticPod, view: JsonObject, revision: string): JsonObject {
  return unkeyed(merge(view, inContainer(pod, { env: { [`[${REVISION}]`]: { value: revision } } })));
}

export function revisionOf(pod: StaticPod, manifest: JsonObject): string | undefined {
  return containerField(keyed(manifest), pod, 'env', `[${REVISION}]`, 'value') as string | undefined;
}

/** The image that runs, or last ran if the pod is stopped for a change. */
export function liveImage(seen: Observation, pod: StaticPod): string | undefined {
  const manifest = seen.manifests[pod];
  return containerField(manifest ? keyed(manifest) : seen.settings[pod]?.got, pod, 'image') as string | undefined;
}

/** Where the kubelet asks the pod whether it is ready. */
export function probeOf(
  pod: StaticPod,
  manifest: JsonObject,
): { scheme: string; host: string; port: number; path: string } {
  const view = keyed(manifest);
  const probe =
    containerField(view, pod, 'readinessProbe', 'httpGet') ?? containerField(view, pod, 'livenessProbe', 'httpGet');
  if (!isObject(probe)) throw new Error(`The manifest of ${pod} has no HTTP probe.`);
  const port = containerField(view, pod, 'ports', `[${String(probe.port)}]`, 'containerPort') ?? probe.port;
  const scheme = String(probe.scheme ?? 'HTTP').toLowerCase();
  return { scheme, host: String(probe.host ?? '127.0.0.1'), port: Number(port), path: String(probe.path) };
}

/** What is under `from` shapes the manifest without appearing in it. */
export function wantedPod(scope: NodeScope, pod: StaticPod): JsonObject {
  const { cluster, host, release } = scope;
  const { clusterConfig } = cluster.kubeadm;
  const patches = host.settings.patches.filter(({ path }) => posix.basename(path).startsWith(pod));
  const overlays = patches
    .filter(({ path }) => !/\+json\.\w+$/.test(path))
    .map(({ content }) => keyed(fromYaml(content)));
  const volumes = volumesOf(scope, pod);
  return merge(
    inContainer(pod, {
      image: imageOf(cluster, release, pod),
      command: Object.fromEntries(Object.entries(flagsOf(scope, pod)).map(([name, value]) => [`--${name}`, value])),
      volumeMounts: Object.fromEntries(
        volumes.map(({ name, mountPath, readOnly }) => [`[${name}]`, { mountPath, readOnly }]),
      ),
    }),
    {
      spec: {
        volumes: Object.fromEntries(
          volumes.map(({ name, hostPath, pathType = '' }) => [
            `[${name}]`,
            { hostPath: { path: hostPath, type: pathType } },
          ]),
        ),
      },
      from: withoutNulls({
        patches: Object.fromEntries(patches.map(({ path, content }) => [posix.basename(path), content])),
        cluster_config: clusterConfig[SECTIONS[pod]] ?? null,
        featureGates: clusterConfig.featureGates ?? null,
        cluster_name: pod === 'kube-controller-manager' ? cluster.name : null,
      }),
    },
    ...overlays,
  );
}

/** While a restart is owed, the manifest may be absent or half way there, and says nothing about hand edits. */
export function comparePod(scope: NodeScope, seen: Observation, pod: StaticPod): Comparison {
  const [manifest, applied] = [seen.manifests[pod], seen.settings[pod]];
  const settled = manifest !== undefined && Object.keys(manifest).length > 0 && !seen.owed.includes(pod);
  const live = settled ? podView(pod, manifest) : (applied?.got ?? {});
  const { changes, kept } = compare(wantedPod(scope, pod), applied, live);
  const displaced = displacedFlags(scope, pod, kept);
  const going = displaced.map((path): SettingChange => ({ path, from: at(kept, ...path), cause: 'inventory' }));
  // They go when the manifest is next written, and are no reason to write it.
  return { changes: changes.length > 0 ? [...changes, ...going] : [], kept: without(kept, displaced) };
}
