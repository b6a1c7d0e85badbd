import { expect } from 'vitest';
import type { HostFile } from '../../../cluster/spec.ts';

/** One golden file holds all that a host gets, with each file's path and mode. */
export async function expectGolden(name: string, files: HostFile[]): Promise<void> {
  const text = files
    .map(({ path, mode, sensitive, content }) => `==> ${path} ${mode}${sensitive ? ' sensitive' : ''}\n${content}`)
    .join('\n');
  await expect(text).toMatchFileSnapshot(`golden/${name}.txt`);
}

export function contentOf(files: HostFile[], pathEnd: string): string {
  const file = files.find(({ path }) => path.endsWith(pathEnd));
  if (!file) throw new Error(`No rendered file ends in ${pathEnd}.`);
  return file.content;
}

export const DUAL_STACK = {
  podSubnets: ['10.233.64.0/18', 'fd85:ee78:d8a6:8607::1:0/112'],
  serviceSubnets: ['10.233.0.0/18', 'fd85:ee78:d8a6:8607::1000/116'],
};
