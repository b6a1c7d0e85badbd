/** Flags with which a static pod would not start: people's beside the inventory's, or the inventory's at an old release. */
import semver from 'semver';
import { isObject, type JsonObject } from './json.ts';
import type { StaticPod } from './layout.ts';
import type { Findings } from './planner/findings.ts';
import { flagsOf } from './render/kubeadm.ts';
import type { NodeScope } from './scope.ts';
import { at, leaves } from './settings.ts';
import { fromYaml } from './yaml.ts';

function flagPaths(kept: JsonObject, names: RegExp): string[][] {
  return leaves(kept).filter((path) => names.test(path.at(-1) ?? '') && at(kept, ...path) !== null);
}

function authenticationFile(scope: NodeScope): JsonObject {
  const named = flagsOf(scope, 'kube-apiserver')['authentication-config'];
  const files = scope.host.settings.controlPlane?.apiServer.files ?? [];
  return fromYaml(files.find(({ path }) => path === named)?.content ?? '');
}

/** The paths in `kept` of those whose work the inventory's do. They give way. */
export function displacedFlags(scope: NodeScope, pod: StaticPod, kept: JsonObject): string[][] {
  const flags = flagsOf(scope, pod);
  if ('node-cidr-mask-size-ipv4' in flags || 'node-cidr-mask-size-ipv6' in flags)
    return flagPaths(kept, /^--node-cidr-mask-size$/);

  const { anonymous, jwt } = authenticationFile(scope);
  const issuers = [jwt ?? []].flat().map((one) => at(one, 'issuer', 'url'));
  const hasIssuer = flagPaths(kept, /^--oidc-issuer-url$/).some((path) => issuers.includes(at(kept, ...path)));
  return [
    ...(isObject(anonymous) ? flagPaths(kept, /^--anonymous-auth$/) : []),
    ...(hasIssuer ? flagPaths(kept, /^--oidc-/) : []),
  ];
}

/** Those that cannot give way, since nothing in the inventory would do their work. */
export function checkRivalFlags(scope: NodeScope, pod: StaticPod, kept: JsonObject, findings: Findings): void {
  const rivals = flagPaths(kept, /^--oidc-/).map((path) => path.at(-1));
  if (rivals.length === 0 || !('authentication-config' in flagsOf(scope, pod))) return;
  findings.refuse(
    `${pod} has ${rivals.join(', ')}, and would not start beside the authentication-config that the inventory needs.`,
    'State those in the inventory, with kube_oidc_auth.',
    scope.host.name,
  );
}

/** Settings are written for the release that an upgrade ends at, and apply to each release on the way. */
export function checkAnonymousFile(scope: NodeScope, findings: Findings): void {
  const { cluster, host, release } = scope;
  if (!cluster.adopted || !isObject(authenticationFile(scope).anonymous)) return;
  const gated = String(flagsOf(scope, 'kube-apiserver')['feature-gates']).includes('AnonymousAuthConfigurable');
  if (semver.gte(release.kubernetes, gated ? '1.31.0' : '1.32.0')) return;
  findings.refuse(
    `The inventory limits anonymous requests in a file that Kubernetes ${release.kubernetes} would not start with.`,
    'State kube_version, and upgrade one minor at a time until the cluster runs 1.31.',
    host.name,
  );
}
