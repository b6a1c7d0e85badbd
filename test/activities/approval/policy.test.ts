import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { policyIn } from '../../../activities/approval/policy.ts';
import { sign, verifySignature } from '../../../activities/approval/ssh-signature.ts';
import { slackSettings } from '../../../activities/slack/settings.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-policy-'));
afterAll(() => rmSync(folder, { recursive: true }));

const slack = { KEELSON_SLACK_BOT_TOKEN: 'xoxb-1', KEELSON_SLACK_CHANNEL: 'C0' };

it('is open by default', () => {
  expect(policyIn({})).toEqual({ approvers: [], required: 1, ttlSeconds: 604_800, autoApprove: 'all', slack: false });
});

it('lets nothing approve itself once approvers are named, except the types listed', () => {
  const env = { ...slack, KEELSON_APPROVERS: ' ops=U0OPS,\r\nU0DBA, ', KEELSON_APPROVAL_TTL: '12h' };
  expect(policyIn(env)).toMatchObject({ approvers: ['ops', 'U0DBA'], ttlSeconds: 43_200, autoApprove: [] });
  expect(policyIn({ ...env, KEELSON_AUTO_APPROVE: 'backupCluster' }).autoApprove).toEqual(['backupCluster']);
  expect(policyIn({ KEELSON_APPROVALS_REQUIRED: '2' }).autoApprove).toEqual([]);
});

it.each([
  [{ KEELSON_APPROVERS: 'ops=@ops' }, /"ops=@ops" is not NAME/],
  [{ KEELSON_APPROVERS: 'ops=U0OPS,alias=U0OPS' }, /U0OPS twice/],
  [{ KEELSON_APPROVERS: 'ops' }, /only 0 can prove/],
  [{ ...slack, KEELSON_APPROVERS: 'ops=U0OPS,dba', KEELSON_APPROVALS_REQUIRED: '2' }, /only 1 can prove/],
  [{ KEELSON_APPROVER_KEYS: 'keys' }, /names nobody/],
  [{ KEELSON_APPROVER: 'ops' }, /^KEELSON_APPROVER is no setting/],
  [{ KEELSON_REQUIRED_APPROVALS: '2' }, /is no setting.*KEELSON_APPROVALS_REQUIRED/],
  [{ KEELSON_APPROVALS_REQUIRED: '0' }, /1 or more/],
  [{ KEELSON_APPROVAL_TTL: '30' }, /with its unit/],
  [{ KEELSON_AUTO_APPROVE: 'false' }, /Give all, none/],
  [{ KEELSON_SLACK_CHANNEL: 'C0' }, /needs both/],
  [{ ...slack, KEELSON_SLACK_BOT_TOKEN_FILE: 'token' }, /Keep one/],
  [{ KEELSON_SLACK_BOT_TOKEN_FILE: 'xoxb-misplaced' }, /^The file that KEELSON_SLACK_BOT_TOKEN_FILE names/],
])('refuses %j', (env, message) => {
  expect(() => policyIn(env)).toThrow(message);
});

it('reads a token and keys from files saved on Windows, and a signature with its armour', async () => {
  const [token, key, keys] = [join(folder, 'token'), join(folder, 'key'), join(folder, 'keys')];
  writeFileSync(token, '\ufeffxoxb-2\r\n');
  expect(slackSettings({ KEELSON_SLACK_BOT_TOKEN_FILE: token, KEELSON_SLACK_CHANNEL: 'C0' })?.botToken).toBe('xoxb-2');

  execFileSync('ssh-keygen', ['-q', '-t', 'ecdsa', '-N', '', '-C', '', '-f', key]);
  writeFileSync(keys, `\ufeffops ${readFileSync(`${key}.pub`, 'utf8').trim()}\r\n\r\n`);
  const armoured = execFileSync('ssh-keygen', ['-q', '-Y', 'sign', '-n', 'keelson', '-f', key], { input: 'text' });
  expect(await verifySignature(keys, 'ops', 'text', armoured.toString())).toMatch(/^SHA256:/);
  await expect(verifySignature(keys, 'ops', 'text', 'nonsense')).rejects.toThrow(/signature is not/);
  await expect(sign(join(folder, 'absent'), 'text')).rejects.toThrow(/Could not sign with/);
});
