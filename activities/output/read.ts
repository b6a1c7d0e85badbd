import { z } from 'zod';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson, Refused, type Problem } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import type { CommandOutput, HostOutput, OutputQuery, StepOutput } from '../../cluster/step-output.ts';
import type { Remote } from '../remote.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, remote, type Attempt } from '../session.ts';
import { OUTPUT_LOG, presentable } from './transcript.ts';

/** Well below the 2 MB that Temporal takes in one result. */
const MOST_BYTES = 500_000;

const entry: z.ZodType<StepOutput> = z.object({
  time: z.string(),
  workflowId: z.string(),
  runId: z.string(),
  step: z.string(),
  attempt: z.number(),
  host: z.string(),
  ranOn: z.string(),
  commands: z.array(z.object({ what: z.string(), code: z.number().optional(), output: z.string() })),
  error: z.string().optional(),
});

/** A power cut can leave half a line. */
function parseLine(line: string): StepOutput[] {
  try {
    return [entry.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/** The steps that a query asks for, the oldest first, and whether older ones were left out for their size. */
export function chooseSteps(logs: string[], { host, step = '', all }: OutputQuery): [StepOutput[], boolean] {
  const matching = logs
    .flatMap((log) => log.split('\n').flatMap(parseLine))
    .filter((one) => one.host === host && one.step.toLowerCase().includes(step.toLowerCase()))
    .sort((a, b) => a.time.localeCompare(b.time));
  const wanted = all ? matching : matching.filter(({ runId }) => runId === matching.at(-1)?.runId);
  let room = MOST_BYTES;
  const tooOld = wanted.findLastIndex((one) => (room -= Buffer.byteLength(JSON.stringify(one))) < 0);
  return [wanted.slice(tooOld + 1), tooOld >= 0];
}

async function runningJobs(host: Remote): Promise<CommandOutput[]> {
  const script = sh`for folder in ${KEELSON.jobs}/*/; do
  key=$(basename "$folder")
  if [[ ! -e $folder/result && -e $folder/log ]] && systemctl is-active --quiet "keelson-$key.service"; then
    printf '%s\0' "$key"; tail -n 200 "$folder/log" | tr -d '\0'; printf '\0'
  fi
done`;
  const jobs = (await host.read('read its running jobs', script)).matchAll(/([^\0]*)\0([^\0]*)\0/g);
  return [...jobs].map(([, what = '', output = '']) => ({ what, output }));
}

/** Control planes are asked too, since what is done to a host through the API runs on one of them. */
export async function readOutput(attempt: Attempt, secrets: Secrets, query: OutputQuery): Promise<HostOutput> {
  const { hosts } = await secrets.unseal((await secrets.inventory()).spec().spec);
  const subject =
    hosts.find(({ name }) => name === query.host) ?? hosts.find(({ nodeName }) => nodeName === query.host);
  if (subject === undefined) throw new Refused(`The inventory has no host ${JSON.stringify(query.host)}.`);
  const hide = (text: string): string => secrets.hide(text);
  const problems: Problem[] = [];
  const script = sh`for log in ${`${OUTPUT_LOG}.1`} ${OUTPUT_LOG}; do [[ ! -e $log ]] || { cat "$log"; echo; }; done`;
  const logs = new Map<string, string>();
  await Promise.all(
    hosts
      .filter((host) => host === subject || host.roles.controlPlane || host.roles.etcd)
      .map((host) =>
        remote(attempt, host)
          .read('read the output of its steps', script)
          .then(
            (log) => logs.set(host.name, log),
            (error: unknown) => problems.push({ severity: 'warning', message: hide(messageOf(error)) }),
          ),
      ),
  );
  if (logs.size === 0) throw new NeedsPerson(`No host answers.\n${problems[0]?.message}`);
  const [steps, cut] = chooseSteps([...logs.values()], { ...query, host: subject.name });
  if (cut)
    problems.push({ severity: 'warning', message: 'Older steps are left out.', remedy: 'Name one with --step.' });
  const running = logs.has(subject.name) ? await runningJobs(remote(attempt, subject)) : [];
  // Each step hid the secrets that it had opened. Here all the inventory's are known.
  const shown = (command: CommandOutput): CommandOutput => ({ ...command, output: presentable(command.output, hide) });
  return {
    steps: steps.map((one) => ({ ...one, error: one.error && hide(one.error), commands: one.commands.map(shown) })),
    running: running.map(shown),
    problems,
  };
}
