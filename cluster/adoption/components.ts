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

/** containerd 2 reads the older format too, so a file that is in it stays in it. */
export function runtimeConfig({ cluster, host, release }: NodeScope): HostFile | undefined {
  const { runtimeFormat, readsMirrors } = host.settings.adopted ?? {};
  const version = runtimeFormat === 2 ? '1.7.0' : release.containerd;
  const file = containerdFiles(cluster, host, version, pauseImage(cluster, release.kubernetes)).find(
    ({ path }) => path === RUNTIME_CONFIG,
  );
  if (file === undefined || readsMirrors || host.settings.containerd.mirrors.length > 0) return file;
  // So that the inventory's first mirror is a change to this file too.
  const table = readToml(file.path, file.content, true);
  const folders = leaves(table).filter((keys) => keys.at(-1) === 'config_path');
  return tomlFile(file, without(table, folders));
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
