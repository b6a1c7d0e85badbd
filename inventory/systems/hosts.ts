/** Adds to each host's settings what concerns its operating system. */
import { isNode } from '../../cluster/scope.ts';
import type { ClusterSpec, HostSettings, HostSpec } from '../../cluster/spec.ts';
import { hasReadOnlyUsr } from '../../cluster/systems/table.ts';
import type { Reader } from '../reader.ts';
import { sharedAmongHosts } from '../scope.ts';
import { osOf } from './os.ts';
import { ownProgramsOf } from './own-programs.ts';

const VOLUME_PLUGINS = '/var/lib/kubelet/volumeplugins';

/** The kubelet and the controller manager would each make a folder for FlexVolume drivers under `/usr`. */
function outsideUsr(settings: HostSettings): HostSettings {
  const { kubelet, controlPlane } = settings;
  return {
    ...settings,
    kubelet: { ...kubelet, config: { volumePluginDir: VOLUME_PLUGINS, ...kubelet.config } },
    ...(controlPlane && {
      controlPlane: {
        ...controlPlane,
        controllerManager: {
          ...controlPlane.controllerManager,
          flags: { 'flex-volume-plugin-dir': VOLUME_PLUGINS, ...controlPlane.controllerManager.flags },
        },
      },
    }),
  };
}

export function withSystems(reader: Reader, cluster: ClusterSpec, hosts: HostSpec[]): HostSpec[] {
  const nodes = hosts.filter(isNode).toSorted((a, b) => Number(b.roles.controlPlane) - Number(a.roles.controlPlane));
  const owns = ownProgramsOf(
    reader,
    cluster,
    nodes.map(({ name }) => name),
  );
  const systemOf = sharedAmongHosts(reader, (scope) => ({ os: osOf(scope), cas: scope.get('https_proxy_cert_file') }));
  // Hosts that shared their settings go on doing so, which keeps a large inventory quick to pin.
  const made = new Map<HostSettings, { from: unknown[]; settings: HostSettings }>();
  return hosts.map((host) => {
    const [system, own, machine] = [systemOf(host.name), owns.get(host.name), reader.source.machines?.get(host.name)];
    const readOnly = machine !== undefined && hasReadOnlyUsr(machine);
    const [from, known] = [[system, own, readOnly], made.get(host.settings)];
    if (known?.from.every((part, index) => part === from[index])) return { ...host, settings: known.settings };
    const settings: HostSettings = {
      ...(readOnly ? outsideUsr(host.settings) : host.settings),
      system: { ...host.settings.system, os: system.os },
      ...(system.cas && { proxy: { ...host.settings.proxy, SSL_CERT_FILE: system.cas } }),
      ...(own && { own }),
    };
    made.set(host.settings, { from, settings });
    return { ...host, settings };
  });
}
