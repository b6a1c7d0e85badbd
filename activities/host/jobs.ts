/**
 * A long command runs as a transient unit named by its key, so it outlives its connection and its worker. A retry
 * attaches to it or reads its result, and a lock on the host keeps any two from running at once.
 */
import { KEELSON } from '../../cluster/layout.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { tail, type Remote } from '../remote.ts';
import { putPrivate } from './files.ts';

/** A job is `lost` when the host went down under it. */
export type JobState = 'none' | 'running' | 'succeeded' | 'failed' | 'lost';

export interface Job {
  /** Letters, digits, dots and dashes. */
  key: string;
  /** Completes the sentence "could not …". */
  what: string;
  /** Called only if the job has to be started, with how its last run ended. It may get the host ready. */
  prepare(last: Exclude<JobState, 'running' | 'succeeded'>): Script | Promise<Script>;
  /** Called once it has been started, with a script that tells whether it still runs. A retry that attaches goes without. */
  meanwhile?(isRunning: Script): Promise<void>;
}

/** The job itself ended badly, as opposed to the connection to its host. */
export class JobFailed extends Error {}

const POLL_SECONDS = 20;

function names(key: string): { folder: string; unit: string } {
  return { folder: `${KEELSON.jobs}/${key}`, unit: `keelson-${key}.service` };
}

function stateScript(key: string): Script {
  const { folder, unit } = names(key);
  return sh`if systemctl is-active --quiet ${unit}; then echo running
elif [[ -s ${folder}/result ]]; then [[ $(<${folder}/result) == 0 ]] && echo succeeded || echo failed
elif [[ -e ${folder}/script ]]; then echo lost
else echo none; fi`;
}

async function jobState(host: Remote, key: string): Promise<JobState> {
  return (await host.read('look for a running job', stateScript(key))).trim() as JobState;
}

async function start(host: Remote, { key, what }: Job, script: Script): Promise<void> {
  const { folder, unit } = names(key);
  const wrapper = sh`cd ${folder}
flock --close ${`${KEELSON.jobs}/running.lock`} bash -euo pipefail script >>log 2>&1 </dev/null
echo $? >result.new; sync -f result.new; mv result.new result`;
  await host.change(
    what,
    sh`mkdir -p ${folder}; exec 9>${`${KEELSON.jobs}/starting.lock`}; flock 9
case $(${stateScript(key)}) in running | succeeded) exit 0 ;; esac
rm -f ${folder}/result
${putPrivate(`${folder}/wrapper`, wrapper.source)}
${putPrivate(`${folder}/script`, sh`cd /; ${script}`.source)}
systemd-run --quiet --collect --unit=${unit} --setenv=PATH="$PATH" --setenv=LC_ALL=C --setenv=HOME=/root "$BASH" ${folder}/wrapper 9>&-`,
  );
}

/** The end of the job's log, which is also kept for `keelson logs`. */
async function readLog(host: Remote, { key, what }: Job, state: JobState): Promise<string> {
  const log = await host.read('read a log', sh`tail -n 200 ${names(key).folder}/log || true`);
  // kubeadm ends each failure with a Go stack or a line on how to get one.
  const useful = log.replace(/^To see the stack trace.*\n?/gm, '');
  host.note(what, state === 'succeeded' ? 0 : 1, useful);
  return useful;
}

/** Starts the job unless it runs or has succeeded, and waits for it. A failure is transient: the retry starts it anew. */
export async function runJob(host: Remote, job: Job): Promise<void> {
  const { folder, unit } = names(job.key);
  let state = await jobState(host, job.key);
  if (state !== 'succeeded' && state !== 'running') {
    await start(host, job, await job.prepare(state));
    await job.meanwhile?.(sh`systemctl is-active --quiet ${unit}`);
    state = 'running';
  }
  const wait = sh`pid=$(systemctl show --property=MainPID --value ${unit})
[[ $pid == 0 ]] || timeout ${POLL_SECONDS} tail --sleep-interval=0.1 --pid="$pid" -f /dev/null || true
${stateScript(job.key)}`;
  while (state === 'running') state = (await host.read(job.what, wait)).trim() as JobState;
  if (state === 'succeeded') {
    // A job may have ended by restarting its host.
    if (host.keepsOutput) await readLog(host, job, state).catch(() => undefined);
    return;
  }
  const log = await readLog(host, job, state);
  const how = state === 'failed' ? 'it failed' : 'it was cut off';
  throw new JobFailed(`${host.name}: could not ${job.what}: ${how}. The end of ${folder}/log:\n${tail(log)}`);
}

/** Lets the key be used again. The log stays. */
export function forgetJob(key: string): Script {
  return sh`rm -f ${names(key).folder}/{script,wrapper,result}`;
}
