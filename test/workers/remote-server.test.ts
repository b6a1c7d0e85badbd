import { join } from 'node:path';
import { expect, test } from 'vitest';
import { operationId } from '../../cli/request.ts';
import { keyConflict } from '../../workers/pollers.ts';
import { remoteServer } from '../../workers/remote-server.ts';
import { folderWith } from '../inventory/ansible/folder.ts';

const ADDRESS = { TEMPORAL_ADDRESS: 'temporal.test:7233' };
const withFile = (text: string, more = {}) => ({ TEMPORAL_CONFIG_FILE: join(folderWith({ t: text }), 't'), ...more });

test('empty variables count as unset', () => {
  expect(remoteServer({ TEMPORAL_ADDRESS: '', TEMPORAL_PROFILE: '' })).toBeUndefined();
  const { connectionOptions } = remoteServer({ ...ADDRESS, TEMPORAL_API_KEY: '', TEMPORAL_TLS_SERVER_NAME: '' })!;
  expect(connectionOptions).toEqual({ address: 'temporal.test:7233' });
});

test('a profile is read, and variables win over it', () => {
  const file = '\uFEFF[profile.cloud]\r\naddress = "ns.tmprl.cloud:7233"\r\nnamespace = "ns"\r\napi_key = "first"\r\n';
  const key = join(folderWith({ key: 'second\n' }), 'key');
  expect(remoteServer(withFile(file))).toBeUndefined();
  expect(remoteServer(withFile(file, { TEMPORAL_PROFILE: 'cloud', TEMPORAL_API_KEY_FILE: key }))).toEqual({
    namespace: 'ns',
    connectionOptions: { address: 'ns.tmprl.cloud:7233', apiKey: 'second', tls: true },
  });
  expect(remoteServer(withFile('', ADDRESS))?.connectionOptions.address).toBe('temporal.test:7233');
});

test("the older names of Temporal's CLI work, and so does True", () => {
  const folder = folderWith({ crt: 'C', key: 'K' });
  const older = { ...ADDRESS, TEMPORAL_TLS_CERT: join(folder, 'crt'), TEMPORAL_TLS_KEY: join(folder, 'key') };
  expect(remoteServer(older)?.connectionOptions.tls).toMatchObject({ clientCertPair: { crt: expect.anything() } });
  expect(remoteServer({ ...ADDRESS, TEMPORAL_TLS: 'True' })?.connectionOptions.tls).toBeTruthy();
});

test.each([
  [{ ...ADDRESS, TEMPORAL_TLS_CLIENT_CERT_PATH: '/c' }, /needs both/],
  [{ ...ADDRESS, TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/no/ca' }, /ENOENT.*\/no\/ca/],
  [{ ...ADDRESS, TEMPORAL_TLS: 'yes' }, /true or false/],
  [{ ...ADDRESS, TEMPORAL_TLS_DISABLE_HOST_VERIFICATION: 'true' }, /not supported/],
  [{ TEMPORAL_ADDRESS: 'https://temporal.test' }, /no scheme/],
  [{ TEMPORAL_CONFIG_FILE: '/no/file', TEMPORAL_PROFILE: 'prod' }, /does not exist/],
  [{ TEMPORAL_PROFILE: 'prod' }, /prod/],
  [{ KEELSON_TASK_QUEUE: 'paris' }, /but no server/],
  [{ KEELSON_TASK_QUEUE: "a' OR 1" }, /letters, digits/],
])('%o is refused', (env, message) => {
  expect(() => remoteServer(env)).toThrow(
    expect.objectContaining({ name: 'Refused', message: expect.stringMatching(message) }),
  );
});

test('a broken profile is refused with its line, and without its key', () => {
  const read = () => remoteServer(withFile('[profile.default]\napi_key = "hunter2\n'));
  expect(read).toThrow(/t:2: /);
  expect(read).not.toThrow(/hunter2/);
});

test('sites with one path have different workflow ids', () => {
  expect(operationId(['/prod/hosts.ini'], 'paris')).not.toBe(operationId(['/prod/hosts.ini']));
});

test.each([
  ['1@a', [], false],
  ['1@a keys=old,new', ['new', 'old'], false],
  ['request@arn:aws:lambda', ['new'], false],
  ['1@a keys=old', [], true],
  ['1@a', ['new'], true],
  ['1@a keys=old', ['new', 'old'], true],
])('the worker %s and a client with the keys %j conflict: %s', (identity, ours, conflict) => {
  expect(keyConflict(identity, ours) !== undefined).toBe(conflict);
});
