import { describeProblem, Refused } from '../../cluster/problem.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { Origin } from './inventory.ts';

const MAX_PROBLEMS = 100;

export function refusal(origin: Origin, message: string, remedy?: string): Refused {
  return new Refused([{ severity: 'error', message, remedy, ...origin }]);
}

/** Gathers what is wrong, so that it can all be reported at once. */
export class Findings {
  readonly warnings: Problem[] = [];
  private readonly errors = new Map<string, Problem>();

  warn(origin: Origin, message: string, remedy?: string): void {
    this.warnings.push({ severity: 'warning', message, remedy, ...origin });
  }

  /** Records a refusal, and passes any other error on. */
  record(error: unknown): void {
    if (!(error instanceof Refused)) throw error;
    for (const problem of error.problems) this.errors.set(describeProblem(problem), problem);
    if (this.errors.size >= MAX_PROBLEMS) this.refuseIfAny();
  }

  attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.record(error);
      return undefined;
    }
  }

  refuseIfAny(): void {
    if (this.errors.size > 0) throw new Refused([...this.errors.values()]);
  }
}
