import { vi } from 'vitest';
import { run } from '../../cli/program.ts';

/** Runs a command in the test's own process. */
export async function keelson(...args: string[]) {
  const seen = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => Boolean((seen[name] += text))),
  );
  try {
    return { code: await run(args), ...seen };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
