import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { listing } from '../../../inventory/ansible/listing.ts';
import { readInventory } from '../../../inventory/ansible/read.ts';
import { folderWith } from './folder.ts';

const CASES = fileURLToPath(new URL('../fixtures/ansible', import.meta.url));

const SAVED_AS = {
  'CRLF and a byte-order mark': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  // Spaces at the end of a line of a YAML block are part of its text.
  'trailing spaces and tabs': (text) => (/: [|>]/.test(text) ? text : text.replaceAll('\n', ' \t\n')),
  'comments in UTF-8 and Latin-1': (text, file) =>
    /\$ANSIBLE_VAULT/y.test(text) || /\.(json|creds)$|vault-password$/.test(file)
      ? text
      : Buffer.concat([Buffer.from('# Zürich 東京\n'), Buffer.from('# Zürich\n', 'latin1'), Buffer.from(text)]),
};

describe.each(readdirSync(CASES))('%s', (name) => {
  const { source, ...expected } = JSON.parse(readFileSync(join(CASES, name, 'expected.json'), 'utf8'));
  const vaultPasswords = existsSync(join(CASES, name, 'vault-password')) ? [{ file: 'vault-password' }] : [];
  const list = async (directory) =>
    listing(await readInventory({ inventory: source, directory, vaultPasswords }), { showSecrets: true });

  test('lists what Ansible gave', async () => {
    expect(await list(join(CASES, name))).toEqual(expected);
  });

  test.each(Object.entries(SAVED_AS))('reads the same with %s', async (_how, save) => {
    const directory = folderWith({});
    cpSync(join(CASES, name), directory, { recursive: true });
    for (const entry of readdirSync(directory, { recursive: true, withFileTypes: true })) {
      const file = join(entry.parentPath, entry.name);
      if (entry.isFile()) writeFileSync(file, save(readFileSync(file, 'utf8'), file));
    }
    expect(await list(directory)).toEqual(expected);
  });
});
