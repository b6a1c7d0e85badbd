/** What an activity's commands printed, kept on the hosts where they ran, for `keelson logs`. */
import { KEELSON } from '../../cluster/layout.ts';
import type { CommandOutput, StepOutput } from '../../cluster/step-output.ts';
import { sh, type Script } from '../../cluster/shell.ts';

export const OUTPUT_LOG = `${KEELSON.state}/output.log`;

const ROTATE_BYTES = 1024 * 1024;
const MOST_COMMANDS = 20;
const MOST_LINES = 200;
const LONGEST_OUTPUT = 16_000;

/** Output is kept even when all went well, so more is hidden in it than in an error: whatever looks like a secret. */
const SUSPECT: [RegExp, string][] = [
  [/(certificate.key\W{1,4})[\da-f]{64}/gi, '$1(hidden)'],
  [/((?:password|passwd|secret|token|key-data|api.?key)"?[ \t]*[:=][ \t]*)("[^"\n]*"|\S+)/gi, '$1(hidden)'],
  [/(authorization: *)\S+( +\S+)?/gi, '$1(hidden)'],
  [/\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g, '(hidden)'],
  [/^(?![\da-f]+$)[a-zA-Z\d+/]{60,}={0,2}$/gm, '(hidden)'],
];

/** Secrets go first, since a cut could leave half of one. */
export function presentable(output: string, hide: (text: string) => string): string {
  const hidden = SUSPECT.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), hide(output));
  return hidden.trimEnd().split('\n').slice(-MOST_LINES).join('\n').slice(-LONGEST_OUTPUT);
}

type Write = (script: Script, line: string) => Promise<unknown>;

export class Transcript {
  /** The host that the step is about. A drain is about one host and runs on another. */
  subject?: string;
  readonly #hosts = new Map<string, { write: Write; commands: CommandOutput[] }>();

  add(host: string, write: Write, command: CommandOutput): void {
    const commands = this.#hosts.get(host)?.commands ?? [];
    this.#hosts.set(host, { write, commands });
    if (command.code === 0 && command.output.trim() === '') return;
    // A wait repeats its command.
    const last = commands.at(-1);
    if (last?.what === command.what && last.code === command.code && last.output === command.output) return;
    if (commands.push(command) > MOST_COMMANDS) commands.shift();
  }

  /** For a host that is to be left blank. */
  discard(): void {
    this.#hosts.clear();
  }

  /** Never fails: a step is not to be tried again for the sake of its log. */
  async keep(step: Omit<StepOutput, 'host' | 'ranOn' | 'commands'>, hide: (text: string) => string): Promise<void> {
    const append = sh`umask 077; line=$(cat); exec 9>>${OUTPUT_LOG}; flock 9; printf '%s\n' "$line" >&9
[[ $(stat -c %s ${OUTPUT_LOG}) -lt ${ROTATE_BYTES} ]] || mv -f ${OUTPUT_LOG} ${`${OUTPUT_LOG}.1`}`;
    // Finding an API server asks several control planes, and most have nothing to tell of another host's step.
    const telling = [...this.#hosts].filter(
      ([ranOn, { commands }]) => commands.length > 0 || ranOn === (this.subject ?? ranOn),
    );
    await Promise.allSettled(
      telling.map(([ranOn, { write, commands }]) => {
        const entry: StepOutput = {
          ...step,
          error: step.error && presentable(step.error, hide),
          host: this.subject ?? ranOn,
          ranOn,
          commands: commands.map(({ what, code, output }) => ({
            what: hide(what),
            code,
            output: presentable(output, hide),
          })),
        };
        return write(append, JSON.stringify(entry));
      }),
    );
  }
}
