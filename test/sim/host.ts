import { Disk } from './disk.ts';
import type { Program } from './program.ts';

export class Host {
  readonly disk = new Disk();

  constructor(
    readonly name: string,
    readonly programs: Record<string, Program>,
  ) {}

  /** Lets the host's daemons catch up. The shell calls it before each program, and when a script ends. */
  tick(): void {}
}
