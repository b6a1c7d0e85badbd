import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readInventory } from '../../../inventory/ansible/read.ts';

test.each(['kubeadm.pre_run.d', 'kubeadm.plugins.d/mine/pre_run'])(
  'a hook in %s is not run as an inventory',
  async (place) => {
    const folder = mkdtempSync(join(tmpdir(), 'keelson-hooks-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'hosts.ini'), 'node1\n');
    mkdirSync(join(folder, place), { recursive: true });
    writeFileSync(join(folder, place, 'hook'), '#!/bin/sh\ntouch "$0.ran"\n', { mode: 0o755 });

    expect((await readInventory({ inventory: folder })).hosts).toEqual(['node1']);
    expect(existsSync(join(folder, place, 'hook.ran'))).toBe(false);
  },
);
