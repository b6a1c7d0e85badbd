/** A Node's labels and taints. What Keelson set is noted on the Node, in the same write. */
import type { LiveNode, Taint } from './facts.ts';
import { isObject, type JsonObject } from './json.ts';
import { compare, revise, type Applied, type SettingChange } from './settings.ts';
import type { HostSpec } from './spec.ts';
import { fromYaml } from './yaml.ts';

export const APPLIED = 'keelson.io/applied';
export const CORDONED_BY = 'keelson.io/cordoned-by';

export function taintsOf(host: HostSpec): Taint[] {
  const own = host.roles.worker ? [] : ['node-role.kubernetes.io/control-plane:NoSchedule'];
  return [...new Set([...own, ...host.settings.taints])].map((text) => {
    const [pair = '', effect = ''] = text.split(':');
    const [key = '', value] = pair.split('=');
    return { key, ...(value ? { value } : {}), effect };
  });
}

function taintKey({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

function view(labels: Record<string, string>, taints: Taint[]): JsonObject {
  return { labels, taints: Object.fromEntries(taints.map((taint) => [taintKey(taint), taint.value ?? ''])) };
}

export function wantedMetadata(host: HostSpec): JsonObject {
  return view(host.settings.labels, taintsOf(host));
}

export function metadataOf({ labels, taints }: LiveNode): JsonObject {
  return view(labels, taints);
}

function threeWays(host: HostSpec, node: LiveNode): [JsonObject, Applied, JsonObject] {
  const asked = fromYaml(node.annotations[APPLIED] ?? '');
  return [wantedMetadata(host), { asked, got: asked, kept: {} }, metadataOf(node)];
}

/** What is right but not noted yet counts too, such as a taint from registration: only what is noted can be dropped. */
export function metadataChanges(host: HostSpec, node: LiveNode): SettingChange[] {
  const [wanted, applied, live] = threeWays(host, node);
  const all = [...compare(wanted, applied, applied.asked).changes, ...compare(wanted, applied, live).changes];
  return [...new Map(all.map((change) => [JSON.stringify(change.path), change])).values()];
}

/** A merge patch that fails if the Node has changed since it was read, because it replaces the list of taints. */
export function metadataPatch(host: HostSpec, node: LiveNode): JsonObject {
  const { asked, got } = revise(...threeWays(host, node));
  const [labels, taints] = [isObject(got.labels) ? got.labels : {}, isObject(got.taints) ? got.taints : {}];
  const wanted = new Map([...node.taints, ...taintsOf(host)].map((taint) => [taintKey(taint), taint]));
  return {
    metadata: {
      resourceVersion: node.resourceVersion,
      annotations: { [APPLIED]: JSON.stringify(asked) },
      labels: { ...Object.fromEntries(Object.keys(node.labels).map((key) => [key, null])), ...labels },
    },
    spec: { taints: [...wanted].filter(([key]) => key in taints).map(([, taint]) => ({ ...taint })) },
  };
}
