/** Each folder here lists, in `cases.ts`, inventories that turn its modules on with their main options. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Case } from './rendered.ts';

export async function allCases(): Promise<(Case & { family: string })[]> {
  const fileOf = (family: string): string => join(import.meta.dirname, family, 'cases.ts');
  const families = readdirSync(import.meta.dirname).filter((family) => existsSync(fileOf(family)));
  const lists = families.map(async (family) =>
    ((await import(fileOf(family))) as { CASES: Case[] }).CASES.map((one) => ({ ...one, family })),
  );
  return (await Promise.all(lists)).flat();
}
