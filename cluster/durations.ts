const MILLISECONDS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Of a duration as Go writes it, such as `1h30m`. */
export function millisecondsIn(duration: string): number | undefined {
  const parts = [...duration.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
  if (parts.length === 0 || parts.map(([text]) => text).join('') !== duration) return undefined;
  return Math.round(parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (MILLISECONDS[unit] ?? 0), 0));
}

/** Of a whole number with one unit, which can be days: `90s`, `12 h`, `7d`. */
export function secondsInPeriod(period: string): number | undefined {
  const [, amount, unit] = /^(\d+) ?([smhd])$/.exec(period) ?? [];
  return unit === undefined ? undefined : (Number(amount) * (MILLISECONDS[unit] ?? 0)) / 1000;
}
