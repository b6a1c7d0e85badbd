import { INHERITED_FLAGS } from '../../cluster/adoption/record.ts';
import { originsOf } from '../../cluster/adoption/table.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';

/** What others set up on an adopted host, and Keelson has no copy of. A package's own files stay with the package. */
export function clearInheritance(scope: NodeScope): Script {
  const { execStart = {}, kubeletConfig, origins = {} } = scope.host.settings.adopted ?? {};
  const units = Object.entries(execStart).flatMap(([name, line]) => (line ? `${name}.service` : []));
  return sh`${originsOf(scope).flatMap((origin) => origin.clear?.(scope, origins[origin.name] ?? {}) ?? [])}
for unit in ${units}; do
  [[ $unit == kubelet.service || -f /etc/systemd/system/$unit ]] || continue
  systemctl disable --quiet --now "$unit" 2>/dev/null || true
  rm -rf "/etc/systemd/system/$unit" "/etc/systemd/system/$unit.d"
done
rm -f ${kubeletConfig ?? []} ${Object.keys(origins).length === 0 ? INHERITED_FLAGS : []}`;
}
