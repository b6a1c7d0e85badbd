import { posix } from 'node:path';
import { joinedLater } from '../../../cluster/adoption/packages/origin.ts';
import {
  aptEntry,
  isAmong,
  READ_SOURCES,
  repositoryFor,
  sourcesIn,
} from '../../../cluster/adoption/packages/repository.ts';
import type { Observation } from '../../../cluster/facts.ts';
import { KEELSON } from '../../../cluster/layout.ts';
import { sh } from '../../../cluster/shell.ts';
import type { Repository } from '../../../cluster/systems/system.ts';
import { systemOf } from '../../../cluster/systems/table.ts';
import { firstThat } from '../../api/kubectl.ts';
import { JobFailed } from '../../host/jobs.ts';
import { here, remote, type NodeSession } from '../../session.ts';
import { addRepository } from '../../systems/packages.ts';

/** A control plane's repository, with its key if that is a file of its own. */
async function borrowed(session: NodeSession, kubernetes: string, format: string): Promise<Repository | undefined> {
  const { donor, text } = await firstThat(
    session.controlPlanes.filter(({ name }) => name !== session.host.name),
    async (peer) => {
      const donor = remote(session, peer);
      const script = sh`grep -q '"state": "member"' ${KEELSON.record}; ${READ_SOURCES}`;
      return { donor, text: await donor.read('read its repositories', script) };
    },
    'No control plane says where its packages come from.',
  );
  const repository = repositoryFor(kubernetes, format, sourcesIn(text));
  if (!repository?.keyUrl?.startsWith('file://')) return repository;
  const key = await donor.read("read its repository's key", sh`base64 ${repository.keyUrl.slice('file://'.length)}`);
  const path = posix.join(KEELSON.downloads, `${repository.name}.key`);
  const write = sh`mkdir -p ${KEELSON.downloads}; printf %s ${key} | base64 --decode >${path}`;
  await here(session).change("copy the repository's key", write);
  return { ...repository, keyUrl: `file://${path}` };
}

/** Gives the host the repository of a minor. One that turns out not to work goes again, since it would fail every update. */
export async function withRepository(
  session: NodeSession,
  seen: Observation,
  kubernetes: string,
  action: () => Promise<void>,
): Promise<void> {
  const manager = systemOf(seen.machine.os)?.packages;
  const format = manager?.format ?? '';
  const sources = sourcesIn(await here(session).read('read its repositories', READ_SOURCES));
  const { entry = '', keyUrl } = session.cluster.packageRepository ?? {};
  const line = format === 'deb' ? aptEntry(entry) : undefined;
  const stated = line && { ...line, keyUrl: keyUrl ?? line.keyUrl };
  const repository =
    repositoryFor(kubernetes, format, sources, stated) ??
    (joinedLater(session) ? await borrowed(session, kubernetes, format) : undefined);
  if (repository === undefined || isAmong(repository, sources)) return action();
  await addRepository(session, seen, repository);
  await action().catch(async (error: unknown) => {
    const paths = manager?.repositoryFiles?.(repository, 'key').map(({ path }) => path) ?? [];
    if (error instanceof JobFailed) await here(session).change('remove the repository', sh`rm -f ${paths}`);
    throw error;
  });
}
