import { S3Client, S3Errors } from '@bradenmacdonald/s3-lite-client';
import type { StoredFile } from '../../cluster/backup/names.ts';
import type { S3Settings } from '../../cluster/backup/settings.ts';
import { Refused } from '../../cluster/problem.ts';
import { messageOf } from '../session.ts';
import type { Bytes } from './archive.ts';
import type { Store } from './store.ts';

/** A few parts are in memory at once, and S3 takes 10,000 of them. */
const PART_BYTES = 8 * 2 ** 20;
const PASSING = ['RequestTimeout', 'SlowDown', 'TooManyRequests', 'OperationAborted'];

/** The inventory's pair or the environment's, and never half of each. No other source of credentials is asked. */
function credentials(given: S3Settings): { accessKey: string; secretKey: string; sessionToken?: string } {
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = process.env;
  const { accessKey, secretKey, sessionToken } =
    given.accessKey || given.secretKey
      ? { ...given, sessionToken: undefined }
      : { accessKey: AWS_ACCESS_KEY_ID, secretKey: AWS_SECRET_ACCESS_KEY, sessionToken: AWS_SESSION_TOKEN };
  if (accessKey && secretKey) return { accessKey, secretKey, sessionToken };
  throw new Refused(
    'S3 needs credentials. Set both `keelson_backup_s3_access_key` and `keelson_backup_s3_secret_key`, or give the ' +
      'worker AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.',
  );
}

export function s3Store(bucket: string, prefix: string, settings: S3Settings): Store {
  const { env } = process;
  const region = settings.region || env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
  const endPoint =
    settings.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || `https://s3.${region}.amazonaws.com`;
  const folder = prefix === '' ? '' : `${prefix}/`;

  async function ask<T>(verb: string, name: string, request: (client: S3Client) => Promise<T>): Promise<T> {
    const keys = credentials(settings);
    try {
      return await request(new S3Client({ endPoint, region, bucket, ...keys }));
    } catch (error) {
      // `fetch` fails with a TypeError that says why only in its cause.
      if (!(error instanceof S3Errors.S3Error || error instanceof TypeError)) throw error;
      const answer = error instanceof S3Errors.ServerError ? error : undefined;
      const cause = answer ? `${answer.code}: ${answer.message}` : messageOf(error.cause ?? error);
      const message = `Could not ${verb} s3://${bucket}/${folder}${name} at ${endPoint} (${cause}).`;
      const passes = answer ? answer.statusCode >= 500 || PASSING.includes(answer.code) : error instanceof TypeError;
      throw passes ? new Error(message) : new Refused(`${message} Check the place, the region and the credentials.`);
    }
  }

  return {
    list: () =>
      ask('list', '', async (client) => {
        const files: StoredFile[] = [];
        for await (const found of client.listObjectsGrouped({ prefix: folder, delimiter: '/' })) {
          if (found.type === 'Object') files.push({ name: found.key.slice(folder.length), bytes: found.size });
        }
        return files;
      }),
    async write(name, content) {
      await ask('write', name, (client) => client.putObject(folder + name, content, { partSize: PART_BYTES }));
    },
    read: (name) => ask('read', name, async (client) => (await client.getObject(folder + name)).body as Bytes),
    remove: (name) => ask('delete', name, (client) => client.deleteObject(folder + name)),
  };
}
