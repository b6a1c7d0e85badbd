/** What a cluster already runs, which Kubespray or a person may have installed. */
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import type { Input } from '../addon.ts';
import { listAt } from '../patch.ts';

/** Of a tag such as `v1.2.3` or `v1.2.3-patched@sha256:…`. */
export function versionInTag(tag: string | undefined): string | undefined {
  return /^v?(\d+\.\d+\.\d+)(?![\d.])/.exec(tag ?? '')?.[1];
}

/** By the first image of the first workload. */
export function runningVersion(live: JsonObject[]): string | undefined {
  const [first] = live.flatMap((one) => listAt(one, 'spec', 'template', 'spec', 'containers'));
  return versionInTag(/:([^:/@]+)(@.*)?$/.exec(String(first?.image))?.[1]);
}

/** Keelson has no record of what others installed, and its default must not move that to another version. */
export function keepsVersion(
  { settings, version, installed }: Input<{ pinned: boolean }>,
  name: string,
  running: string | undefined,
): Problem[] {
  if (settings.pinned || installed.includes(name) || running === undefined || running === version) return [];
  return [
    {
      severity: 'error',
      message: `The cluster has ${name} ${running}, which Keelson did not install, and the inventory names no version.`,
      remedy: `Set ${name.replaceAll('-', '_')}_version to ${running} to keep it, or to the version that you want.`,
    },
  ];
}
