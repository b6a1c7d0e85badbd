import { Option } from 'commander';
import { parseCalendar } from '../../cluster/calendar.ts';
import type { CertificateReport } from '../../cluster/certificates/expiry.ts';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ChangeOptions } from '../operation/start.ts';
import { certificateLines } from '../terminal/certificates-view.ts';
import { changeOptions, start } from './apply.ts';

function days(typed: string): number {
  if (!/^\d{1,5}$/.test(typed.trim())) throw new Refused(`--fail-if-due takes a number of days, not "${typed}".`);
  return Number(typed);
}

function calendar(typed: string): string {
  parseCalendar(typed);
  return typed.trim();
}

const status: Command<ClusterOptions & { failIfDue?: number | true }> = {
  usage: 'status',
  summary: 'list every certificate and kubeconfig with its expiry, over SSH alone',
  options: [
    ...clusterOptions,
    new Option(
      '--fail-if-due [days]',
      'exit 1 if one is due or ends within these days, or a host does not answer',
    ).argParser(days),
  ],
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const withinDays = typeof options.failIfDue === 'number' ? options.failIfDue : undefined;
    const report = await runErrand<CertificateReport>('inspectCertificates', options, output, { withinDays });
    output.print(certificateLines(report));
    output.value(report);
    const { certificates, unreachable } = report;
    const sound = certificates.length > 0 && unreachable.length === 0 && !certificates.some(({ due }) => due);
    return options.failIfDue === undefined || sound ? EXIT.done : EXIT.failed;
  },
};

const renew: Command<ChangeOptions & { force?: boolean }> = {
  usage: 'renew',
  summary: 'renew the certificates that are due, one control plane at a time, even with the API down',
  options: [...changeOptions, new Option('--force', 'renew those of every control plane, due or not')],
  run: (options, output) => start('renewCertificates', options, output, { force: options.force }),
};

const schedule: Command<ChangeOptions & { calendar?: string; off?: boolean }> = {
  usage: 'schedule',
  summary: 'renew on a Temporal Schedule, with a timer on each control plane as the last resort',
  options: [
    ...changeOptions,
    new Option('--calendar <when>', 'a systemd calendar expression; by default, weekly').argParser(calendar),
    new Option('--off', 'remove the schedule and the timers').conflicts('calendar'),
  ],
  run: (options, output) => start('scheduleRenewal', options, output, { calendar: options.calendar, off: options.off }),
};

const rotateCa: Command<ChangeOptions> = {
  usage: 'rotate-ca',
  summary: 'replace the CAs in three stages, with a second approval before the last',
  options: changeOptions,
  run: (options, output) => start('rotateCa', options, output),
};

export const certs: Command[] = [status, renew, schedule, rotateCa];
