/** What a running Calico is like. */
import { versionOfTag } from '../../images.ts';
import type { Json, JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import type { ObjectRef, Wish } from '../addon.ts';
import { find } from '../objects.ts';
import { listAt } from '../patch.ts';
import type { CalicoInput, CalicoSettings } from './settings.ts';

export const CRD_VERSION = 'crd.projectcalico.org/v1';

const inSystem = (apiVersion: string, kind: string, name: string): Required<ObjectRef> => ({
  apiVersion,
  kind,
  name,
  namespace: 'kube-system',
});

export const AGENT = inSystem('apps/v1', 'DaemonSet', 'calico-node');
export const OPERATORS_AGENT = { ...AGENT, namespace: 'calico-system' };
export const CONFIG = inSystem('v1', 'ConfigMap', 'calico-config');
export const ETCD_SECRET = inSystem('v1', 'Secret', 'calico-etcd-secrets');

/** What was last written to etcd, which the Kubernetes API cannot show. */
export const ETCD_COPY = inSystem('v1', 'ConfigMap', 'calico-resources');

/** Calico enforces these from 3.29 to 3.31. */
export const ADMIN_POLICIES = ['AdminNetworkPolicy', 'BaselineAdminNetworkPolicy'].map((kind) => ({
  apiVersion: 'policy.networking.k8s.io/v1alpha1',
  kind,
}));

export function readsOf({ settings }: Wish<CalicoSettings>): ObjectRef[] {
  const own =
    settings.datastore === 'kdd'
      ? ['IPPool', 'FelixConfiguration', 'BGPConfiguration'].map((kind) => ({ apiVersion: CRD_VERSION, kind }))
      : [ETCD_SECRET, ETCD_COPY, { apiVersion: 'v1', kind: 'Node' }];
  return [AGENT, OPERATORS_AGENT, CONFIG, ...ADMIN_POLICIES, ...own];
}

export function nodeRef(name: string): ObjectRef & { name: string } {
  return { apiVersion: 'v1', kind: 'Node', name };
}

export function liveData({ live }: CalicoInput, ref: ObjectRef, key: string): string | undefined {
  const text = at(find(live, ref), 'data', key);
  return typeof text === 'string' ? text : undefined;
}

/** Text that someone has spoilt counts as none. */
export function parsed(text: string | undefined): Json | undefined {
  try {
    return JSON.parse(text ?? '') as Json;
  } catch {
    return undefined;
  }
}

export function liveResources(input: CalicoInput, kind: string): JsonObject[] {
  const all =
    input.settings.datastore === 'kdd' ? input.live : listAt(parsed(liveData(input, ETCD_COPY, 'settings.json')));
  return all.filter((one) => one.kind === kind);
}

export function liveDefault(input: CalicoInput, kind: string): Json | undefined {
  return liveResources(input, kind).find((one) => at(one, 'metadata', 'name') === 'default')?.spec;
}

function liveContainer(live: JsonObject[], container = 'calico-node'): JsonObject | undefined {
  const pod = at(find(live, AGENT), 'spec', 'template', 'spec');
  return [...listAt(pod, 'containers'), ...listAt(pod, 'initContainers')].find(({ name }) => name === container);
}

export function agentVersion(live: JsonObject[]): string | undefined {
  return versionOfTag(String(liveContainer(live)?.image));
}

export function liveVariable({ live }: CalicoInput, name: string): Json | undefined {
  return listAt(liveContainer(live), 'env').find((one) => one.name === name)?.value;
}

export function isReference({ live }: CalicoInput, container: string, name: string): boolean {
  return listAt(liveContainer(live, container), 'env').some((one) => one.name === name && 'valueFrom' in one);
}
