import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Secrets } from '../../activities/secrets.ts';
import { seal } from '../../cluster/sealed.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-recent-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => void vi.useRealTimers());

/** Writes the password, and opens it as a new activity would. */
function opened(name: string, hosts: number, password: string): Promise<string> {
  const inventory = join(folder, `${name}.ini`);
  writeFileSync(inventory, `[kube_control_plane]\nnode[1:${hosts}]\n[all:vars]\nansible_password=${password}\n`);
  return new Secrets({ inventory }).unseal(seal({ host: 'node1', variable: 'ansible_password' }));
}

test("a small inventory's secret is read anew by each activity", async () => {
  expect([await opened('small', 50, 'first'), await opened('small', 50, 'second')]).toEqual(['first', 'second']);
});

test("a large inventory is loaded once in ten seconds, and never taken for another's", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  expect([await opened('large', 51, 'first'), await opened('large', 51, 'second')]).toEqual(['first', 'first']);
  expect(await opened('other', 51, 'third')).toBe('third');
  vi.advanceTimersByTime(10_000);
  expect(await opened('large', 51, 'second')).toBe('second');
});
