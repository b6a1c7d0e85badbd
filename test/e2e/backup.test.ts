// Three clusters. Within each, a test takes the hosts as the one before left them.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest';
import {
  create,
  etcdMembers,
  expectNoSecrets,
  expectNothingLeft,
  expectPodsToTalk,
  get,
  keyMaterial,
  nodes,
  processIds,
} from './cluster.ts';
import { Keelson, type Moment } from './keelson.ts';
import { lab, until } from './lab.ts';
import { S3, startS3 } from './s3.ts';

const FIXTURES = fileURLToPath(new URL('../activities/backup/fixtures/', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'backups-'));
const keyFile = join(folder, 'key.txt');
const identity = await generateIdentity();
const vars = {
  keelson_backup_recipients: [await identityToRecipient(identity)],
  keelson_backup_s3_endpoint: S3.endpoint,
  keelson_backup_s3_access_key: S3.accessKey,
  keelson_backup_s3_secret_key: S3.secretKey,
  kube_encrypt_secret_data: true,
  keelson_health_timeout: 180,
};
let keelson: Keelson;
let inventory: string[];

beforeAll(() => writeFileSync(keyFile, `# a key for one test\n${identity}\n`));
afterAll(() => rmSync(folder, { recursive: true }));

const json = async (...args: string[]) => JSON.parse((await keelson.succeed(...args, '--json', ...inventory)).stdout);
const restore = (...args: string[]) => ['restore', ...args, '--identity', keyFile, '--yes', ...inventory];
const printing =
  (pattern: RegExp): Moment =>
  (command) =>
    command.prints(pattern);

function write(through: number, value: string): Promise<string> {
  const metadata = { name: 'witness' };
  return create(
    through,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { value } },
    { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { value } },
  );
}

async function expectWitness(through: number, value: string): Promise<void> {
  expect((await get(through, 'configmap witness')).data).toEqual({ value });
  expect((await get(through, 'secret witness')).data).toEqual({ value: btoa(value) });
}

async function revision(through: number): Promise<number> {
  return Number(JSON.parse(await lab.on(through, 'kubectl get --raw /api/v1/namespaces')).metadata.resourceVersion);
}

/** The lab's hosts share a kernel, some of whose parameters they cannot write. */
async function status() {
  const report = await json('status');
  return { ...report, problems: report.problems.filter(({ message }) => !message.includes('kernel parameters')) };
}

function showJournalsOnFailure(...hosts: number[]): void {
  const script = `journalctl -u kubelet -u etcd -n 15 -o cat | cut -c -300
    tail -n 4 /var/log/pods/kube-system_{etcd,kube-apiserver}-*/*/*.log | cut -c -300; true`;
  onTestFailed(async () => {
    for (const host of hosts) console.error(`node${host}:\n${await lab.on(host, script).catch(String)}`);
  });
}

describe('stacked etcd', () => {
  const HOSTS = [1, 2, 3, 4];
  const stacked = { ...vars, keelson_backup_store: join(folder, 'stacked') };
  const operations = ['applyCluster'];
  let saved: { clusterId: string; location: string };
  let stopS3: () => Promise<void>;

  beforeAll(async () => {
    keelson = new Keelson();
    await lab.reset(4);
    inventory = ['-i', lab.inventory({ controlPlanes: [1, 2, 3], workers: [4], vars: stacked })];
    [stopS3] = await Promise.all([startS3('vault'), keelson.succeed('apply', '--yes', ...inventory)]);
    await write(1, 'before');
    // Enough for S3 to get it in several parts.
    const ballast = (index: number) => ({
      ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `ballast-${index}` } },
      binaryData: { noise: randomBytes(900_000).toString('base64') },
    });
    const items = Array.from({ length: 12 }, (_, index) => ballast(index));
    await lab.on(1, 'kubectl create -f -', { stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
    saved = (await json('backup')).backup;
    expect((await json('backup', '--store', 's3://vault/prod')).backup.bytes).toBeGreaterThan(2 ** 23);
  });
  afterAll(() => Promise.all([keelson.stop(), stopS3?.()]));

  async function restoreThroughCrash(moment: Moment, ...args: string[]): Promise<string> {
    const { code, output } = await keelson.throughCrashes(restore(...args), [moment]);
    expect(code, output).toBe(0);
    operations.push('restoreCluster');
    return output;
  }

  test('a backup survives kill -9, and leaves one whole file', async () => {
    const store = join(folder, 'crashed');
    const saving = 'until compgen -G "/var/lib/keelson/snapshots/.backup-*"; do ((SECONDS < 90)); sleep 0.05; done';
    const { code, output, stdout } = await keelson.throughCrashes(
      ['backup', '--store', store, '--json', ...inventory],
      [() => lab.on(1, saving)],
    );
    expect(code, output).toBe(0);
    expect(output).toContain('Going on with');
    const { name, bytes } = JSON.parse(stdout).backup;
    expect(readdirSync(store)).toEqual([name]);
    expect(readFileSync(join(store, name)).length).toBe(bytes);
    expect(await lab.on(1, "find /var/lib/keelson/snapshots -name '.backup-*'")).toBe('');
    await keelson.record('backupCluster', 'backup');
  });

  test('a backup that is cancelled while it is sent leaves no snapshot on the member', async () => {
    const [store, slowCat] = [join(folder, 'cancelled'), '/usr/local/sbin/cat'];
    await lab.on(
      1,
      `printf '#!/bin/bash\n[[ $1 != */.backup-* ]] || { touch /run/sending; sleep 60; }\nexec /usr/bin/cat "$@"\n' >/root/cat
install /root/cat ${slowCat}`,
    );
    const backup = keelson.start('backup', '--store', store, ...inventory);
    await until('the snapshot to be sent', () => lab.on(1, `ls /run/sending && rm ${slowCat}`));
    await keelson.succeed('cancel');
    expect((await backup.ended).code).toBe(1);
    expect(await lab.on(1, "find /var/lib/keelson/snapshots -name '.backup-*'")).toBe('');
    expect(readdirSync(store)).toEqual([]);
  });

  test('a schedule takes backups to S3 and deletes old ones, and status shows it', async () => {
    const s3 = ['--store', 's3://vault/often'];
    const { backup: first } = await json('backup', ...s3);
    const { problems } = await json('backup', ...s3, '--keep', '1', '--schedule', '*:*:0/10');
    expect(problems[0].message).toMatch(/only while a server and a worker run/);
    await until('a scheduled backup to replace the first', async () => {
      const { backups } = await json('backup', '--list', ...s3);
      return backups.length > 0 && backups.every(({ name }) => name !== first.name);
    });
    const { stdout } = await keelson.succeed('status', ...inventory);
    expect(await json('backup', '--unschedule')).toMatchObject({ existed: true });
    expect(stdout).toMatch(/^Certificates: the first expires in 36\d days/m);
    expect(stdout).toMatch(/^Last backup: .* in s3:\/\/vault\/often\.$/m);
    expect(stdout).toMatch(/^Scheduled: backup at /m);
  });

  test('a damaged or foreign backup is refused before anything stops', async () => {
    const before = await Promise.all(HOSTS.map(processIds));
    const bytes = readFileSync(saved.location);
    bytes[bytes.length - 100] ^= 1;
    writeFileSync(join(folder, 'damaged'), bytes);
    expect(await keelson.run(...restore(join(folder, 'damaged')))).toMatchObject({
      code: 2,
      output: expect.stringContaining('is damaged'),
    });
    const foreign = [join(FIXTURES, 'format-1.tar.age'), '--identity', join(FIXTURES, 'key.txt')];
    expect(await keelson.run('restore', ...foreign, '--yes', ...inventory)).toMatchObject({
      code: 2,
      output: expect.stringContaining(`these hosts belong to ${saved.clusterId}`),
    });
    expect(await Promise.all(HOSTS.map(processIds))).toEqual(before);
  });

  test('the same hosts go back in time, one of them without its keys, through kill -9', async () => {
    showJournalsOnFailure(1, 2);
    await write(1, 'after');
    const seen = await revision(1);
    await lab.on(2, 'rm /etc/kubernetes/pki/{ca.key,sa.*}');
    await restoreThroughCrash(printing(/stop etcd/));
    for (const host of [1, 2, 3]) await expectWitness(host, 'before');
    expect(await revision(1)).toBeGreaterThan(seen);
    expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
    for (const host of [1, 2, 3]) await lab.on(host, 'test -s /var/lib/etcd/set-aside-*/member/snap/db');
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
    await expectNothingLeft(HOSTS);
    await keelson.record('restoreCluster', 'restore-in-place');
  });

  test('one survivor brings the cluster back, through kill -9', async () => {
    showJournalsOnFailure(3, 4);
    await write(1, 'after');
    const seen = await revision(1);
    await Promise.all([lab.kill(1), lab.kill(2)]);
    const output = await restoreThroughCrash(printing(/start etcd/));
    expect(output).toMatch(/node1, node2\n +leave it out of etcd/);
    await expectWitness(3, 'before');
    expect(await revision(3)).toBeGreaterThan(seen);
    expect(await etcdMembers(3)).toEqual(['node3']);
    expect(await nodes(3)).toMatchObject({ node3: { ready: true }, node4: { ready: true } });
    const without = ['-i', lab.inventory({ controlPlanes: [3], workers: [4], vars: stacked })];
    expect((await keelson.plan(...without)).changes).toEqual([]);
  });

  test('a member that missed the restore is not taken back', async () => {
    await Promise.all([lab.start(1), lab.wipe(2)]);
    const { code, output } = await keelson.run('apply', '--yes', ...inventory);
    expect(code, output).toBe(2);
    expect(output).toMatch(/node1: It missed the last restore/);
  });

  test('blank hosts replace every control plane, from S3, through kill -9', async () => {
    showJournalsOnFailure(1, 4);
    await write(3, 'after');
    const secrets = [...(await keyMaterial(3)), identity, S3.secretKey];
    await Promise.all([1, 2, 3].map((host) => lab.wipe(host)));
    const rebuilding = () => until('a certificate', () => lab.on(1, 'ls /etc/kubernetes/pki/ca.crt'), 300);
    await restoreThroughCrash(rebuilding, '--store', 's3://vault/prod');
    await expectWitness(2, 'before');
    expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
    expect(await status()).toMatchObject({ clusterId: saved.clusterId, drift: [], problems: [] });
    await expectNothingLeft(HOSTS);
    await expectPodsToTalk(4, 1);
    expectNoSecrets(await keelson.everythingKept(), secrets);
    await keelson.record('restoreCluster', 'restore-on-blank-hosts');
  });

  test('history has every operation, though no control plane saw them all', async () => {
    expect((await json('history')).operations).toMatchObject(
      operations.map((operation) => ({ operation, outcome: 'done', approvedBy: [expect.any(String)] })),
    );
  });
});

describe('etcd on hosts of its own', () => {
  beforeAll(async () => {
    keelson = new Keelson();
    await lab.reset(4);
    const service = { etcd_deployment_type: 'host', etcd_events_cluster_enabled: true, auto_renew_certificates: true };
    const own = { ...vars, ...service, keelson_backup_store: join(folder, 'service') };
    inventory = ['-i', lab.inventory({ controlPlanes: [1], workers: [1], etcd: [2, 3, 4], vars: own })];
    await keelson.succeed('apply', '--yes', ...inventory);
    await write(1, 'before');
    await keelson.succeed('backup', ...inventory);
  });
  afterAll(() => keelson.stop());

  async function expectRestored(moment: Moment): Promise<void> {
    showJournalsOnFailure(1, 2);
    const { code, output } = await keelson.throughCrashes(restore(), [moment]);
    expect(code, output).toBe(0);
    await expectWitness(1, 'before');
    const { etcd, drift, problems } = await status();
    expect(etcd.map(({ name, healthy }) => `${name} ${healthy}`).sort()).toEqual([
      'node2 true',
      'node3 true',
      'node4 true',
    ]);
    expect([...drift, ...problems]).toEqual([]);
    await lab.on(1, 'kubectl get events --all-namespaces --request-timeout=10s');
    await expectNothingLeft([1, 2, 3, 4]);
  }

  test('it goes back in time with one member blank, through kill -9', async () => {
    await write(1, 'after');
    await lab.wipe(2);
    await expectRestored(printing(/stop etcd/));
  });

  test('it comes back with every host blank, through kill -9', async () => {
    await Promise.all([1, 2, 3, 4].map((host) => lab.wipe(host)));
    await expectRestored(printing(/unpack the snapshot/));
  });
});

describe('after a power cut', () => {
  beforeAll(async () => {
    await lab.reset(1);
    keelson = new Keelson();
    inventory = ['-i', lab.inventory({ controlPlanes: [1], workers: [1], vars })];
  });
  afterAll(() => keelson.stop());

  test('a damaged etcd is restored, although the kubelet has reached no API server since it started', async () => {
    const store = ['--store', join(folder, 'power-cut')];
    await keelson.succeed('apply', '--yes', ...inventory);
    await write(1, 'saved');
    await keelson.succeed('backup', ...store, ...inventory);
    await lab.on(1, 'cd /var/lib/etcd/member/snap; head -c 1m /dev/urandom >torn; mv torn db');
    await lab.restart(1);
    await until('the API server to be begun', () => lab.on(1, 'pgrep kube-apiserver'));

    await keelson.succeed(...restore(...store));
    await expectWitness(1, 'saved');
    expect(await nodes()).toMatchObject({ node1: { ready: true } });
  });
});
