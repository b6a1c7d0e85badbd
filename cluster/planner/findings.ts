import type { Problem } from '../problem.ts';
import { someOf } from '../some-of.ts';

export function named(hosts: string[]): string {
  return someOf(hosts, 20);
}

/** The same words about many hosts become one line that names them. */
function gathered(warnings: Problem[]): Problem[] {
  const groups = new Map<string, { first: Problem; hosts: Set<string> }>();
  for (const warning of warnings) {
    const key = JSON.stringify([warning.message, warning.remedy, warning.host === undefined]);
    const group = groups.get(key) ?? { first: warning, hosts: new Set() };
    if (warning.host !== undefined) group.hosts.add(warning.host);
    groups.set(key, group);
  }
  return [...groups.values()].map(({ first, hosts }) =>
    hosts.size > 1 ? { ...first, host: undefined, message: `${named([...hosts])}: ${first.message}` } : first,
  );
}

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

  get verdict(): 'ready' | 'blocked' | 'refused' {
    return this.refusals.length > 0 ? 'refused' : this.blockers.length > 0 ? 'blocked' : 'ready';
  }

  /** Errors stay apart, since skipping one leaves its host out. */
  get all(): Problem[] {
    return [...this.refusals, ...this.blockers, ...gathered(this.warnings)];
  }
}
