/** A way in which others build hosts. A host can have several: kubeadm's layout, with programs from packages. */
import type { Component } from '../components.ts';
import type { JsonObject } from '../json.ts';
import type { Findings } from '../planner/findings.ts';
import type { NodeScope } from '../scope.ts';
import type { Script } from '../shell.ts';
import type { HostFile, Spec } from '../spec.ts';
import type { Found } from './found.ts';

/** Something that adoption puts on a host so that Keelson can work there. It restarts nothing, and can run twice. */
export interface Addition {
  /** A line of the plan, such as "link kubeadm into /usr/local/bin". */
  action: string;
  reason: string;
  script: Script;
}

export interface Origin {
  /** It is stored on hosts. */
  name: string;
  /** The first in the table that has one, and that recognises a control plane, is said to have built the cluster. */
  builder?: string;
  /** Read from every host that Keelson did not build. */
  files?: string[];
  /** Runs on every such host. It only reads, and may fail. */
  probe?: Script;
  /** What to remember about the host, with no secret in it. Undefined if the host is not of this origin. */
  recognise(found: Found): JsonObject | undefined;
  /** Refuses what cannot be adopted, and warns of what stays as it is. */
  check?(scope: NodeScope, found: Found, findings: Findings): void;
  additions?(scope: NodeScope, found: Found): Addition[];
  /** The component as it is on a host of this origin, now and in every later operation. */
  reshape?(component: Component, scope: NodeScope, remembered: JsonObject): Component;
  /** Changes the spec of a cluster whose first control plane was of this origin, each time that it is read. */
  amend?(spec: Spec, remembered: JsonObject): void;
  /**
   * For a file that is edited in place: its next content, given Keelson's rendering of it now and the last time.
   * Undefined for any other file.
   */
  merge?(wanted: HostFile, applied: string, live: string): string | undefined;
  /** Stops and removes what it put on a host that is being reset, once the pods have ended. */
  clear?(scope: NodeScope, remembered: JsonObject): Script;
  /** The components that the host has otherwise than the inventory says. The plan after adoption shows them. */
  untrue?(scope: NodeScope, found: Found): string[];
}
