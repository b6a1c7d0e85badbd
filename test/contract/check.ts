import { expect } from 'vitest';
import type { Shells } from '../../activities/ssh/shell.ts';
import { sh } from '../../cluster/shell.ts';
import { loadInventory } from '../../inventory/load.ts';
import type { Case } from './case.ts';

/** Both the lab and the simulator have these addresses. */
const PLACES = ['CP1=10.77.0.11', 'W1=10.77.0.12'];
const FOLDER = '/var/tmp/contract';
const CASE_MS = 120_000;

/** Gives what runs a case on one of an inventory's two hosts, of which the control plane is the first. */
export async function checker(
  shells: Shells,
  inventory: string,
  mirror: string,
): Promise<(one: Case) => Promise<void>> {
  const hosts = (await loadInventory({ inventory })).logins();
  return async (one) => {
    const { login } = hosts[one.on === 'w1' ? 1 : 0]!;
    const script = sh`rm -rf ${FOLDER}; mkdir ${FOLDER}; cd ${FOLDER}; export ${PLACES} MIRROR=${mirror}; eval ${one.script}`;
    const result = await shells.exec(login, script, { stdin: one.stdin, signal: AbortSignal.timeout(CASE_MS) });
    const wanted = (name: 'stdout' | 'stderr'): unknown =>
      one[name] instanceof RegExp ? expect.stringMatching(one[name]) : (one[name] ?? result[name]);
    const expected = { code: one.code ?? 0, stdout: wanted('stdout'), stderr: wanted('stderr') };
    expect(result, result.stderr.slice(-1500)).toEqual(expected);
  };
}
