import type { Process } from '../process.ts';

/** The last `--name=value` that a daemon was started with. */
export function flagOf({ argv }: Pick<Process, 'argv'>, name: string): string | undefined {
  return argv.findLast((word) => word.startsWith(`--${name}=`))?.slice(name.length + 3);
}
