/** What the readers of these add-ons ask of an inventory alike. */
import semver from 'semver';
import { OLDEST, versionInTag } from '../../../cluster/addons/traffic/running.ts';
import { same } from '../../../cluster/json.ts';
import type { Scope } from '../../scope.ts';
import { VARIABLES, type Name } from '../../variables/table.ts';

/** A manifest has to fit its image, so a tag alone chooses the version too. */
export function versionOf(
  scope: Scope,
  name: keyof typeof OLDEST,
  tag: `${'metallb' | `${'ingress_nginx' | 'cert_manager'}_controller`}_image_tag`,
): string | undefined {
  const version = scope.get(name) ?? versionInTag(scope.get(tag));
  const oldest = OLDEST[name];
  if (version !== undefined && !semver.satisfies(version, `>=${oldest}`, { includePrerelease: true })) {
    scope.lacks([name, tag], `${name} is ${version}, which Keelson cannot install.`, `Use ${oldest} or later.`);
  }
  return version;
}

/** Warns of those that the user changed. */
export function withoutEffect(scope: Scope, names: Name[], when: string): void {
  for (const name of names) {
    if (scope.given(name) === undefined || same(scope.peek(name), VARIABLES.get(name)?.defaults.kubespray)) continue;
    scope.report('warning', name, `${name} has no effect ${when}, in Kubespray either.`, 'Remove it.');
  }
}
