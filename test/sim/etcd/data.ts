/** What etcd keeps in files: a member's database, and snapshots. */
import { createHash } from 'node:crypto';
import { toBytes, toText, type Bytes, type Disk } from '../disk.ts';
import { Crash } from '../process.ts';
import { idOf, type Keyspace, type Member } from './cluster.ts';

/** A member that has run names its cluster. One that was restored holds all that the cluster begins with. */
export type Database = { member: string } & ({ cluster: number } | { id: string; members: Member[]; snapshot: Bytes });

export const databasePath = (dataDir: string): string => `${dataDir}/member/snap/db`;

export function readDatabase(disk: Disk, dataDir: string): Database | undefined {
  const text = disk.stat(`${dataDir}/member/wal`) && disk.text(databasePath(dataDir));
  if (text && !text.startsWith('{')) throw new Crash('failed to open database: invalid database');
  return text ? (JSON.parse(text) as Database) : undefined;
}

export function writeDatabase(disk: Disk, dataDir: string, database: Database): void {
  for (const folder of ['', '/member', '/member/snap', '/member/wal']) disk.makeFolders(dataDir + folder, 0o700);
  disk.put(databasePath(dataDir), JSON.stringify(database), 0o600);
  disk.put(`${dataDir}/member/wal/0000000000000000-0000000000000000.wal`, 'log\n', 0o600);
}

const DIGEST_BYTES = 32;
const digestOf = (body: Bytes): Bytes => createHash('sha256').update(body, 'latin1').digest().toString('latin1');

/** As a real one, it ends with its digest, and so is not text. */
export function snapshotOf({ revision, tables }: Keyspace): Bytes {
  const body = toBytes(JSON.stringify([revision, [...tables].map(([kind, table]) => [kind, [...table]])]));
  return body + digestOf(body);
}

/** Nothing, if it is damaged. */
export function keyspaceIn(snapshot: Bytes): Keyspace | undefined {
  const body = snapshot.slice(0, -DIGEST_BYTES);
  if (snapshot !== body + digestOf(body)) return undefined;
  const [revision, tables] = JSON.parse(toText(body)) as [number, [string, [string, unknown][]][]];
  return { revision, tables: new Map(tables.map(([kind, entries]) => [kind, new Map(entries)])) };
}

/** From `--initial-cluster`. Hosts that are given the same list and token arrive at the same ids. */
export function founders(initialCluster: string, token = 'etcd-cluster'): { id: string; members: Member[] } {
  const members = initialCluster.split(',').map((entry): Member => {
    const [name = '', url = ''] = entry.split('=');
    return { id: idOf(url, token), name, peerURLs: [url], clientURLs: [], isLearner: false };
  });
  return { id: idOf(...members.map(({ id }) => id).sort()), members };
}
