import type { Option } from 'commander';
import type { ExitCode } from './exit.ts';
import type { Output } from './terminal/output.ts';

/**
 * One command of the CLI. Every command's file is loaded on every run, so `run` imports what is slow to load:
 * Temporal's SDK and the inventory reader.
 */
export interface Command<Options = never> {
  /** Its name and arguments, such as `init <dir>`. */
  usage: string;
  summary: string;
  /** `--json` is added to these. */
  options: Option[];
  run(options: Options, output: Output, args: string[]): Promise<ExitCode>;
}
