import type { Problem } from '../problem.ts';

/** What stands in a plan's way, by what can be done about it. */
export class Findings {
  /** The inventory asks for something wrong or unsafe. */
  readonly refusals: Problem[] = [];
  /** A person can mend these on the hosts, and then resume. */
  readonly blockers: Problem[] = [];
  readonly warnings: Problem[] = [];

  refuse(message: string, remedy?: string, host?: string): void {
    this.refusals.push({ severity: 'error', message, remedy, host });
  }

  block(message: string, remedy?: string, host?: string): void {
    this.blockers.push({ severity: 'error', message, remedy, host });
  }

  warn(message: string, remedy?: string, host?: string): void {
    this.warnings.push({ severity: 'warning', message, remedy, host });
  }

  blockUnless(waived: boolean, message: string, remedy?: string, host?: string): void {
    if (waived) this.warn(message, undefined, host);
    else this.block(message, remedy, host);
  }

  get all(): Problem[] {
    return [...this.refusals, ...this.blockers, ...this.warnings];
  }
}
