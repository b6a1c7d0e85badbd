import type { Problem } from '../cluster/problem.ts';

export const EXIT = { done: 0, failed: 1, refused: 2, waiting: 3, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export const hasErrors = (problems: readonly Problem[]): boolean =>
  problems.some(({ severity }) => severity === 'error');

export class Interrupted extends Error {
  override readonly name = 'Interrupted';

  constructor(message = 'Interrupted.') {
    super(message);
  }
}

/** Catches the next Ctrl-C, until `release`. A second one ends the process as usual. */
export function catchInterrupt(): { caught: Promise<'interrupted'>; release(): void } {
  let listener = (): void => {};
  const caught = new Promise<'interrupted'>((resolve) => (listener = () => resolve('interrupted')));
  process.once('SIGINT', listener);
  return { caught, release: () => process.off('SIGINT', listener) };
}
