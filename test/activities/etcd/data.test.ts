import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { deleteEtcdData, setDataAside } from '../../../activities/etcd/data.ts';

test.each([
  ['set aside', setDataAside, ['the data.restore-20260131T030000Z', 'the data.set-aside-20260130T030000Z']],
  ['deleted', deleteEtcdData, []],
])('once the data is %s, nothing of a restore is left for kubeadm to find', (_how, clear, kept) => {
  const root = mkdtempSync(join(tmpdir(), 'etcd-data-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const dataDir = join(root, 'the data');
  for (const name of ['member', 'set-aside-20260130T030000Z', 'restore-20260131T030000Z', 'restore-notes']) {
    mkdirSync(join(dataDir, name), { recursive: true });
  }
  const { source } = clear(dataDir);
  execFileSync('bash', ['-euc', `${source}\n${source}`]);
  expect(readdirSync(dataDir)).toEqual(['restore-notes']);
  expect(readdirSync(root).filter((name) => name.endsWith('Z'))).toEqual(kept);
});
