import type { Addon, Source } from './addon.ts';
import { ADDON_MODULES } from './catalog/index.ts';
import { NETWORK_MODULES } from './networks/index.ts';
import type { ToolSpec } from './tools.ts';

/** Within a phase they are installed in the order that the inventory's table lists them. */
export const MODULES = { ...NETWORK_MODULES, ...ADDON_MODULES };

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
