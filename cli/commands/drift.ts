import { Option } from 'commander';
import type { ScheduleOutcome } from '../../activities/schedules.ts';
import { parseCalendar } from '../../cluster/calendar.ts';
import type { DriftReport } from '../../workflows/drift.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { Output } from '../terminal/output.ts';
import { coloured, oneLine, table } from '../terminal/text.ts';

interface DriftOptions extends ClusterOptions {
  schedule?: string;
  unschedule?: boolean;
}

function calendar(typed: string): string {
  parseCalendar(typed);
  return typed.trim();
}

async function schedule(options: DriftOptions, output: Output): Promise<ExitCode> {
  const { runErrand } = await import('../errand.ts');
  const calendar = options.schedule ?? null;
  const result = await runErrand<ScheduleOutcome>('scheduleDriftReports', options, output, { calendar });
  output.problems(result.problems);
  if (calendar === null) output.print(`Drift reports ${result.existed ? 'are no longer' : 'were not'} scheduled.`);
  else output.print(`Drift reports are scheduled. The next runs: ${result.nextRuns.join(', ') || 'none'}.`);
  output.value(result);
  return EXIT.done;
}

async function report(options: DriftOptions, output: Output): Promise<ExitCode> {
  const { runErrand } = await import('../errand.ts');
  const result = await runErrand<DriftReport>('reportDrift', options, output);
  const { drift, obstacles, inFlight, posted, fingerprint } = result;
  output.print([
    ...table(drift.map(({ host, action, reason }) => [host, action, oneLine(reason)])),
    ...obstacles.map((obstacle) => coloured('yellow', obstacle)),
    ...(fingerprint === '' ? ['The cluster matches its inventory.'] : []),
    ...(inFlight ? [`${inFlight.operation} is under way, so Slack hears nothing.`] : []),
    ...(posted ? ['Reported to Slack.'] : []),
  ]);
  output.value(result);
  return fingerprint === '' ? EXIT.done : EXIT.failed;
}

export const drift: Command<DriftOptions> = {
  usage: 'drift',
  summary: 'report to Slack how the cluster differs from its inventory, now or on a schedule; exit 1 if it does',
  options: [
    ...clusterOptions,
    new Option('--schedule <calendar>', 'look at these times, such as hourly, and not now').argParser(calendar),
    new Option('--unschedule', 'end the schedule').conflicts('schedule'),
  ],
  run: (options, output) => (options.schedule !== undefined || options.unschedule ? schedule : report)(options, output),
};
