import type { JsonObject } from '../../json.ts';
import { Refused } from '../../problem.ts';
import type { Addon, Chart, Input, Phase, Source } from '../addon.ts';
import { inNamespace, label, refOf } from '../objects.ts';
import { namespace as namespaceNamed } from '../patch.ts';

/** People's own manifests and charts. */
export interface CustomSettings {
  /** For objects that name none. */
  namespace: string;
  manifests: Source[];
  objects: JsonObject[];
  chart?: Chart;
}

/** Keelson keeps these itself, and the add-on's removal would delete them. */
function isTaken({ cluster }: Input<CustomSettings>, object: JsonObject): boolean {
  const { kind, name, namespace } = refOf(object);
  const taken = [
    ...['kubeadm-config', 'kubelet-config', 'keelson'],
    ...(cluster.kubeProxy ? ['kube-proxy'] : []),
    ...(cluster.dns.deploy ? ['coredns', 'kube-dns'] : []),
  ];
  const kinds = ['ConfigMap', 'Deployment', 'DaemonSet', 'Service', 'ServiceAccount'];
  return kind === 'Node' || (namespace === 'kube-system' && kinds.includes(kind) && taken.includes(name));
}

function custom(title: string, phase: Phase): Addon<CustomSettings> {
  return {
    title,
    phase,
    defaultVersion: '',
    images: () => [],
    sources: ({ settings }) => settings.manifests,
    chart: ({ settings }) => settings.chart,
    objects(input, upstream) {
      const { namespace, objects } = input.settings;
      const own = inNamespace([...upstream, ...objects], namespace);
      const all = own.some((object) => refOf(object).namespace === namespace)
        ? [...namespaceNamed(namespace), ...own]
        : own;
      const taken = all.find((object) => isTaken(input, object));
      if (taken)
        throw new Refused(`It has ${label(refOf(taken))}, which Keelson keeps. Set that through its variables.`);
      // As with `kubectl apply`, the later of two stands.
      const last = new Map(all.map((object) => [`${String(object.apiVersion)} ${label(refOf(object))}`, object]));
      return [...last.values()];
    },
  };
}

export const CUSTOM_MODULES = {
  'custom-cni': custom('The custom network', 'network'),
  listed: custom('An add-on from the inventory', 'addons'),
};
