import { programsOf, versionOf } from '../../cluster/components.ts';
import type { Release } from '../../cluster/spec.ts';
import { isPackaged, stagePackages } from '../adoption/packages/install.ts';
import { together, type NodeSession } from '../session.ts';
import { download } from './downloads.ts';
import { observe } from './observe.ts';
import { stageRuntimePackages } from './runtime-packages.ts';

/** Fills the cache with all that the host will need, so that a release that cannot be had stops nothing half way. */
export async function stageDownloads(session: NodeSession, releases: Release[]): Promise<void> {
  const seen = await observe(session);
  await stagePackages(session, seen, releases);
  await stageRuntimePackages(session, seen);
  const needed = new Map(
    releases.flatMap((release) =>
      programsOf(session)
        .filter((program) => !isPackaged(session, seen, program))
        .filter(
          (program) =>
            seen.programs[program]?.version !== versionOf(program, release) || seen.programs[program].replaced,
        )
        .map((program) => [`${program} ${versionOf(program, release)}`, { program, release }] as const),
    ),
  );
  await together([...needed.values()].map(({ program, release }) => download(session, seen, program, release)));
}
