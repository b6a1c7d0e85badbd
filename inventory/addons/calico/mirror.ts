import type { Scope } from '../../scope.ts';
import { holdsSecret } from '../../sealing.ts';
import { CALICO } from '../../variables/calico.ts';

const NAME = 'calico_crds_download_url';
const FILE = '/crds.yaml';

/** `calico_crds_download_url` with `{version}` in it, since an inventory may name no version. */
export function crdsUrlOf(scope: Scope): string | undefined {
  if (!scope.has(NAME)) return undefined;
  const host = scope.hostFor(NAME);
  const given = scope.reader.evaluate(
    host,
    NAME,
    scope.source.inventory.within({ overrides: { calico_version: '{version}' } }),
  );
  if (!given) return undefined;
  const url = CALICO[NAME].kind.schema.safeParse(given.value).data;
  if (url === undefined) {
    scope.refuse(NAME, `${NAME} is not valid.`, `Make it ${CALICO[NAME].kind.expects}.`);
    return undefined;
  }
  if (!url.endsWith(FILE)) {
    const message = `${NAME} does not end in ${FILE}, so Keelson takes Calico's manifests from GitHub or its mirror.`;
    scope.report('warning', NAME, message, "Point it into a copy of Calico's manifests folder, or remove it.");
    return undefined;
  }
  if (holdsSecret(CALICO[NAME], given)) return scope.get(NAME);
  // Every tag has a v, which was once part of the version.
  return url.replace(/v?\{version\}/g, 'v{version}');
}
