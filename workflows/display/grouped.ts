/** The items that have the same key, in the order in which each key first comes. */
export function grouped<T>(items: Iterable<T>, key: (item: T) => unknown[]): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const name = JSON.stringify(key(item));
    if (!groups.get(name)?.push(item)) groups.set(name, [item]);
  }
  return [...groups.values()];
}
