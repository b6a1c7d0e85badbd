// A real S3 server on loopback, which checks signatures.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3Client } from '@bradenmacdonald/s3-lite-client';
import { lab, until } from './lab.ts';

export const S3 = { endpoint: 'http://127.0.0.1:8333', accessKey: 'lab', secretKey: 'the-secret-key-of-the-lab' };

/** Gives a function that stops it. */
export async function startS3(bucket: string): Promise<() => Promise<void>> {
  if (!existsSync(lab.weed)) throw new Error('There is no S3 server. Run `infra/lab/lab build`, outside the lab.');
  const folder = mkdtempSync(join(tmpdir(), 's3-'));
  const { endpoint, accessKey, secretKey } = S3;
  const identities = [{ name: 'lab', credentials: [{ accessKey, secretKey }], actions: ['Admin'] }];
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities }));
  const log = openSync(join(folder, 'log'), 'w');
  const flags = [
    '-ip=127.0.0.1',
    '-dir=.',
    '-master.volumeSizeLimitMB=200',
    '-volume.max=20',
    '-volume.port=8334',
    '-s3',
    '-s3.port.iceberg=0',
    '-s3.config=s3.json',
  ];
  const sockets = [`-filer.localSocket=${folder}/filer.sock`, `-s3.localSocket=${folder}/s3.sock`];
  const server = spawn(lab.weed, ['server', ...flags, ...sockets], {
    cwd: folder,
    env: {},
    stdio: ['ignore', log, log],
  });
  const ended = once(server, 'exit');
  const stop = async () => {
    server.kill('SIGKILL');
    await ended;
    rmSync(folder, { recursive: true, force: true });
  };

  const client = new S3Client({ endPoint: endpoint, region: 'us-east-1', bucket, accessKey, secretKey });
  try {
    await until('the S3 server', () => client.makeBucket(bucket).then(() => true));
    await until('the S3 server to store', () => client.putObject('prod/notes.txt', 'Not a backup.'));
  } catch (error) {
    console.error(readFileSync(join(folder, 'log'), 'utf8').slice(-3000));
    await stop();
    throw error;
  }
  return stop;
}
