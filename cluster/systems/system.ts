/** What differs between families of operating systems. `table.ts` lists them. */
import type { Machine } from '../machine.ts';
import type { Script } from '../shell.ts';
import type { HostFile } from '../spec.ts';
import type { Need } from './needs.ts';
import type { TimeDaemon } from './settings.ts';

export interface System {
  family: 'debian' | 'redhat' | 'suse' | 'flatcar' | 'coreos' | 'clear';
  /** Absent where the image is all there is. */
  packages?: PackageManager;
  /** The packages that meet each need. */
  provides(machine: Machine): Partial<Record<Need, string[]>>;
  /** The time daemons that it can have. The first is its usual one. */
  timeServices(machine: Machine): [TimeService, ...TimeService[]];
  /** Where an administrator puts a CA, and what then makes programs trust it. */
  trust: { folder: string; extension: string; refresh: Script };
  readOnlyUsr: boolean;
  /** Whether a new host's SELinux is made permissive when the inventory does not say. */
  relaxesSelinux: boolean;
}

export interface TimeService {
  daemon: TimeDaemon;
  unit: string;
  config: string;
  driftFile?: string;
}

export interface Package {
  name: string;
  /** The maker's, as `1.33.4` or `28.0`, or the package's whole version. By default, whichever is there or newest. */
  version?: string;
  /** Whether the system's own updates leave it alone afterwards. By default, as before. */
  hold?: boolean;
}

export interface Repository {
  /** Names its files, so one of the same name is replaced. */
  name: string;
  url: string;
  /** Without it, the keys that the host already trusts must do. */
  keyUrl?: string;
  /** Checks no signatures. */
  unsigned?: boolean;
  /** For apt. Without a suite the repository is flat. */
  suite?: string;
  components?: string[];
}

/** Scripts that change something run after `packagePreamble`, which gives them `patiently`. */
export interface PackageManager {
  format: 'deb' | 'rpm' | 'ostree' | 'swupd';
  /** Prints a name and a version on each line. It takes no lock and contacts nothing, and nor does `held`. */
  installed: Script;
  /** Prints a name on each line. */
  held: Script;
  /** An extended regular expression for what it says when another program has its lock. */
  locked: string;
  environment?: Record<string, string>;
  install(packages: Package[], downloadOnly: boolean): Script;
  remove(names: string[]): Script;
  /** Absent where single packages cannot be held. */
  hold?(names: string[], held: boolean): Script;
  upgrade(clean: boolean): Script;
  /** Prints something else after an upgrade that changed anything. By default, `installed`. */
  fingerprint?: Script;
  /** `key` is armoured. */
  repositoryFiles?(repository: Repository, key?: string): HostFile[];
}
