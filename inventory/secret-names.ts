import { LOGIN_VARIABLES } from './login/variables.ts';
import { VARIABLES } from './variables/table.ts';

/** Variables whose whole value is a secret. In a request, each must be a reference: `{env}`, `{file}` or `{aws}`. */
export const SECRET_VARIABLES: ReadonlySet<string> = new Set([
  ...LOGIN_VARIABLES.filter(({ secret }) => secret).map(({ name }) => name),
  ...[...VARIABLES].filter(([, { secret }]) => secret === true).map(([name]) => name),
  // Keelson makes its own of these two, but they are secrets all the same.
  'kubeadm_token',
  'kubeadm_certificate_key',
]);
