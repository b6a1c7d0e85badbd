import { versionOfTag } from '../images.ts';
import type { JsonObject } from '../json.ts';
import type { ObjectRef } from './addon.ts';
import { find } from './objects.ts';
import { firstContainer } from './patch.ts';

/** By the tag of a workload's first image. Without a name, the first workload's. */
export function runningVersion(live: JsonObject[], workload?: ObjectRef): string | undefined {
  return versionOfTag(String(firstContainer(workload ? [find(live, workload) ?? {}] : live)?.image));
}
