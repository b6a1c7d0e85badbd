/** Plain data only, so that a copy of it is a snapshot. */
export type State = Record<string, unknown>;

/** A layer's own part of a host's or the world's state. Hold what it gives only while a script runs: `restore` replaces it. */
export function slot<T>(name: string, initial: () => T): (owner: { state: State }) => T {
  return ({ state }) => (state[name] ??= initial()) as T;
}
