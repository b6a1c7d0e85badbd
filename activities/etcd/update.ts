/** A turn in a rollout for an etcd that runs as a service, and the way back from it. */
import { etcdService } from '../../cluster/components.ts';
import { driftOf, hasDrifted } from '../../cluster/drift.ts';
import { runsEtcdService, storesOf } from '../../cluster/etcd-layout.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { converge, restartUnit } from '../host/converge.ts';
import { observe } from '../host/observe.ts';
import { here, type NodeSession } from '../session.ts';
import { checkQuorum } from './members.ts';
import { service, unitOf, waitForMember } from './service.ts';

/** Inside the turn's checkpoint, so the next turn starts without it. */
const COPY = `${KEELSON.checkpoint}/etcd`;

async function keepCopy(session: NodeSession): Promise<void> {
  const paths = [
    ...['etcd', 'etcdctl', 'etcdutl'].map((name) => `${session.cluster.binDir}/${name}`),
    `${KEELSON.programs}/etcd`,
    ...etcdService(session).files.flatMap(({ path }) => [path, `${KEELSON.files}/etcd${path}`]),
  ];
  await here(session).change(
    'keep a copy of etcd',
    sh`[[ -d ${COPY} ]] && exit
mkdir -p ${COPY}.partial
for path in ${paths}; do [[ ! -e $path ]] || cp -p --parents "$path" ${COPY}.partial; done
sync -f ${COPY}.partial; mv -T ${COPY}.partial ${COPY}`,
  );
}

export async function updateEtcdService(session: NodeSession, seen: Observation): Promise<void> {
  const { cluster, host, release } = session;
  if (!runsEtcdService(cluster, host)) return;
  if (!hasDrifted(driftOf(etcdService(session), release, seen))) {
    const stopped = storesOf(cluster).filter(({ name }) => !seen.activeUnits.includes(name));
    for (const store of stopped) await restartUnit(session, unitOf(store));
    for (const store of stopped) await waitForMember(session, store);
    return;
  }
  // The runbook has asked too, but perhaps before a pause of days.
  await checkQuorum(session, [host.name]);
  await keepCopy(session);
  await converge(session, etcdService(session), seen);
  await service.restart(session);
}

/** An etcd that has run well since the change may have changed its data, and does not go back. */
export async function rollBackEtcdService(session: NodeSession): Promise<void> {
  if (!runsEtcdService(session.cluster, session.host) || !(await observe(session)).owed.includes('etcd')) return;
  await here(session).change(
    "put etcd's old files back",
    sh`[[ -d ${COPY} ]] || exit 0
find ${COPY} -type f -printf '/%P\0' | while IFS= read -r -d '' path; do
  cp -p ${COPY}"$path" "\${path%/*}/.keelson-restored"; mv -fT "\${path%/*}/.keelson-restored" "$path"
done`,
  );
  await service.restart(session);
}
