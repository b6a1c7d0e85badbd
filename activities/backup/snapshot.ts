/** A snapshot is saved and checked on its member's disk, and streamed from there. */
import { PassThrough } from 'node:stream';
import { Context } from '@temporalio/activity';
import { SNAPSHOT, type ManifestFile } from '../../cluster/backup/manifest.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { etcdctl, healthyMember } from '../etcd/members.ts';
import type { Remote } from '../remote.ts';
import { remote, throughRestart, type Attempt, type Session } from '../session.ts';

const TIDYING_MS = 10_000;

export interface Saved {
  host: Remote;
  path: string;
  file: ManifestFile;
  revision: number;
}

export async function saveOnMember(session: Session, key: string): Promise<Saved> {
  const { cluster } = session;
  const peer = await healthyMember(session);
  const host = remote(session, peer);
  const path = `${KEELSON.snapshots}/.backup-${key}`;
  const script = sh`install -d -m 700 ${KEELSON.snapshots}; exec 9>${KEELSON.snapshots}/.lock; flock 9
find ${KEELSON.snapshots} -name '.backup-*' -mtime +0 -delete
discard() { rm -f ${path} ${path}.part; }; trap discard EXIT
${etcdctl(cluster, peer, ['--command-timeout=1h', 'snapshot', 'save', path])} >/dev/null
stat -c %s ${path}; sha256sum <${path} | cut -d ' ' -f 1
${`${cluster.binDir}/etcdutl`} snapshot status --write-out=json ${path}
trap - EXIT`;
  // On the same member, which clears what was cut off there.
  const answer = await throughRestart(session, () => host.read('save a snapshot of etcd', script));
  const [bytes, sha256 = '', status = ''] = answer.split('\n');
  const { revision } = JSON.parse(status) as { revision: number };
  return { host, path, file: { name: SNAPSHOT, bytes: Number(bytes), sha256 }, revision };
}

async function discard(attempt: Attempt, { host, path }: Saved): Promise<void> {
  // An attempt that was stopped for any other reason has a successor, which saves under the same name.
  const cancelled = Context.current().cancellationDetails?.cancelRequested;
  const own = cancelled ? { ...attempt, signal: AbortSignal.timeout(TIDYING_MS) } : attempt;
  await throughRestart(own, () => remote(own, host.peer).ask(sh`rm -f ${path}`), { wasThere: true });
}

/** Deletes the host's copy afterwards, however `use` ends. */
export async function withContent(
  attempt: Attempt,
  saved: Saved,
  use: (content: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  const { host, path } = saved;
  // The reader is told of an error whenever it next reads.
  const content = new PassThrough().on('error', () => {});
  const over = new AbortController();
  const sending = host.read('send the snapshot', sh`cat ${path}`, { stdout: content, signal: over.signal }).then(
    () => content.end(),
    (error: Error) => content.destroy(error),
  );
  try {
    await use(content);
  } finally {
    over.abort();
    await sending;
    content.destroy();
    await discard(attempt, saved).catch(() => undefined);
  }
}
