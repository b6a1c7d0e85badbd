/** The first few by name, and how many more there are. */
export function someOf(names: string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}
