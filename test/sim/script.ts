import type { Bytes } from './disk.ts';
import { Killed, type Host } from './host.ts';
import { runScript, type Outcome, type ScriptOptions } from './shell/index.ts';

/**
 * Runs a script as the process `pid`, which ends with it. Gives nothing if that was killed or lost its power. Any other
 * error is the simulator's own, and is kept among the world's faults.
 */
export function runAs(
  host: Host,
  pid: number,
  source: Bytes,
  options: ScriptOptions = {},
): Promise<Outcome | undefined> {
  const { world } = host;

  async function run(): Promise<Outcome | undefined> {
    let outcome: Outcome;
    try {
      outcome = await runScript(host, pid, source, options);
    } catch (error) {
      if (error instanceof Killed) return undefined;
      world.faults.push(error);
      outcome = { code: 255, stdout: '', stderr: `${String(error)}\n` };
    }
    host.kill(pid, { code: outcome.code, output: outcome.stderr });
    return outcome;
  }
  return world.track(run());
}
