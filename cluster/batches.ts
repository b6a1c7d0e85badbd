import type { BatchSizes } from './spec.ts';

/** As Ansible's `serial`: a percentage is of the whole and rounds down, and zero or less means all the rest. */
export function inBatches<T>(items: T[], sizes: BatchSizes, atMost = Infinity): T[][] {
  const batches: T[][] = [];
  for (let start = 0; start < items.length;) {
    const size = sizes[Math.min(batches.length, sizes.length - 1)] ?? 1;
    const count = String(size).endsWith('%')
      ? Math.max(1, Math.floor((items.length * parseFloat(String(size))) / 100))
      : Number(size);
    const end = start + Math.min(count > 0 ? count : items.length, atMost);
    batches.push(items.slice(start, end));
    start = end;
  }
  return batches;
}
