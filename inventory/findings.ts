import type { Problem } from '../cluster/problem.ts';

/** Everything wrong with an inventory, each thing once however many hosts share it. */
export class Findings {
  readonly #problems = new Map<string, Problem>();
  readonly #unbuilt = new Map<string, Problem>();

  /** `subject` stands for the message where that differs by host, and the cause does not. */
  add(problem: Problem, subject = problem.message): void {
    remember(this.#problems, problem, subject);
  }

  /** Valid, and beyond Keelson. */
  lacks(problem: Omit<Problem, 'severity'>): void {
    remember(this.#unbuilt, { severity: 'error', ...problem }, problem.message);
  }

  get problems(): Problem[] {
    return [...this.#problems.values()];
  }

  get unbuilt(): Problem[] {
    return [...this.#unbuilt.values()];
  }
}

function remember(known: Map<string, Problem>, problem: Problem, subject: string): void {
  const key = `${problem.file}:${problem.line}:${subject}`;
  if (!known.has(key)) known.set(key, problem);
}
