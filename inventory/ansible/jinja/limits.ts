import { TemplateError } from './values.ts';

const MAX_STEPS = 3_000_000;
const MAX_LENGTH = 8_000_000;
const CHARACTERS_PER_STEP = 16;

// Evaluation is synchronous, so one counter serves every inventory in the process.
let steps = 0;

/** Starts the allowance of one variable, which covers every variable that it reads. */
export function resetSteps(): void {
  steps = 0;
}

export function spend(count: number): void {
  steps += count;
  if (steps > MAX_STEPS) throw new TemplateError(`it takes more than ${MAX_STEPS} steps`);
}

/** Call it before making text of this length. */
export function spendText(length: number): void {
  if (length > MAX_LENGTH) throw new TemplateError(`it makes more than ${MAX_LENGTH} characters`);
  spend(1 + length / CHARACTERS_PER_STEP);
}

export function spendOn(value: unknown): void {
  if (typeof value === 'string') spendText(value.length);
  else if (Array.isArray(value)) spend(value.length);
  else if (value instanceof Map) spend(value.size);
}

export function joined(parts: readonly string[], separator: string): string {
  spendText(parts.reduce((length, part) => length + part.length + separator.length, 0));
  return parts.join(separator);
}

export function repeated(text: string, times: number): string {
  const count = Math.max(0, times);
  spendText(text.length * count);
  return text.repeat(count);
}
