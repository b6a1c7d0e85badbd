/** OpenSSH's pattern lists: `*` and `?` are wildcards, and a match of a pattern that starts with `!` rules a name out. */
export function matchesPatterns(patterns: readonly string[], name: string): boolean {
  let matched = false;
  for (const pattern of patterns) {
    if (!pattern.startsWith('!')) matched ||= matchesWildcards(pattern, name);
    else if (matchesWildcards(pattern.slice(1), name)) return false;
  }
  return matched;
}

/** Not a regular expression, which would take exponential time over many stars. */
export function matchesWildcards(pattern: string, name: string): boolean {
  let inPattern = 0;
  let inName = 0;
  let star = -1;
  let starEnd = 0;
  while (inName < name.length) {
    if (pattern[inPattern] === '*') {
      star = inPattern++;
      starEnd = inName;
    } else if (pattern[inPattern] === '?' || pattern[inPattern] === name[inName]) {
      inPattern++;
      inName++;
    } else if (star >= 0) {
      inPattern = star + 1;
      inName = ++starEnd;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === '*') inPattern++;
  return inPattern === pattern.length;
}
