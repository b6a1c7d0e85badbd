/** What only `status` asks: certificates, backups and schedules. A plan does not wait for any of it. */
import { nearestExpiry, type HostCertificate } from '../../cluster/certificates/expiry.ts';
import { KEELSON } from '../../cluster/layout.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { ClusterReport, LastBackup } from '../../cluster/report.ts';
import { sh } from '../../cluster/shell.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { readCertificates } from '../certificates/read.ts';
import { listSchedules } from '../schedules.ts';
import { messageOf, remote, type Attempt } from '../session.ts';

type Upkeep = Pick<ClusterReport, 'nearestExpiry' | 'lastBackup' | 'schedules' | 'problems'>;

/** What cannot be read is a warning, and hides nothing else. */
export async function readUpkeep(
  attempt: Attempt,
  members: HostSpec[],
  clusterId: string | undefined,
): Promise<Upkeep> {
  const problems: Problem[] = [];
  const gather = async <T>(readings: Promise<T[]>[]): Promise<T[]> => {
    const complain = (error: unknown): T[] => {
      problems.push({ severity: 'warning', message: messageOf(error) });
      return [];
    };
    return (await Promise.all(readings.map((reading) => reading.catch(complain)))).flat();
  };
  const certificatesOf = async (host: HostSpec): Promise<(HostCertificate & { host: string })[]> =>
    (await readCertificates(remote(attempt, host))).map((one) => ({ ...one, host: host.name }));
  const backupNotedOn = async (host: HostSpec): Promise<LastBackup[]> => {
    const script = sh`[[ ! -e ${KEELSON.lastBackup} ]] || cat ${KEELSON.lastBackup}`;
    const note = await remote(attempt, host).read('read its note of the last backup', script);
    return note === '' ? [] : [JSON.parse(note) as LastBackup];
  };

  const [certificates, backups, schedules] = await Promise.all([
    gather(members.map(certificatesOf)),
    gather(members.filter(({ roles }) => roles.controlPlane).map(backupNotedOn)),
    gather(clusterId === undefined ? [] : [listSchedules(clusterId)]),
  ]);
  const first = nearestExpiry(certificates);
  const last = backups.sort((a, b) => a.takenAt.localeCompare(b.takenAt)).at(-1);
  return {
    nearestExpiry: first && { host: first.host, path: first.path, expires: first.expires },
    lastBackup: last && { location: last.location, takenAt: last.takenAt, bytes: last.bytes },
    schedules: schedules.map(({ kind, calendar, paused, nextRuns }) => ({ kind, calendar, paused, nextRuns })),
    problems,
  };
}
