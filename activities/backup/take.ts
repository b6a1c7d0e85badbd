import { Context } from '@temporalio/activity';
import { BACKUP_FORMAT, BINDING_SETTINGS, type Manifest } from '../../cluster/backup/manifest.ts';
import { backupName, backupsAmong, expired, type StoredBackup } from '../../cluster/backup/names.ts';
import type { BackupSettings } from '../../cluster/backup/settings.ts';
import { RENEWAL } from '../../cluster/certificates/automatic.ts';
import { RECORD_FORMAT } from '../../cluster/facts.ts';
import { KEELSON, KUBERNETES } from '../../cluster/layout.ts';
import { runningRelease } from '../../cluster/planner/versions.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { LastBackup } from '../../cluster/report.ts';
import type { Peer } from '../../cluster/scope.ts';
import { isForgotten } from '../../inventory/disk.ts';
import { firstThat } from '../api/kubectl.ts';
import { putPrivate } from '../host/files.ts';
import { operationInFlight } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import { notYet, remote, throughRestart, type Attempt, type Session } from '../session.ts';
import { describeText, encrypterFor, writeArchive } from './archive.ts';
import { ENCRYPTION, keyPaths, readKeys, type Keys } from './keys.ts';
import { saveOnMember, withContent } from './snapshot.ts';
import { readSource, type Source } from './source.ts';
import { absolutePlace, openStore, type Store } from './store.ts';

export type TakenBackup = StoredBackup & LastBackup;

/** The identity stays sealed: a worker that only takes backups need not have it. */
export async function ownStore(
  secrets: Secrets,
): Promise<{ place: string; store: Store; settings: Omit<BackupSettings, 'identity'> }> {
  const { identity, ...sealed } = (await secrets.inventory()).backup();
  const settings = await secrets.unseal(sealed);
  if (settings.store === undefined) {
    throw new Refused('Name a folder or s3://BUCKET/PREFIX, with --store or in `keelson_backup_store`.');
  }
  const place = absolutePlace(settings.store, (await secrets.origin()).local.directory);
  if (!place.startsWith('s3://') && isForgotten(place)) {
    throw new Refused(`This worker does not keep what is written to ${place}. Name s3://BUCKET/PREFIX as the store.`);
  }
  return { place, store: openStore(place, settings.s3), settings };
}

/** A backup that lacked one of these would be found useless only on the day that it is needed. */
async function clusterKeys(session: Session): Promise<Keys> {
  const whole = async (peer: Peer): Promise<Keys> => {
    const paths = keyPaths(session.cluster, peer);
    // That key is saved whenever it is there, whatever the inventory has come to say.
    const keys = await readKeys(remote(session, peer), new Map(paths).set(ENCRYPTION, KUBERNETES.encryptionConfig));
    const missing = [...paths].filter(([name]) => !keys.has(name)).map(([, path]) => path);
    if (missing.length > 0) throw new NeedsPerson(`${peer.name} lacks ${missing.join(', ')}.`);
    return keys;
  };
  const keys = await firstThat(session.controlPlanes, whole, "No control plane has all of the cluster's keys.");
  if (session.cluster.etcd.deployment === 'stacked') return keys;
  return new Map([...keys, ...(await firstThat(session.etcdHosts, whole, "No etcd host has etcd's CA."))]);
}

type Description = Pick<Manifest, 'release' | 'fixed' | 'renewalCalendar' | 'during'>;

async function describeSource({ session, members }: Source): Promise<Description> {
  const seen = [...members.values()];

  const fixed = Object.entries(seen[0]?.record.fixed ?? {}).filter(([name]) => BINDING_SETTINGS.includes(name));
  return {
    release: runningRelease(session.cluster, seen),
    fixed: Object.fromEntries(fixed),
    renewalCalendar: seen.map(({ settings }) => settings[RENEWAL]?.asked.calendar as string | undefined).find(Boolean),
    during: (await operationInFlight(members))?.operation,
  };
}

/** `takenAt` is the workflow's, so a retry writes the same name. It takes no lease, and holds up no operation. */
export async function takeBackup(attempt: Attempt, secrets: Secrets, takenAt: string): Promise<TakenBackup> {
  const { place, store, settings } = await ownStore(secrets);
  const encrypter = await encrypterFor(settings.recipients);
  const source = await readSource(attempt, secrets);
  const { session } = source;
  const { clusterId } = session;
  const [keys, about] = [await clusterKeys(session), await describeSource(source)];
  const name = backupName(clusterId, takenAt);

  const saved = await saveOnMember(session, Context.current().info.workflowExecution?.runId ?? name);
  const files = [...[...keys].map(([path, content]) => describeText(path, content)), saved.file];
  const etcd = { host: saved.host.name, revision: saved.revision };
  const manifest: Manifest = { format: BACKUP_FORMAT, clusterId, takenAt, ...about, etcd, files };
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      controller.enqueue(chunk);
    },
  });
  await withContent(attempt, saved, async (snapshot) => {
    const archive = await writeArchive(encrypter, manifest, keys, snapshot);
    await store.write(name, archive.pipeThrough(counter, { signal: attempt.signal }));
  });
  const stored = backupsAmong(await store.list()).find((one) => one.name === name);
  if (stored?.bytes !== bytes) notYet(`${place} took the ${bytes} bytes of ${name}, and lists ${stored?.bytes ?? 0}.`);

  const last: LastBackup = { location: `${place}/${name}`, takenAt: stored.takenAt, bytes };
  const note = putPrivate(KEELSON.lastBackup, JSON.stringify({ format: RECORD_FORMAT, ...last }));
  // Only `status` reads it.
  await Promise.allSettled(
    session.controlPlanes.map((peer) => throughRestart(session, () => remote(session, peer).ask(note))),
  );
  return { ...stored, ...last };
}

/** Gives the names that it deleted. */
export async function pruneBackups(secrets: Secrets, latest: StoredBackup): Promise<string[]> {
  const { store, settings } = await ownStore(secrets);
  const names = expired(backupsAmong(await store.list()), latest, settings.retention).map(({ name }) => name);
  for (const name of names) await store.remove(name);
  return names;
}

export async function listBackups(secrets: Secrets): Promise<TakenBackup[]> {
  const { place, store } = await ownStore(secrets);
  return backupsAmong(await store.list()).map((backup) => ({ ...backup, location: `${place}/${backup.name}` }));
}
