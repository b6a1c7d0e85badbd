import { NotSimulated } from '../program.ts';
import { Failure, type Run } from './run.ts';

/** By kubeadm's names, such as `certs/ca`, in its order. */
export type Phases = [name: string, work: () => unknown][];

/** A phase for each of `names`. */
export function eachOf(group: string, names: readonly string[], work: (name: string) => unknown): Phases {
  return names.map((name) => [`${group}/${name}`, () => work(name)]);
}

const within = (name: string, group: string): boolean => name === group || name.startsWith(`${group}/`);

export function except(phases: Phases, skipped: string[] = []): Phases {
  return phases.filter(([name]) => !skipped.some((group) => within(name, group)));
}

/** What `phase WORD…` asks for. */
export function only(phases: Phases, words: string[]): Phases {
  const group = words.filter((word) => word !== 'all').join('/');
  const chosen = phases.filter(([name]) => within(name, group));
  if (chosen.length === 0) throw new NotSimulated(`kubeadm's phase ${group}`);
  return chosen;
}

export async function runPhases(run: Run, phases: Phases): Promise<void> {
  let last = '';
  for (const [name, work] of phases) {
    const group = name.split('/')[0]!;
    if (group !== last) await run.begin((last = group));
    try {
      await work();
    } catch (error) {
      throw error instanceof Failure ? new Failure(`error execution phase ${name}: ${error.message}`) : error;
    }
  }
}
