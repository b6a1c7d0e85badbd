import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { Bundle } from '../../activities/bundle/archive.ts';
import { blobsOf, imageIn, pathOf, sha256 } from '../../cluster/bundle/format.ts';
import { END, entry } from '../../cluster/bundle/tar.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';

/** As the first release with bundles wrote it. It is never made anew. */
const FIXTURE = join(import.meta.dirname, 'fixtures/format-1.tar');
const bytes = readFileSync(FIXTURE);
const folder = mkdtempSync(join(tmpdir(), 'keelson-bundle-'));
const path = join(folder, 'copy.tar');
afterAll(() => rmSync(folder, { recursive: true }));

async function verified(content: Buffer, id?: string): Promise<Bundle> {
  writeFileSync(path, content);
  const bundle = await Bundle.open({ path, id });
  await bundle.verify();
  return bundle;
}

function changed(at: number): Buffer {
  const copy = Buffer.from(bytes);
  copy[at] ^= 1;
  return copy;
}

test('a bundle of format 1 is read, and is written again byte for byte', async () => {
  const bundle = await verified(bytes);
  const { contents } = bundle;
  expect(contents).toMatchObject({ format: 1, kubernetes: ['1.33.4'], architectures: ['amd64'] });
  expect(String(await buffer(bundle.read(contents.files[0])))).toBe('/kubeadm/1.33.4/amd64');
  expect(imageIn(contents, 'registry.k8s.io/pause:3.10', 'amd64')?.layers).toHaveLength(1);
  expect([contents.manifests.length, contents.charts.length]).toEqual([1, 1]);
  await Bundle.write(join(folder, 'again.tar'), contents, bundle);
  expect(readFileSync(join(folder, 'again.tar')).equals(bytes)).toBe(true);
});

test('tar unpacks it into files that have their digests', async () => {
  execFileSync('tar', ['-xf', FIXTURE, '-C', folder]);
  const { contents, id } = await verified(bytes);
  expect(sha256(readFileSync(join(folder, 'bundle.json')))).toBe(id);
  for (const blob of blobsOf(contents)) expect(sha256(readFileSync(join(folder, pathOf(blob))))).toBe(blob.digest);
});

test('one changed byte is refused, in a header, a blob, the padding or the end', async () => {
  for (let at = 0; at < bytes.length; at += 61) await expect(verified(changed(at)), `${at}`).rejects.toThrow(Refused);
  await expect(verified(changed(bytes.length - 1))).rejects.toThrow('is damaged');
  await expect(verified(changed(bytes.indexOf('/kubeadm/1.33.4/amd64\0')))).rejects.toThrow(
    'kubeadm-1.33.4-amd64 does not have its digest',
  );
});

test('one that is cut short, longer, empty, newer or another is refused as such', async () => {
  await expect(verified(bytes.subarray(0, -512))).rejects.toThrow('is cut short');
  await expect(verified(Buffer.concat([bytes, END]))).rejects.toThrow(`bytes, not ${bytes.length}`);
  await expect(verified(Buffer.alloc(0))).rejects.toThrow('is not a bundle');
  await expect(verified(bytes, sha256('another'))).rejects.toThrow(`and not ${sha256('another')}`);
  const newer = '{"format": 2}';
  const line = `${sha256(newer).slice(7)}  bundle.json\n`;
  await expect(
    verified(Buffer.concat([entry('bundle.json', newer), entry('bundle.json.sha256', line)])),
  ).rejects.toThrow('from a newer Keelson');
  await expect(Bundle.open({ path: join(folder, 'none') })).rejects.toThrow('cannot be read (ENOENT)');
  await expect(Bundle.open({ path: folder })).rejects.toThrow('is not a file');
});

test('a change after it was verified fails the read', async () => {
  const bundle = await verified(bytes);
  writeFileSync(path, changed(bytes.indexOf('/kubeadm/1.33.4/amd64\0')));
  await expect(buffer(bundle.read(bundle.contents.files[0]))).rejects.toThrow(NeedsPerson);
});
