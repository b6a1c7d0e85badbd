/** What the runtimes' units and files have in common. */
import { environment, environmentFile, MANAGED_NOTICE, type Section } from '../render/unit.ts';
import { sh, type Script } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';

export const CNI_BIN_DIR = '/opt/cni/bin';
export const CNI_CONF_DIR = '/etc/cni/net.d';

export function tomlFile(path: string, toml: string, sensitive = false): HostFile {
  const content = `${MANAGED_NOTICE}\n${toml.trimEnd()}\n`;
  return sensitive ? { path, content, mode: '0600', sensitive } : { path, content, mode: '0644' };
}

/** Go prefers the upper-case names, so a system-wide one would win over a lower-case one alone. */
export function proxyFiles(path: string, { settings: { proxy } }: HostSpec): HostFile[] {
  const upper = Object.entries(proxy).map(([name, value]) => [name.toUpperCase(), value] as const);
  return upper.length === 0 ? [] : [environmentFile(path, { ...Object.fromEntries(upper), ...proxy })];
}

/** For a daemon that finds programs by name, wherever `bin_dir` is. */
export function searchPath(binDir: string): Section {
  const folders = [binDir, '/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
  return { Environment: environment({ PATH: [...new Set(folders)].join(':') }) };
}

/** Where it may not set the limits, as in a container, systemd gets as close as it can and goes on. */
export function daemonSection(host: HostSpec): Section {
  return {
    Restart: 'always',
    RestartSec: 2,
    Slice: host.settings.kubelet.slice,
    Delegate: 'yes',
    // Shims can share the unit's cgroup, and containers live as long as they do.
    KillMode: 'process',
    LimitNOFILE: 1048576,
    LimitNPROC: 'infinity',
    LimitCORE: 'infinity',
    LimitMEMLOCK: 'infinity',
    TasksMax: 'infinity',
  };
}

/** 5 is systemctl's code for a unit that does not exist. */
export function stopUnit(unit: string): Script {
  return sh`systemctl stop ${unit} || (($? == 5))`;
}
