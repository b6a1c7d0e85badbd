import type { Surroundings } from '../../cluster/addons/render.ts';
import type { AddonsSpec } from '../../cluster/addons/table.ts';
import type { Scope } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { asActivity, scoped } from '../define.ts';
import { here, type NodeSession } from '../session.ts';
import type { Shells } from '../ssh/shell.ts';
import { takeTurn, type Turn } from './apply.ts';
import { removeAddon } from './prune.ts';
import type { Site } from './site.ts';
import { siteOf } from './ssh-site.ts';
import { setTools } from './tools.ts';

/** The add-ons' spec without the add-ons, of which an activity gets its own alone. */
export type AddonSetup = Omit<AddonsSpec, 'wanted' | 'tools'>;

export type AddonTask = Turn & Pick<Surroundings, 'kubernetes' | 'nodeCount'>;

async function clearLeftovers(session: NodeSession, paths: string[]): Promise<void> {
  await here(session).change('delete what an add-on left', sh`rm -rf --one-file-system -- ${paths}`);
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
    ...scoped(shells, { setTools, clearLeftovers }),
    applyAddon: (...input: [Scope, AddonSetup, AddonTask]) =>
      onSite(input, (site, { cluster, controlPlanes, etcdHosts }, setup, { kubernetes, nodeCount, ...turn }) =>
        takeTurn(site, setup, { cluster, controlPlanes, etcdHosts, kubernetes, nodeCount }, turn),
      ),
    removeAddon: (...input: [Scope, AddonSetup, { name: string; remember?: boolean }]) =>
      onSite(input, (site, _scope, { wait }, { name, remember }) => removeAddon(site, name, { wait, remember })),
  };
}
