import type { Check, Checkup } from '../../cluster/check.ts';
import { describeProblem } from '../../cluster/problem.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, type Attempt } from '../session.ts';
import { reconnecting } from '../ssh/shell.ts';

/** How every failure begins that comes after SSH has let the user in. */
const NO_ROOT = /^(Cannot get a root shell|No root shell started|The sudo password)/;

export async function checkHost({ shells, signal }: Attempt, { name: host, login }: Peer): Promise<Check[]> {
  const ssh: Check = { name: 'ssh', state: 'ok', host, detail: `Logged in as ${login.user}.` };
  const whoAmI = async (): Promise<string> => (await shells.exec(login, sh`id -u`, { signal })).stdout.trim();
  try {
    const uid = await reconnecting(whoAmI);
    if (uid !== '0') return [ssh, { name: 'sudo', state: 'failed', host, detail: `Commands run as uid ${uid}.` }];
    const detail = login.user === 'root' ? 'Not needed for root.' : 'Gives a root shell.';
    return [ssh, { name: 'sudo', state: 'ok', host, detail }];
  } catch (error) {
    signal.throwIfAborted();
    const detail = messageOf(error);
    if (NO_ROOT.test(detail)) return [ssh, { name: 'sudo', state: 'failed', host, detail }];
    return [
      { name: 'ssh', state: 'failed', host, detail },
      { name: 'sudo', state: 'skipped', host, detail: 'SSH failed.' },
    ];
  }
}

/** Whether the worker can read the inventory, log in to each host and become root there. */
export async function checkAccess(attempt: Attempt, secrets: Secrets): Promise<Checkup> {
  const { spec, problems, unbuilt } = (await secrets.inventory()).spec();
  const hosts = await secrets.unseal(spec.hosts.filter(({ selected }) => selected));
  const flaw = [...problems.filter(({ severity }) => severity === 'error'), ...unbuilt][0];
  const inventory: Check = flaw
    ? { name: 'inventory', state: 'failed', detail: `${describeProblem(flaw)} See \`keelson validate\`.` }
    : { name: 'inventory', state: 'ok', detail: 'The worker can read it.' };
  const checks = [inventory, ...(await Promise.all(hosts.map((host) => checkHost(attempt, host)))).flat()];
  return { checks: checks.map((check) => ({ ...check, detail: secrets.hide(check.detail) })) };
}
