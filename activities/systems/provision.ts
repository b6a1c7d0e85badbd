import { NeedsPerson } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import type { Chore, Situation } from '../../cluster/systems/chore.ts';
import {
  choresOf,
  firstStep,
  missingPackages,
  packagesToInstall,
  situationOf,
} from '../../cluster/systems/provision.ts';
import { trustChores } from '../../cluster/systems/setting-chores.ts';
import { sourceChores } from '../../cluster/systems/sources.ts';
import { owe, put, settle } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { here, type NodeSession } from '../session.ts';
import { changePackages, finishPackageChanges, installPackages } from './packages.ts';

async function carryOut(session: NodeSession, chores: Chore[]): Promise<void> {
  for (const { action, debt, before = sh``, files = [], script = sh`` } of chores) {
    const debts = debt === undefined ? [] : [debt];
    await here(session).change(
      action,
      sh`${[owe(...debts), before, ...files.map(put), script, ...debts.map((one) => settle(one))]}`,
    );
  }
}

/** Packages, SELinux, CAs and the time. It comes before the downloads, which need curl, the CAs and a right clock. */
export async function provisionHost(session: NodeSession): Promise<void> {
  const { host, release } = session;
  const look = async (): Promise<Situation | undefined> => {
    const seen = await observe(session);
    return situationOf(host, seen, seen.state !== 'member');
  };
  await finishPackageChanges(session);
  let situation = await look();
  if (situation === undefined) return;

  await carryOut(session, trustChores(situation));
  for (const { action, script = sh`` } of sourceChores(situation))
    await changePackages(session, situation.seen, action, script);
  const names = packagesToInstall(situation, release.kubernetes);
  if (names.length > 0) {
    await installPackages(
      session,
      situation.seen,
      names.map((name) => ({ name })),
    );
    situation = (await look()) ?? situation;
    const lacking = [...missingPackages(situation, release.kubernetes).keys()];
    if (lacking.length > 0) {
      throw new NeedsPerson(
        `${host.name}: it has the packages ${names.join(', ')}, and still lacks ${lacking.join(', ')}. Install that, and resume.`,
      );
    }
  }
  await carryOut(session, [...choresOf(situation), ...firstStep(situation)]);

  const after = (await look()) ?? situation;
  const [left] = [...trustChores(after), ...choresOf(after)];
  if (left) throw new Error(`${host.name}: could not ${left.action}: ${left.reason}.`);
}
