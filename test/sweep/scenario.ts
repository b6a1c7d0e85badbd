import type { WorkflowHandle } from '@temporalio/client';
import type * as workflows from '../../workflows/index.ts';
import type { Layout } from '../sim/inventory.ts';
import type { World } from '../sim/world.ts';
import type { SlackStandIn } from '../slack-stand-in.ts';

export interface Setting {
  world: World;
  /** Holds the scenario's inventory. */
  folder: string;
  inventory: string;
  slack: SlackStandIn;
}

/** One run of one workflow. */
export interface Scenario {
  workflow: keyof typeof workflows;
  /** It begins where that scenario ended. Without it, the hosts are blank. */
  after?: string;
  /** Laid over the earlier scenario's, and its `vars` over that one's. */
  layout?: Partial<Layout>;
  /** Runs on the fake clock, once the inventory is written. */
  prepare?(setting: Setting): unknown;
  /** Beside `inventory` and `autoApprove`. */
  input?: object | ((setting: Setting) => object);
  /** Gives the worker Slack, and these settings for approvals. */
  slack?: NodeJS.ProcessEnv;
  /** Called whenever the workflow has nothing running. By default it approves, and fails at any question. */
  person?(handle: WorkflowHandle, setting: Setting): Promise<void>;
  /** What the workflow is meant to fail with. */
  fails?: RegExp;
  /** How many nodes it may have down or cordoned at once. By default, none. */
  batch?: number;
  /** Why etcd is without a quorum for a time even when nothing disturbs it. */
  outage?: string;
}
