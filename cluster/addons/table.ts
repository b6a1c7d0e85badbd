import type { Addon, Source } from './addon.ts';
import { CALICO_MODULES } from './calico/index.ts';
import { CATALOG_MODULES } from './catalog/index.ts';
import { CUSTOM_MODULES } from './custom/index.ts';
import { DNS_MODULES } from './dns/index.ts';
import { NETWORK_MODULES } from './networks/index.ts';
import { TRAFFIC_MODULES } from './traffic/index.ts';
import type { ToolSpec } from './tools.ts';

/** Within a phase they are installed in the order that the inventory's table lists them. */
export const MODULES = {
  ...CALICO_MODULES,
  ...NETWORK_MODULES,
  ...CUSTOM_MODULES,
  ...DNS_MODULES,
  ...TRAFFIC_MODULES,
  ...CATALOG_MODULES,
};

export type ModuleName = keyof typeof MODULES;
export type SettingsOf<M extends ModuleName> = (typeof MODULES)[M] extends Addon<infer S> ? S : never;

/** One that the inventory turns on. Any text in its settings may hold a sealed secret. */
export interface AddonSpec {
  module: ModuleName;
  /** Names it in plans and in the cluster. The module's name, unless the module can be used more than once. */
  name: string;
  /** Absent when the inventory names none. */
  version?: string;
  settings: unknown;
  /** In place of the module's own. `{version}` is filled in. */
  sources?: Source[];
}

/** It lies beside the cluster's settings, so that only the activities that need it carry it through a history. */
export interface AddonsSpec {
  wanted: AddonSpec[];
  wait: boolean;
  mirrors: { github: string; raw: string };
  /** The control planes', for downloads. */
  proxy: Record<string, string>;
  /** What installs charts, whether or not it is among the tools. */
  helm: ToolSpec;
  tools: ToolSpec[];
}

export function moduleOf({ module }: Pick<AddonSpec, 'module'>): Addon<unknown> {
  return MODULES[module];
}
