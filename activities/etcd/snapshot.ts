import { KEELSON } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { remote, throughRestart, type Session } from '../session.ts';
import { etcdctl, healthyMember } from './members.ts';

const SNAPSHOTS_KEPT = 3;

/** Saves a verified snapshot on one healthy member, and gives `host:path`. */
export async function saveSnapshot(session: Session, name: string): Promise<string> {
  const { cluster } = session;
  const peer = await healthyMember(session);
  const [path, partial] = [`${KEELSON.snapshots}/${name}.db`, `${KEELSON.snapshots}/.partial`];
  const script = sh`install -d -m 700 ${KEELSON.snapshots}; exec 9>${KEELSON.snapshots}/.lock; flock 9
discard() { rm -f ${partial} ${partial}.part; }; trap discard EXIT
${etcdctl(cluster, peer, ['snapshot', 'save', partial])} >/dev/null
${`${cluster.binDir}/etcdutl`} snapshot status ${partial} >/dev/null
mv -f ${partial} ${path}
ls -t ${KEELSON.snapshots}/*.db | tail -n ${`+${SNAPSHOTS_KEPT + 1}`} | while read -r old; do rm -f "$old"; done`;
  // On the same member, which clears what was cut off there.
  await throughRestart(session, () => remote(session, peer).change('save a snapshot of etcd', script));
  return `${peer.name}:${path}`;
}
