import type { InventorySource } from '../cluster/request.ts';
import { payloadKey } from '../workers/embedded/home.ts';
import { remoteServer } from '../workers/remote-server.ts';
import type { Backend } from './backend.ts';
import type { ClusterOptions } from './cluster-options.ts';
import { literalSecretsIn } from './literal-secrets.ts';
import { requireSources, typedRequest } from './request.ts';
import { askPasswords, refuseLocalSecrets, stashNothing, stashSecrets, type Stash } from './secrets.ts';

export interface Submission {
  sources: InventorySource[];
  stashFor(backend: Backend, workflowId: string): Promise<Stash>;
}

/** Checks the flags and asks for passwords, before any server is started. */
export async function prepareSubmission(options: ClusterOptions): Promise<Submission> {
  const request = await typedRequest(options);
  const literals = await literalSecretsIn(request);
  if (remoteServer() === undefined) requireSources(request.inventory);
  else refuseLocalSecrets(options, literals);
  const passwords = await askPasswords(options);
  return {
    sources: request.inventory,
    async stashFor({ local }, workflowId) {
      if (local === undefined) return stashNothing(request);
      const folder = await local.claimSecrets(workflowId);
      return stashSecrets(request, literals, passwords, folder, payloadKey(local.home));
    },
  };
}
