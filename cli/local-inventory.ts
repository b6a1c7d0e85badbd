import { loadInventory } from '../inventory/load.ts';
import type { ClusterOptions } from './cluster-options.ts';
import { typedRequest } from './request.ts';
import { askPassword } from './terminal/prompt.ts';

const PROMPTED = 'KEELSON_PROMPTED_VAULT_PASSWORD';

/** Reads the inventory in this process, so no secret has to be written anywhere. */
export async function localInventory(options: ClusterOptions): Promise<Awaited<ReturnType<typeof loadInventory>>> {
  const request = await typedRequest(options);
  if (options.askVaultPass === true) {
    process.env[PROMPTED] = await askPassword('Vault password: ');
    request.vaultPasswords = [...(request.vaultPasswords ?? []), { env: PROMPTED }];
  }
  return loadInventory(request);
}
