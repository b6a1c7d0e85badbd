const SHORTEST = 8;

function squashed(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, '');
}

/** Two words share one of these if one letter is added, dropped or changed between them, or two are swapped. */
function withOneLetterLess(word: string): string[] {
  return [word, ...[...word].map((_, index) => word.slice(0, index) + word.slice(index + 1))];
}

/** The same for the same words, in any order and number. */
function gist(name: string): string {
  const words = name.toLowerCase().split(/[_-]+/);
  return words
    .map((word) => word.replace(/^(kubernetes|k8s)$/, 'kube').replace(/(es|ed|s|e)+$/, ''))
    .sort()
    .join(' ');
}

/** `slip` is a slip of the finger, and not the same words put another way, which the user may have meant. */
export type Speller = (name: string) => { meant: string; slip: boolean } | undefined;

/** Of two known names that are equally near, the earlier is suggested. */
export function spellerFor(known: string[]): Speller {
  const [byLetters, byWords] = [new Map<string, string>(), new Map<string, string>()];
  for (const name of known.filter((name) => name.length >= SHORTEST).reverse()) {
    for (const variant of withOneLetterLess(squashed(name))) byLetters.set(variant, name);
    byWords.set(gist(name), name);
  }
  return (name) => {
    if (name.length < SHORTEST || name.length > 100) return undefined;
    const near = withOneLetterLess(squashed(name))
      .map((variant) => byLetters.get(variant))
      .find(Boolean);
    // People number their own variables, and put a letter before them.
    const deliberate = near !== undefined && (name.replace(/_?\d+$/, '') === near || /^[a-z]?_/.test(name));
    if (near !== undefined && !deliberate) return { meant: near, slip: true };
    const meant = byWords.get(gist(name));
    return meant === undefined ? undefined : { meant, slip: false };
  };
}
