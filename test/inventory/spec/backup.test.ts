import { expect, test } from 'vitest';
import { sealsIn } from '../../../cluster/sealed.ts';
import { loadInventory } from '../../../inventory/load.ts';
import { folderWith } from '../ansible/folder.ts';
import { KUBESPRAY_HOSTS } from '../site.ts';

const withVariables = (yaml: string) =>
  loadInventory({ inventory: 'hosts', directory: folderWith({ hosts: KUBESPRAY_HOSTS, 'group_vars/all.yml': yaml }) });

test('the secrets of backups are sealed, and no part of the spec', async () => {
  const inventory = await withVariables('keelson_backup_s3_secret_key: hunter2\nkeelson_backup_identity: {env: KEY}\n');
  expect([...sealsIn(JSON.stringify(inventory.backup())).values()]).toMatchObject([
    { env: 'KEY' },
    { variable: 'keelson_backup_s3_secret_key' },
  ]);
  expect(JSON.stringify(inventory.spec().spec)).not.toMatch(/hunter2|<sealed:/);
});

test('a bad value elsewhere does not stop a backup', async () => {
  expect((await withVariables('kube_version: banana\nkeelson_backup_keep: "3"\n')).backup().retention.count).toBe(3);
});

test.each(['keelson_backup_keep: 0', 'keelson_backup_store: gs://bucket', 'keelson_backup_recipients: [ssh-rsa]'])(
  '%s stops a backup, and validate reports it',
  async (line) => {
    const inventory = await withVariables(`---\n${line}\n`);
    expect(() => inventory.backup()).toThrow(/all.yml:2: keelson_backup/);
    expect(inventory.spec().problems).toContainEqual(expect.objectContaining({ severity: 'error', line: 2 }));
  },
);

test('a private key in place of a recipient is not quoted', async () => {
  const inventory = await withVariables('keelson_backup_recipients: [AGE-SECRET-KEY-1ABCDEF]\n');
  expect(() => inventory.backup()).toThrow(/keelson_backup_recipients/);
  expect(JSON.stringify(inventory.spec().problems)).not.toContain('1ABCDEF');
});
