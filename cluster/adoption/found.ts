/** What is read from a host that Keelson did not build, beyond its usual facts. None of it enters a history. */
import type { Observation } from '../facts.ts';
import type { Program } from '../spec.ts';

export interface FoundProgram {
  /** That of the running process if there is one, or else the first on root's path. Links are resolved. */
  path: string;
  /** Without a `v`. Absent if the program does not say. */
  version?: string;
}

export interface Found {
  /** With the kubelet's configuration read from the file that its process names. */
  seen: Observation;
  /** `etcd` stands for etcdctl. */
  programs: Partial<Record<Program | 'ctr' | 'etcdutl', FoundProgram>>;
  /** The arguments of each running service, without the program. */
  commands: Partial<Record<'kubelet' | 'containerd' | 'etcd', string[]>>;
  /** As `systemctl cat` prints them. */
  units: Partial<Record<'kubelet' | 'containerd' | 'etcd', string>>;
  /** By path: containerd's configuration, `/etc/hosts`, and those of the origins' `files` that exist. */
  files: Record<string, string>;
  /** What each origin's `probe` printed, by the origin's name. */
  probes: Record<string, string>;
  /** The digest of the CA that its kubelet trusts. */
  authority?: string;
  /** The name in its kubelet's client certificate. */
  nodeName?: string;
  /** The `host:port` in `admin.conf`. */
  adminEndpoint?: string;
}
