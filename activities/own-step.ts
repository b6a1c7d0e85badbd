import { AsyncLocalStorage } from 'node:async_hooks';

export interface OwnStep {
  /** As the operator sees it. */
  label: string;
  /** Numbers that outlast a hand-over to another worker. They travel unencrypted, so a key must name no host. */
  carried: Record<string, number>;
}

/** The step that the running activity belongs to. The worker sets it. */
export const ownStep = new AsyncLocalStorage<OwnStep>();
