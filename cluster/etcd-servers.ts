/** An API server names every member of an etcd that runs as a service, and has to follow as they come and go. */
import type { Observation } from './facts.ts';
import type { JsonObject } from './json.ts';
import { etcdServerFlags } from './render/etcd.ts';
import { flagsOf } from './render/kubeadm.ts';
import type { NodeScope } from './scope.ts';
import type { SettingChange } from './settings.ts';
import { comparePod, inContainer } from './static-pods.ts';

export function staleEtcdServers(scope: NodeScope, seen: Observation): SettingChange[] {
  const flags = Object.keys(etcdServerFlags(scope)).map((name) => `--${name}`);
  if (flags.length === 0 || !scope.host.roles.controlPlane) return [];
  return comparePod(scope, seen, 'kube-apiserver').changes.filter(({ path }) => flags.includes(path.at(-1) ?? ''));
}

/** For the API server's manifest, in keyed form. */
export function etcdServersPatch(scope: NodeScope): JsonObject {
  const wanted = flagsOf(scope, 'kube-apiserver');
  const flags = Object.keys(etcdServerFlags(scope)).map((name) => [`--${name}`, wanted[name]]);
  return inContainer('kube-apiserver', { command: Object.fromEntries(flags) as JsonObject });
}
