/** bcrypt is the only form in which Argo CD takes a password. */
import { compareSync, encodeBase64, hashSync } from 'bcryptjs';

/** Each step doubles the work, and a hash that is checked comes from the cluster. */
const HIGHEST_COST = 12;
const LOWEST_COST = 4;

/** Takes the first 16 bytes of the salt. */
export function bcrypt(password: string, salt: Buffer): string {
  return hashSync(password, `$2a$10$${encodeBase64(salt, 16)}`);
}

export function isHashOf(password: string, hash: string): boolean {
  const cost = Number(/^\$2[aby]\$(\d\d)\$[./A-Za-z\d]{53}$/.exec(hash)?.[1]);
  return cost >= LOWEST_COST && cost <= HIGHEST_COST && compareSync(password, hash);
}
