/** Reads the hosts and the whole backup, and plans. Nothing here changes anything. */
import { snapshotOf } from '../../cluster/backup/manifest.ts';
import { backupsAmong } from '../../cluster/backup/names.ts';
import { recordedClusterId, type Facts } from '../../cluster/facts.ts';
import { pin } from '../../cluster/pinned.ts';
import { planHash } from '../../cluster/planner/plan.ts';
import { planRestore, type RestoreWork } from '../../cluster/planner/restore.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { Spec } from '../../cluster/spec.ts';
import { absolutePlace } from '../backup/store.ts';
import { ownStore } from '../backup/take.ts';
import { checkBundleForRestore } from '../bundle/survey.ts';
import { hideInProblem } from '../define.ts';
import { leaseStanding } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { readInventory, readPinned } from '../survey/gather.ts';
import type { Survey } from '../survey/survey.ts';
import { readKeyFacts } from './key-facts.ts';
import { withBackup, type BackupRef } from './open.ts';

export interface RestoreSurvey extends Survey {
  work: RestoreWork;
  backup: BackupRef;
  flaws: Problem[];
}

async function newest(secrets: Secrets, hosts: Facts['hosts']): Promise<string> {
  const { place, store } = await ownStore(secrets);
  const clusterId = recordedClusterId(hosts);
  const backups = backupsAmong(await store.list()).filter((one) => (clusterId ?? one.clusterId) === one.clusterId);
  const look = '`keelson backup --list` shows what it has.';
  if (backups[0] === undefined) {
    throw new Refused(`${place} has no backup${clusterId ? ` of the cluster ${clusterId}` : ''}. ${look}`);
  }
  if (new Set(backups.map((one) => one.clusterId)).size > 1) {
    throw new Refused(`${place} has backups of several clusters, and no host says which this is. Name one: ${look}`);
  }
  return `${place}/${backups[0].name}`;
}

/** `given` is a path, an S3 URL, or a bare name, which is looked for in the store if there is one. */
async function locate(secrets: Secrets, hosts: Facts['hosts'], given?: string): Promise<string> {
  if (given === undefined) return newest(secrets, hosts);
  const inStore = !given.includes('/') && (await secrets.inventory()).backup().store !== undefined;
  if (inStore) return `${(await ownStore(secrets)).place}/${given}`;
  const origin = await secrets.origin();
  return origin.seal(absolutePlace(given, origin.local.directory));
}

async function planFor(
  attempt: Attempt,
  secrets: Secrets,
  { sealed, hosts, backup, flaws }: Pick<RestoreSurvey, 'backup' | 'flaws'> & { sealed: Spec; hosts: Facts['hosts'] },
): Promise<RestoreSurvey> {
  const spec = await secrets.unseal(sealed);
  const { manifest, keys: saved } = await withBackup(await secrets.unseal(backup), async (archive) => {
    while (!(await archive.snapshot.next()).done) attempt.signal.throwIfAborted();
    return archive;
  });
  const keys = await readKeyFacts(attempt, spec, hosts, saved);
  const { verdict, plan, work } = planRestore(spec, { hosts, keys, location: backup.location, manifest, flaws });
  if (verdict === 'ready') await checkBundleForRestore(spec, { hosts }, work, attempt.signal);

  return {
    spec: pin(sealed),
    verdict,
    plan: {
      hash: planHash(sealed, plan.changes),
      changes: plan.changes,
      problems: plan.problems.map((one) => hideInProblem(one, secrets)),
    },
    work,
    backup: { ...backup, sha256: snapshotOf(manifest).sha256 },
    flaws: flaws.map((one) => hideInProblem(one, secrets)),
    ...(await leaseStanding(hosts)),
  };
}

export async function surveyRestore(
  attempt: Attempt,
  secrets: Secrets,
  request: InventoryRequest,
  given?: string,
): Promise<RestoreSurvey> {
  if (request.limit !== undefined) throw new Refused('A restore is of the whole cluster. Leave out --limit.');
  const { identity, s3 } = (await secrets.inventory()).backup();
  if (identity === undefined) {
    throw new Refused('Give the age key that opens the backup, with --identity FILE or in `keelson_backup_identity`.');
  }
  const { sealed, hosts, problems, unbuilt } = await readInventory(attempt, secrets, false);
  const flaws = [...problems.filter(({ severity }) => severity === 'error'), ...unbuilt];
  // A bad value was replaced by its default, which must not take the labels off a node.
  for (const host of sealed.hosts) host.selected = flaws.length === 0 || hosts.get(host.name)?.state !== 'member';
  const backup = { location: await locate(secrets, hosts, given), identity, s3 };
  return planFor(attempt, secrets, { sealed, hosts, backup, flaws });
}

/** For the spec and the backup that are already pinned, so that neither an edit nor a newer backup changes them. */
export async function surveyRestoreAgain(
  attempt: Attempt,
  secrets: Secrets,
  { spec, backup, flaws }: Pick<RestoreSurvey, 'spec' | 'backup' | 'flaws'>,
): Promise<RestoreSurvey> {
  const { sealed, hosts } = await readPinned(attempt, secrets, spec);
  return planFor(attempt, secrets, { sealed, hosts, backup, flaws });
}
