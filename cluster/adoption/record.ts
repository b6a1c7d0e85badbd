/** What adoption leaves on a host, and what a spec learns from it. */
import type { JsonObject } from '../json.ts';
import { KEELSON } from '../layout.ts';
import type { Applied } from '../settings.ts';

export const ADOPTION_RECORD = `${KEELSON.state}/adopted.json`;

/** Where a host that joins has its siblings' kubelet flags. Keelson's unit reads it, as kubeadm's does. */
export const INHERITED_FLAGS = '/etc/default/kubelet';

/** The same on every host of an adopted cluster. It holds no secret, since it goes into the spec. */
export interface Inheritance {
  /** What built the cluster, in words. */
  builder: string;
  /** What the cluster was found to be, in the inventory's terms. These take the place of Keelson's defaults. */
  variables: JsonObject;
  /** What the origins remember of the first control plane. */
  origins: Record<string, JsonObject>;
  /** Fields of its ClusterConfiguration that shape certificates, beneath the inventory's. */
  clusterConfig?: JsonObject;
  /** The repository of its etcd image, if that has the tags of Kubernetes' own builds. */
  mirrorOfEtcd?: string;
}

/** How one host differs from those that Keelson builds. It holds no secret, since it goes into the spec. */
export interface HostLayout {
  /** What each origin that recognised the host asked to remember, by the origin's name. Empty if Keelson joined it. */
  origins: Record<string, JsonObject>;
  /** The file that its kubelet reads, if that is not kubeadm's. */
  kubeletConfig?: string;
  /** The `ExecStart` of each unit that others wrote, in systemd's syntax. */
  execStart: Partial<Record<'kubelet' | 'containerd', string>>;
  /** The version of containerd's configuration that its file is written in. */
  runtimeFormat?: number;
  /** Whether that file names the folder of registry mirrors. */
  readsMirrors?: boolean;
  /** Whether that file has another pause image than the release's, or none. */
  ownPause?: boolean;
  /** The version of its runc, if that file leaves containerd to find it on the path. */
  runcOnPath?: string;
  /** Where it reaches its own API server, if loopback will not do. */
  localAddress?: string;
  /** Whether that server listens on one address alone, as those that take after it will. */
  bound?: boolean;
  /** Whether its kubelet was found to allow swap. */
  swap?: boolean;
}

/** By the names of the three-way records. */
export type Legacy = Record<string, Pick<Applied, 'kept' | 'waived'>>;

export interface AdoptionRecord {
  format: number;
  cluster: Inheritance;
  layout: HostLayout;
  /** The components whose files others wrote. They stay as they are until something in the component changes. */
  left: string[];
  /** The kubelet keeps the endpoint that it was `found` with, for as long as the cluster's is the one `asked`. */
  endpoint?: { asked: string; found: string };
  /** On a host that Keelson joined: what its siblings kept, and so what it began with. */
  legacy?: Legacy;
}
