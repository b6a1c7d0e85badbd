/** Opens what a spec names on the worker, if a confined worker's inventory names it too. */
import { fileURLToPath } from 'node:url';
import type { CacheSettings, Supply } from '../../cluster/bundle/supply.ts';
import { admitFile } from '../confinement.ts';
import { Bundle } from './archive.ts';
import { Cache } from './cache.ts';

async function admitted(url: string): Promise<string> {
  const path = fileURLToPath(url);
  await admitFile(path);
  return path;
}

export async function openBundle({ url, id }: NonNullable<Supply['bundle']>): Promise<Bundle> {
  return Bundle.open({ path: await admitted(url), id });
}

export async function openCache({ url }: CacheSettings): Promise<Cache> {
  return Cache.open(await admitted(url));
}
