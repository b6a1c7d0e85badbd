/** A member's new data is made beside the old while the cluster still runs, and the two change places by renaming. */
import { Readable } from 'node:stream';
import { snapshotOf } from '../../cluster/backup/manifest.ts';
import { stamp } from '../../cluster/backup/names.ts';
import { revisionBump } from '../../cluster/backup/revision.ts';
import { EVENTS_STORE } from '../../cluster/etcd-layout.ts';
import { recordOf } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { joinFilePath } from '../../cluster/render/etcd.ts';
import { environmentFile } from '../../cluster/render/unit.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { etcdDeployment } from '../etcd/deployment.ts';
import { put, putPrivate } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { here, type NodeSession } from '../session.ts';
import { withBackup, type BackupRef } from './open.ts';

/** For a step of a restore. */
export type RestoreSession = NodeSession & { restored: string };

/** Inside etcd's own folder, which is often a disk of its own. etcd reads nothing there but `member`. */
function freshFolder({ cluster, restored }: RestoreSession): string {
  return `${cluster.etcd.dataDir}/restore-${stamp(restored)}`;
}

/** An attempt that lost its connection may still be running. */
const ALONE = sh`exec 9>${`${KEELSON.state}/restore.lock`}; flock 9`;

function initialCluster(
  { cluster }: NodeScope,
  members: HostSpec[],
  store = etcdDeployment(cluster).stores[0],
): string {
  const etcd = etcdDeployment(cluster);
  return members.map((member) => `${etcd.memberName(member, store)}=${etcd.peerUrl(member, store)}`).join(',');
}

/** The token gives the new cluster an id of its own, so a member that missed the restore cannot talk to it. */
export async function unpackSnapshot(session: RestoreSession, backup: BackupRef, members: HostSpec[]): Promise<void> {
  const { cluster, host, restored } = session;
  const etcd = etcdDeployment(cluster);
  const fresh = freshFolder(session);
  await withBackup(backup, async ({ manifest, snapshot }) => {
    const { bytes, sha256 } = snapshotOf(manifest);
    const flags = [
      `--data-dir=${fresh}/data`,
      `--name=${etcd.memberName(host)}`,
      `--initial-advertise-peer-urls=${etcd.peerUrl(host)}`,
      `--initial-cluster=${initialCluster(session, members)}`,
      `--initial-cluster-token=restore-${stamp(restored)}`,
      `--bump-revision=${revisionBump(manifest.etcd.revision, restored)}`,
      '--mark-compacted',
    ];
    const stdin = Readable.from(snapshot, { objectMode: false }).on('error', () => {});
    // A connection that is cut looks like the end of the input, so the size and the digest decide.
    const script = sh`${ALONE}
[[ -d ${cluster.etcd.dataDir} ]] || install -d -m 700 ${cluster.etcd.dataDir}
rm -rf ${cluster.etcd.dataDir}/restore-[0-9]*Z; mkdir -m 700 ${fresh}
discard() { rm -rf ${fresh}; }; trap discard EXIT
cat >${fresh}/snapshot.db
[[ $(stat -c %s ${fresh}/snapshot.db) == ${bytes} && $(sha256sum <${fresh}/snapshot.db) == ${`${sha256}  -`} ]] ||
  { echo 'The snapshot did not arrive whole.' >&2; exit 1; }
${`${cluster.binDir}/etcdutl`} snapshot restore ${fresh}/snapshot.db ${flags} >&2
rm ${fresh}/snapshot.db; chown -R --reference=${cluster.etcd.dataDir} ${fresh}; sync -f ${fresh}
mv -T ${fresh}/data/member ${fresh}/member; trap - EXIT`;
    await here(session)
      .change('unpack the snapshot', script, { stdin })
      .catch((error: unknown) => Promise.reject(stdin.errored ?? error));
  });
}

export function stopEtcd(session: NodeSession): Promise<void> {
  return etcdDeployment(session.cluster).stop(session);
}

/** etcd locks its database for as long as it lives. */
function setAside(dataDir: string, restored: string): Script {
  const [data, aside] = [`${dataDir}/member`, `${dataDir}/set-aside-${stamp(restored)}`];
  return sh`if [[ -e ${data} ]]; then
  [[ ! -e ${data}/snap/db ]] || flock --timeout 30 ${data}/snap/db true || { echo 'etcd still runs.' >&2; exit 1; }
  mkdir -p -m 700 ${aside}; mv -T ${data} ${aside}/member
fi`;
}

/** Events are not in a backup, so their cluster begins again, empty. */
function restartEvents(session: RestoreSession, members: HostSpec[]): Script {
  const beginning = environmentFile(joinFilePath(EVENTS_STORE), {
    ETCD_INITIAL_CLUSTER: initialCluster(session, members, EVENTS_STORE),
    ETCD_INITIAL_CLUSTER_STATE: 'new',
    ETCD_INITIAL_CLUSTER_TOKEN: `restore-events-${stamp(session.restored)}`,
  });
  return sh`${[setAside(EVENTS_STORE.dataDir, session.restored), put(beginning)]}`;
}

/** The record is written last, so a host that has it has the restored data. */
export async function switchData(session: RestoreSession, members: HostSpec[]): Promise<void> {
  const { cluster, restored } = session;
  const { dataDir, eventsCluster } = cluster.etcd;
  const fresh = freshFolder(session);
  // A host that has restarted since etcd was stopped may have begun it again.
  await stopEtcd(session);
  const record = { ...recordOf(await observe(session)), restored };
  await here(session).change(
    "put etcd's new data in place",
    sh`${ALONE}
if [[ ! -d ${fresh} ]]; then
  grep -qF ${restored} ${KEELSON.record} && exit; echo 'The unpacked snapshot is gone. Cancel, and restore again.' >&2; exit 1
fi
${eventsCluster ? restartEvents(session, members) : sh``}
if [[ -d ${fresh}/member ]]; then
  ${setAside(dataDir, restored)}
  mv -T ${fresh}/member ${dataDir}/member; sync ${dataDir}
fi
${putPrivate(KEELSON.record, `${JSON.stringify(record, null, 2)}\n`)}
rm -rf ${fresh}`,
  );
}
