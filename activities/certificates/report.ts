import { daysLeft, matters, type CertificateReport } from '../../cluster/certificates/expiry.ts';
import { isDue } from '../../cluster/certificates/renewal.ts';
import { ROTATION_DEBT } from '../../cluster/certificates/rotation.ts';
import { reached, recordedClusterId } from '../../cluster/facts.ts';
import { findSchedule } from '../schedules.ts';
import type { Secrets } from '../secrets.ts';
import { remote, together, type Attempt } from '../session.ts';
import { readInventory } from '../survey/gather.ts';
import { readCertificates } from './read.ts';

/** Over SSH alone, and of any host that answers, whoever built its cluster. */
export async function reportCertificates(
  attempt: Attempt,
  secrets: Secrets,
  { withinDays }: { withinDays?: number },
): Promise<CertificateReport> {
  const { spec, hosts } = await readInventory(attempt, secrets, false);
  const [now, days] = [Date.now(), withinDays ?? spec.cluster.certificates.renewWithinDays];
  const selected = spec.hosts.filter((host) => host.selected);
  const found = await together(
    selected
      .filter(({ name }) => reached(hosts.get(name)))
      .map(async (host) =>
        (await readCertificates(remote(attempt, host))).map((one) => ({
          host: host.name,
          ...one,
          daysLeft: Math.floor(daysLeft(one, now)),
          due: matters(one) && isDue(one, days, now),
        })),
      ),
  );
  const clusterId = recordedClusterId(hosts);
  const schedule = clusterId === undefined ? undefined : await findSchedule(clusterId, 'certificates');
  return {
    certificates: found.flat(),
    unreachable: selected.flatMap(({ name }) => {
      const facts = hosts.get(name);
      return facts?.state === 'unreachable' ? [{ host: name, reason: secrets.hide(facts.reason) }] : [];
    }),
    rotating: [...hosts.values()].some((one) => reached(one)?.owed.includes(ROTATION_DEBT)),
    schedule: schedule && { calendar: schedule.calendar, paused: schedule.paused, nextRun: schedule.nextRuns[0] },
  };
}
