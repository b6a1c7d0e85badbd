const MOST = 4096;

/** For a pure function of a file's content, whose result nobody changes. Hosts hold the same few texts many times. */
export function remembered<T>(compute: (text: string) => T): (text: string) => T {
  const results = new Map<string, T>();
  return (text) => {
    if (!results.has(text)) {
      if (results.size >= MOST) results.clear();
      results.set(text, compute(text));
    }
    return results.get(text) as T;
  };
}
