import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Secrets } from '../../activities/secrets.ts';
import { seal } from '../../cluster/sealed.ts';
import { failure } from '../activities/ssh/fixture.ts';
import { startAws } from '../aws-stand-in.ts';
import { BUILT, site, vaulted, VAULT_PASSWORD } from './site.ts';

const ARN = 'arn:aws:secretsmanager:eu-north-1:123456789012:secret:sudo-AbCdEf';
let aws: Awaited<ReturnType<typeof startAws>>;

beforeAll(async () => {
  aws = await startAws({ vault: `${VAULT_PASSWORD}\r\n`, prod: '{"ssh": "hunter\\"2"}', [ARN]: 'hunter3\n' });
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
});
afterAll(async () => {
  vi.unstubAllEnvs();
  await aws.stop();
});

test('a secret, a field of one and a vault password come from Secrets Manager, in the region of an ARN', async () => {
  const { spec, errors } = await site(
    { ...BUILT, ansible_become_password: { aws: ARN } },
    {
      vars: { ansible_password: { aws: 'prod#ssh' } },
      vaultPasswords: [{ aws: 'vault' }],
      files: { 'group_vars/all/vault.yml': vaulted('ansible_user: vaulted') },
    },
  );
  expect(errors).toEqual([]);
  expect(JSON.stringify(spec)).not.toContain('hunter');
  const secrets = new Secrets(spec.cluster.origin);
  const { hosts } = await secrets.unseal(spec);
  expect(hosts[0]!.login).toMatchObject({ user: 'vaulted', password: 'hunter"2', sudoPassword: 'hunter3' });
  expect(secrets.hide('said hunter3')).toBe('said (hidden)');
  expect(aws.asked).toContainEqual({ id: ARN, region: 'eu-north-1' });
  expect(await secrets.unseal(seal({ aws: 'prod#ssh', quoted: true }))).toBe('hunter\\"2');
});

test('a secret that is missing asks for a person, and is found once it is there', async () => {
  const open = (id: string) => new Secrets({ inventory: 'hosts.ini' }).unseal(seal({ aws: id }));
  expect(await failure(open('late'))).toMatch(/^NeedsPerson: .*secret late .*ResourceNotFoundException/);
  aws.secrets.late = 'hunter4';
  expect(await open('late')).toBe('hunter4');
  expect(await failure(open('late#key'))).toMatch(/^NeedsPerson: The secret late is not a JSON object[^4]*$/);
});
