import type { Observation } from '../facts.ts';
import type { Change } from '../plan.ts';
import type { Script } from '../shell.ts';
import type { HostFile, HostSpec } from '../spec.ts';
import type { SystemState } from './state.ts';
import type { System } from './system.ts';

/** A change to the operating system, as the plan shows it and as it is made. None restarts what a pod depends on. */
export interface Chore extends Omit<Change, 'host'> {
  /** The debt that is noted before the files are written, and settled after the script. */
  debt?: string;
  before?: Script;
  files?: HostFile[];
  script?: Script;
}

export interface Situation {
  host: HostSpec;
  seen: Observation;
  state: SystemState;
  system: System;
  /** Defaults, and what cannot be seen to be done, are for hosts that have yet to join. */
  joining: boolean;
}
