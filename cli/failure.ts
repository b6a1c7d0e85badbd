import { Refused, type Problem } from '../cluster/problem.ts';

interface Link extends Error {
  type?: string | null;
  details?: unknown[] | null;
}

/** The workflow has ended without doing its work, as opposed to a call that did not get through. */
export class Failed extends Error {
  override readonly name = 'Failed';

  constructor(
    message: string,
    readonly state: 'failed' | 'cancelled' = 'failed',
  ) {
    super(message);
  }
}

function chain(error: unknown): Link[] {
  return error instanceof Error ? [error, ...chain(error.cause)] : [];
}

/** What a workflow or an update has to say, without Temporal's wrapping. */
export function unwrap(error: unknown): unknown {
  const links = chain(error);
  const own = links.find(({ name }) => name === 'ApplicationFailure');
  if (own?.type === 'Refused') {
    const problems = own.details?.[0];
    return new Refused(Array.isArray(problems) ? (problems as Problem[]) : own.message);
  }
  if (own !== undefined) return new Failed(own.message, own.type === 'Cancelled' ? 'cancelled' : 'failed');
  const [outer, inner] = links;
  if (outer?.name !== 'WorkflowFailedError') return error;
  if (inner?.name === 'CancelledFailure') return new Failed('The operation was cancelled.', 'cancelled');
  return new Failed((inner ?? outer).message);
}

export function withCause({ message, cause }: Error): string {
  return cause instanceof Error && !message.includes(cause.message) ? `${message} (${cause.message})` : message;
}
