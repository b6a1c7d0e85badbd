/** The one interface of container runtimes. A module is pure: it says what a host gets, and what to run there. */
import type { JsonObject } from '../json.ts';
import type { Machine } from '../machine.ts';
import type { NodeScope } from '../scope.ts';
import type { Script } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';
import type { Package, Repository } from '../systems/system.ts';
import type { RuntimeName } from './settings.ts';

export type RuntimeScope = Pick<NodeScope, 'cluster' | 'host' | 'release'>;
export type RenderScope = RuntimeScope & { pauseImage: string };

export interface Runtime {
  /** As `container_manager` has it. */
  name: RuntimeName;
  /** As its makers write it. */
  title: string;
  /** What a Node's `containerRuntimeVersion` begins with. */
  scheme: string;
  /** Where it serves the CRI. */
  socket: string;
  /** Its services, without their suffix, in the order in which they start. */
  units: string[];
  /** Names it among the applied files, and the restart that is due. */
  component: string;
  /** The download that serves the CRI. */
  program: 'containerd' | 'crio' | 'criDockerd';
  /** Downloads that it needs beside that one, and that are started anew at each use. */
  tools: ('runc' | 'skopeo')[];
  /** The files of all these in the folder of programs, which a checkpoint keeps. */
  binaries: string[];
  /** Whether a restart ends its containers, so that the node is drained first. */
  restartEndsPods: boolean;
  /** For one that comes from the system's packages. */
  packaged?: {
    /** The program that shows that a host has them. */
    proof(host: HostSpec): string;
    wanted(host: HostSpec, machine: Machine, present: boolean): { packages: Package[]; repositories: Repository[] };
  };
  /** Its units, and what they read as they start. */
  files(scope: RenderScope): HostFile[];
  /** What it reads anew at each pull. */
  pullFiles?(scope: RenderScope): HostFile[];
  /** What cannot change on a live host, by the name that a refusal uses. */
  fixed(host: HostSpec): JsonObject;
  beforeRestart?: Script;
  /** Finishes a start. It fails, and says why, unless the CRI is served. */
  afterRestart(scope: RuntimeScope): Script;
  /** Loads an image from a tar that holds both an OCI layout and Docker's `manifest.json`. */
  loadImage(scope: RuntimeScope, archive: string, image: string): Script;
  /** For a reset: ends every pod, or fails. It does nothing where the runtime does not start. */
  endPods(binDir: string): Script;
  /** For a reset: stops it, and deletes its images if Kubernetes was its one user. `fixed` is the host's record. */
  clear(binDir: string, fixed: JsonObject): Script;
}
