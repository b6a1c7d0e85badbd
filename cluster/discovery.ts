import type { JsonObject } from './json.ts';
import type { Problem } from './problem.ts';
import type { HostSpec } from './spec.ts';

export interface DiscoveredHost {
  name: string;
  roles: HostSpec['roles'];
  /** Where SSH reaches it, unless its name does. */
  login?: string;
  /** One per family. */
  addresses: string[];
}

/** A running cluster, in the inventory's terms. It enters a history, so it holds no secret. */
export interface Discovery {
  hosts: DiscoveredHost[];
  variables: JsonObject;
  problems: Problem[];
}
