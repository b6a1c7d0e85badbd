/** Something wrong with the input or a host, with what to do about it. */
export interface Problem {
  severity: 'error' | 'warning';
  message: string;
  remedy?: string;
  host?: string;
  file?: string;
  line?: number;
}

export function describeProblem({ message, remedy, host, file, line }: Problem): string {
  const place = file === undefined ? '' : `${file}${line === undefined ? '' : `:${line}`}: `;
  return `${place}${host === undefined ? '' : `${host}: `}${message}${remedy === undefined ? '' : ` ${remedy}`}`;
}

/** Bad input or an unsafe plan: the operation fails at once. */
export class Refused extends Error {
  override readonly name = 'Refused';
  readonly problems: Problem[];

  constructor(cause: string | Problem[]) {
    const problems: Problem[] = typeof cause === 'string' ? [{ severity: 'error', message: cause }] : cause;
    super(problems.map(describeProblem).join('\n'));
    this.problems = problems;
  }
}

/** Retrying cannot help: the operation waits for `resume`, `skip` or `cancel`. Any other error is retried. */
export class NeedsPerson extends Error {
  override readonly name = 'NeedsPerson';
}
