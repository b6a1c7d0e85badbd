/** A component as it is on an adopted host, where the units and the format of the runtime's file are not Keelson's. */
import type { Component } from '../components.ts';
import { pauseImage } from '../images.ts';
import { containerdFiles } from '../render/containerd.ts';
import { command, MANAGED_NOTICE } from '../render/unit.ts';
import type { NodeScope } from '../scope.ts';
import { leaves, without } from '../settings.ts';
import type { HostFile } from '../spec.ts';
import { readToml, tomlFile } from './left-files.ts';
import { originsOf } from './table.ts';

export const RUNTIME_CONFIG = '/etc/containerd/config.toml';

/** The directives of Keelson's own unit that are there only because the inventory asks for them. */
const ASKED_DIRECTIVES = {
  kubelet: /^(Slice|IPAddressDeny|IPAddressAllow)=/,
  containerd: /^(Slice|EnvironmentFile)=/,
};

/** The unit stays, with its environment files and limits. There is no drop-in while there is nothing to say. */
function dropIn({ cluster, host }: NodeScope, name: 'kubelet' | 'containerd', theirs: string, own: string): HostFile[] {
  const program = command([`${cluster.binDir}/${name}`]).text;
  const args = name === 'kubelet' ? host.settings.kubelet.args : [];
  const added = command([`${cluster.binDir}/${name}`, ...args]).text.slice(program.length);
  const execStart = `${theirs.replace(/^\S+/, () => program)}${added}`;
  const lines = [
    ...(execStart === theirs ? [] : ['ExecStart=', `ExecStart=${execStart}`]),
    ...own.split('\n').filter((line) => ASKED_DIRECTIVES[name].test(line)),
  ];
  const path = `/etc/systemd/system/${name}.service.d/zz-keelson.conf`;
  return lines.length === 0
    ? []
    : [{ path, mode: '0644', content: [MANAGED_NOTICE, '[Service]', ...lines, ''].join('\n') }];
}

export const PAUSE_FIELDS = ['sandbox_image', 'pinned_images.sandbox'];
const RUNC_FIELDS = ['runc.runtime_type', 'runc.options.BinaryName'];

export function endsIn(path: string[], ends: string[]): boolean {
  return ends.some((end) => `.${path.join('.')}`.endsWith(`.${end}`));
}

/**
 * Only what changes in this rendering reaches the host's file. So it leaves out what the file lacks until the
 * inventory needs it, and what a new release must not touch. containerd 2 reads the older format too.
 */
export function runtimeConfig({ cluster, host, release }: NodeScope): HostFile | undefined {
  const { runtimeFormat, readsMirrors, ownPause, runcOnPath } = host.settings.adopted ?? {};
  const version = runtimeFormat === 2 ? '1.7.0' : release.containerd;
  const files = containerdFiles(cluster, host, version, pauseImage(cluster, release.kubernetes));
  const file = files.find(({ path }) => path === RUNTIME_CONFIG);
  const unasked = [
    ...(readsMirrors || host.settings.containerd.mirrors.length > 0 ? [] : ['registry.config_path']),
    ...(ownPause && cluster.images.pause.tag === undefined ? PAUSE_FIELDS : []),
    // An older runc may come before the folder of programs on containerd's path.
    ...(runcOnPath === release.runc ? RUNC_FIELDS : []),
  ];
  if (file === undefined || unasked.length === 0) return file;
  const table = readToml(file.path, file.content, true);
  const left = leaves(table).filter((path) => endsIn(path, unasked));
  return tomlFile(file, without(table, left));
}

export function asAdopted(scope: NodeScope, component: Component): Component {
  const layout = scope.host.settings.adopted;
  if (layout === undefined) return component;
  const files = component.files.flatMap((file) => {
    if (file.path === RUNTIME_CONFIG) return runtimeConfig(scope) ?? file;
    const unit = (['kubelet', 'containerd'] as const).find((one) => file.path === `/etc/systemd/system/${one}.service`);
    const theirs = unit && layout.execStart[unit];
    return unit && theirs ? dropIn(scope, unit, theirs, file.content) : file;
  });
  return originsOf(scope).reduce(
    (shaped, origin) => origin.reshape?.(shaped, scope, layout.origins[origin.name] ?? {}) ?? shaped,
    { ...component, files },
  );
}
