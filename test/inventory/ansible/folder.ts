import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { readInventory } from '../../../inventory/ansible/read.ts';

/** A folder of these files that lasts for one test. Those that start with `#!` are executable. */
export function folderWith(files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'keelson-inventory-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: String(content).startsWith('#!') ? 0o755 : 0o644 });
  }
  return folder;
}

/** Reads the file `hosts` among these files. */
export function inventoryOf(files, request = {}) {
  return readInventory({ inventory: 'hosts', directory: folderWith(files), ...request });
}
