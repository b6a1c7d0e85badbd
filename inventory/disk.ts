/** What a worker's own disk holds, and for how long. */
import { homedir, tmpdir } from 'node:os';
import { join, resolve, sep } from 'node:path';

/** By their names alone: links are not followed. */
export function isWithin(path: string, folder: string): boolean {
  const [inner, outer] = [resolve(path), resolve(folder)];
  return inner === outer || inner.startsWith(outer.endsWith(sep) ? outer : outer + sep);
}

export function checkoutsFolder(): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'keelson', 'inventories');
}

/** Whether the next activity may not find what is written here. On Lambda only a mounted file system lasts. */
export function isForgotten(path: string): boolean {
  const serverless = process.env.AWS_LAMBDA_FUNCTION_NAME !== undefined;
  return isWithin(path, checkoutsFolder()) || (serverless && isWithin(path, tmpdir()));
}
