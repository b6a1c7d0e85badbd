import type { Json, JsonObject } from '../cluster/json.ts';
import type { TypedRequest } from './request.ts';

/** A secret that was typed into `-e`. */
export interface LiteralSecret {
  /** The entry of the request's `vars` that holds it. */
  layer: JsonObject;
  name: string;
  value: Json;
  /** Nothing has to look inside it, so a reference can stand for it. Not so a URL, a list or a template. */
  opaque: boolean;
}

export async function literalSecretsIn({ inventory, vars }: TypedRequest): Promise<LiteralSecret[]> {
  const layers = vars.filter((layer) => typeof layer !== 'string');
  if (layers.length === 0) return [];
  const { literalSecrets } = await import('../inventory/checks/request.ts');
  const { SECRET_VARIABLES } = await import('../inventory/secret-names.ts');
  return layers.flatMap((layer) =>
    Object.entries(layer).flatMap(([name, value]) => {
      const whole = SECRET_VARIABLES.has(name);
      const secret =
        (whole && typeof value === 'number') || literalSecrets({ inventory, vars: { [name]: value } }).length > 0;
      // Whoever reads a file drops its last newline.
      const opaque = whole && typeof value === 'string' && !/\{[{%]|^\s*\$ANSIBLE_VAULT|\n$/.test(value);
      return secret ? [{ layer, name, value, opaque }] : [];
    }),
  );
}
