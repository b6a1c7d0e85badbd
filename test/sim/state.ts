/** Plain data only, so that a copy of it is a snapshot. */
export type State = Record<string, unknown>;

/** A layer's own part of a host's or the world's state. Hold what it gives only while a script runs: `restore` replaces it. */
export function slot<T>(name: string, initial: () => T): (owner: { state: State }) => T {
  return ({ state }) => (state[name] ??= initial()) as T;
}

/** As `structuredClone`, but the copy shares its strings, which are most of a world and never change. */
export function copyOf<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value) as T;
  const copy = shallowCopyOf(value);
  copies.set(value, copy);
  if (copy instanceof Map) for (const [key, inner] of copy) copy.set(key, copyOf(inner, copies));
  else for (const key of Object.keys(copy)) if (typeof copy[key] === 'object') copy[key] = copyOf(copy[key], copies);
  return copy as T;
}

function shallowCopyOf(value: object): State {
  if (Object.getPrototypeOf(value) === Object.prototype) return { ...value };
  if (value instanceof Map) return new Map(value) as never;
  return (Array.isArray(value) ? [...value] : structuredClone(value)) as State;
}
