import type { ClusterOptions } from './cluster-options.ts';
import { typedRequest, type TypedRequest } from './request.ts';
import { askPassword } from './terminal/prompt.ts';

const PROMPTED = 'KEELSON_PROMPTED_VAULT_PASSWORD';

/** A request for reading the inventory in this process, where no secret has to be written anywhere. */
export async function localRequest(options: ClusterOptions): Promise<TypedRequest> {
  const request = await typedRequest(options);
  if (options.askVaultPass !== true) return request;
  process.env[PROMPTED] = await askPassword('Vault password: ');
  return { ...request, vaultPasswords: [...(request.vaultPasswords ?? []), { env: PROMPTED }] };
}
