import type { CertificateReport } from '../../cluster/certificates/expiry.ts';
import { coloured, count, oneLine, table, type Line } from './text.ts';

function scheduleLine({ schedule }: CertificateReport): string {
  if (schedule === undefined)
    return 'This Temporal server has no renewal schedule. `keelson certs schedule` makes one.';
  const next = schedule.paused ? 'It is paused.' : `The next run is at ${schedule.nextRun ?? 'no time'}.`;
  return `Renewal is scheduled for ${schedule.calendar}. ${next}`;
}

export function certificateLines(report: CertificateReport): Line[] {
  const { certificates, unreachable, rotating } = report;
  const rows = certificates.map(({ host, path, expires, daysLeft, due, damaged }) => {
    const ending = damaged ? ['', '', 'damaged'] : [expires.replace('.000', ''), String(daysLeft)];
    return [host, path, ...ending, damaged ? '' : daysLeft < 0 ? 'expired' : due ? 'due' : ''].map(oneLine);
  });
  const [head = '', ...body] = table([['HOST', 'FILE', 'EXPIRES', 'DAYS LEFT', ''], ...rows]);
  const due = certificates.filter((one) => one.due);
  const verb = due.some(({ kind }) => kind === 'authority') ? 'rotate-ca' : 'renew';
  return [
    ...(certificates.length > 0 ? [head] : ['No host that answers has a certificate.']),
    ...body.map((line, index) => (certificates[index]?.due ? coloured('red', line) : line)),
    ...unreachable.map(({ host, reason }) => coloured('red', oneLine(`${host} does not answer: ${reason}`))),
    ...(due.length > 0
      ? [coloured('red', `Due: ${count(due.length, 'certificate')}. Run \`keelson certs ${verb}\`.`)]
      : []),
    ...(rotating
      ? [coloured('yellow', 'A rotation of the CAs is unfinished. `keelson certs rotate-ca` goes on with it.')]
      : []),
    scheduleLine(report),
  ];
}
