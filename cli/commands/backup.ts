import { Option } from 'commander';
import type { TakenBackup } from '../../activities/backup/take.ts';
import type { ScheduleOutcome } from '../../activities/schedules.ts';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { ChangeOptions } from '../operation/start.ts';
import { absolute } from '../request.ts';
import type { Output } from '../terminal/output.ts';
import { table } from '../terminal/text.ts';

interface BackupOptions extends ChangeOptions {
  store?: string;
  recipient?: string[];
  keep?: number;
  keepDays?: number;
  list?: boolean;
  schedule?: string;
  unschedule?: boolean;
}

const storeOption = new Option('--store <place>', 'a folder or s3://BUCKET/PREFIX; by default, keelson_backup_store');

function amount(flag: string, description: string): Option {
  return new Option(`${flag} <number>`, description).argParser((typed) => {
    if (!/^[1-9]\d*$/.test(typed.trim())) throw new Refused(`${flag} takes a whole number from 1, not "${typed}".`);
    return Number(typed);
  });
}

/** A private key given by mistake must reach neither a history nor a message. */
function recipient(typed: string, before: string[] = []): string[] {
  if (/^age1[a-z\d]+$/.test(typed.trim())) return [...before, typed.trim()];
  throw new Refused('--recipient takes an age public key, which starts with "age1". `age-keygen -y FILE` prints it.');
}

function identityFile(typed: string): string {
  if (/AGE-SECRET-KEY-/i.test(typed)) throw new Refused('--identity takes the path of a key file, not the key itself.');
  return absolute(typed);
}

async function list(options: BackupOptions, output: Output, extra: object): Promise<ExitCode> {
  const { runErrand } = await import('../errand.ts');
  const result = await runErrand<{ backups: TakenBackup[] }>('listBackups', options, output, extra);
  const rows = result.backups.map(({ takenAt, bytes, name }) => [takenAt, `${(bytes / 2 ** 20).toFixed(1)} MiB`, name]);
  output.print(rows.length > 0 ? table([['TAKEN', 'SIZE', 'NAME'], ...rows]) : 'The store has no backups.');
  output.value(result);
  return EXIT.done;
}

async function schedule(options: BackupOptions, output: Output, extra: object): Promise<ExitCode> {
  const { runErrand } = await import('../errand.ts');
  const calendar = options.schedule ?? null;
  const result = await runErrand<ScheduleOutcome>('scheduleBackups', options, output, { ...extra, calendar });
  output.problems(result.problems);
  if (calendar === null)
    output.print(result.existed ? 'Backups are no longer scheduled.' : 'No backups were scheduled.');
  else output.print(`Backups are scheduled. The next runs: ${result.nextRuns.join(', ') || 'none'}.`);
  output.value(result);
  return EXIT.done;
}

export const backup: Command<BackupOptions> = {
  usage: 'backup',
  summary: "store an encrypted copy of etcd and the cluster's keys",
  options: [
    ...clusterOptions,
    storeOption,
    new Option('--recipient <key>', 'encrypt to this age public key; may be repeated').argParser(recipient),
    amount('--keep', 'keep this many of the newest backups, and delete the rest'),
    amount('--keep-days', 'keep the backups of this many days, and delete the rest'),
    new Option('--list', "list the store's backups, and take none").conflicts(['schedule', 'unschedule']),
    new Option('--schedule <calendar>', 'take them at these times, such as daily or "*-*-* 00/6:00", and none now'),
    new Option('--unschedule', 'end the schedule').conflicts('schedule'),
    new Option('--detach', 'return once the backup has started'),
    new Option('-y, --yes').hideHelp(),
  ],
  async run(options, output) {
    const { store, recipient: recipients, keep, keepDays } = options;
    const extra = { store, recipients, keep, keepDays };
    if (options.list === true) return list(options, output, extra);
    if (options.schedule !== undefined || options.unschedule === true) return schedule(options, output, extra);
    // Under an id of its own, so that an operation which waits for a person does not keep it from running.
    return (await import('../operation/start.ts')).runOperation('backupCluster', options, output, extra, '-backup');
  },
};

export const restore: Command<ChangeOptions & { store?: string; identity?: string }> = {
  usage: 'restore [backup]',
  summary: "take the cluster back to a backup: a path, an S3 URL or a name; by default, the store's newest",
  options: [
    ...clusterOptions,
    storeOption,
    new Option('--identity <file>', 'the age key that opens it').argParser(identityFile),
    new Option('-y, --yes', 'approve the plan without asking'),
    new Option('--detach', 'return once the operation has started'),
  ],
  async run(options, output, [name]) {
    const { store, identity: file } = options;
    // An unset shell variable must not turn one backup into another.
    if (name?.trim() === '') throw new Refused("The backup's name is empty. Give one, or leave it out for the newest.");
    const extra = { backup: name, store, identity: file === undefined ? undefined : { file } };
    return (await import('../operation/start.ts')).runOperation('restoreCluster', options, output, extra);
  },
};
