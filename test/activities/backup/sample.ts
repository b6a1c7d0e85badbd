import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Manifest } from '../../../cluster/backup/manifest.ts';
import { describeText } from '../../../activities/backup/archive.ts';
import { CLUSTER_ID } from '../../cluster/facts.ts';
import { aCluster } from '../../cluster/specs.ts';

export const KEY_FILE = readFileSync(new URL('fixtures/key.txt', import.meta.url), 'utf8');
export const RECIPIENT = /age1\w+/.exec(KEY_FILE)![0];

export const streamOf = (bytes: Uint8Array | string) => new Blob([bytes]).stream();

export function manifestOf(snapshot = Buffer.from('data'), keys = new Map<string, string>()): Manifest {
  const sha256 = createHash('sha256').update(snapshot).digest('hex');
  return {
    format: 1,
    clusterId: CLUSTER_ID,
    takenAt: '2026-01-31T03:00:00.000Z',
    release: aCluster().versions as Manifest['release'],
    fixed: {},
    etcd: { host: 'node1', revision: 7 },
    files: [
      ...[...keys].map(([name, text]) => describeText(name, text)),
      { name: 'snapshot.db', bytes: snapshot.length, sha256 },
    ],
  };
}

/** Gives `bytes`, and then fails as a connection does. */
export function cutAfter(bytes: Uint8Array): ReadableStream<Uint8Array> {
  const chunks = [bytes];
  return new ReadableStream({
    pull(controller) {
      if (chunks.length > 0) controller.enqueue(chunks.pop());
      else controller.error(new Error('The connection was cut.'));
    },
  });
}
