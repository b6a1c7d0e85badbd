import { listAt } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { fromYaml } from '../../../cluster/yaml.ts';

export function templateOf(workload: JsonObject): JsonObject {
  return at(workload, 'spec', 'template') as JsonObject;
}

export function containerOf(workload: JsonObject, name: string): JsonObject {
  const all = ['containers', 'initContainers'].flatMap((list) => listAt(templateOf(workload), 'spec', list));
  return all.find((one) => one.name === name)!;
}

export function documentOf(configMap: JsonObject, key: string): JsonObject {
  return fromYaml(String(at(configMap, 'data', key)));
}

export function liveAgent(
  name: string,
  image: string,
  { namespace = 'kube-system', pods = 3, annotations = {} } = {},
): JsonObject {
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace, annotations },
    spec: { template: { spec: { containers: [{ name, image }] } } },
    status: { desiredNumberScheduled: pods },
  };
}

export function liveConfig(name: string, data: JsonObject): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'kube-system' }, data };
}
