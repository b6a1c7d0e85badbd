/** The SSH agent's socket changes with each login, so an operation is given a link that a later command can repoint. */
import { existsSync, lstatSync, renameSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Backend } from './backend.ts';

export const ownAgent = (): string | undefined =>
  process.env.SSH_AUTH_SOCK ? resolve(process.env.SSH_AUTH_SOCK) : undefined;

export const agentLink = (secretsFolder: string): string => join(secretsFolder, 'agent');

export function pointAt(agent: string, link: string): void {
  symlinkSync(agent, `${link}.${process.pid}`);
  renameSync(`${link}.${process.pid}`, link);
}

/** Only for an operation whose own agent has gone: the login of whoever steers may be the shorter one. */
export async function lendAgent({ local }: Backend, workflowId: string): Promise<void> {
  const agent = ownAgent();
  // An id that was typed for Temporal's CLI can be any text, and has no folder.
  if (local === undefined || agent === undefined || !/^[\w-]{1,100}$/.test(workflowId)) return;
  const link = agentLink(await local.claimSecrets(workflowId));
  if (!existsSync(link) && lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()) pointAt(agent, link);
  await local.releaseSecrets();
}
