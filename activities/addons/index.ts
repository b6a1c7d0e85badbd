import type { AddonTurn } from '../../cluster/addons/plan.ts';
import type { Surroundings } from '../../cluster/addons/render.ts';
import type { AddonSpec, AddonsSpec } from '../../cluster/addons/table.ts';
import type { Scope } from '../../cluster/scope.ts';
import { asActivity, scoped } from '../define.ts';
import type { Shells } from '../ssh/shell.ts';
import { applyAddon, removeAddon } from './apply.ts';
import { readRecords } from './objects.ts';
import { readAddon } from './read.ts';
import type { Site } from './site.ts';
import { siteOf } from './ssh-site.ts';
import { setTools } from './tools.ts';

/** The add-ons' spec without the add-ons, of which an activity gets its own alone. */
export type AddonSetup = Omit<AddonsSpec, 'wanted' | 'tools'>;

export interface AddonTask extends Pick<Surroundings, 'kubernetes' | 'nodeCount'> {
  addon: AddonSpec;
  digests: AddonTurn['digests'];
  /** Only puts it in place, for nodes that have yet to join. */
  begin?: boolean;
}

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
export function addonActivities(shells: Shells) {
  function onSite<T>(
    input: [Scope, AddonSetup, T],
    body: (site: Site, scope: Scope, setup: AddonSetup, task: T) => Promise<void>,
  ): Promise<void> {
    return asActivity(shells, input[0].cluster.origin, async (attempt, secrets) => {
      const [scope, setup, task] = await secrets.unseal(input);
      await body(siteOf({ ...scope, ...attempt }, setup, secrets), scope, setup, task);
    });
  }

  return {
    ...scoped(shells, { setTools }),
    applyAddon: (...input: [Scope, AddonSetup, AddonTask]) =>
      onSite(input, async (site, { cluster, controlPlanes, etcdHosts }, { mirrors, wait }, task) => {
        const { addon, digests, begin, kubernetes, nodeCount } = task;
        const records = await readRecords(site.api);
        const around = { cluster, controlPlanes, etcdHosts, kubernetes, nodeCount };
        const reading = await readAddon(site, { addon, mirrors }, around, records, digests);
        const last = records.find(({ name }) => name === addon.name);
        await applyAddon(site, reading, last, begin ? 'begin' : wait ? 'wait' : 'no wait');
      }),
    removeAddon: (...input: [Scope, AddonSetup, string]) =>
      onSite(input, (site, _scope, _setup, name) => removeAddon(site, name)),
  };
}
