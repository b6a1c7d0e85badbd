import { expect, test } from 'vitest';
import { ENCRYPTION, keyPaths, withSignerAlone } from '../../../activities/backup/keys.ts';
import { readKeyFacts } from '../../../activities/restore/key-facts.ts';
import type { Shells } from '../../../activities/ssh/shell.ts';
import { blankHost, installed } from '../../cluster/facts.ts';
import { aSpec } from '../../cluster/specs.ts';

const spec = aSpec({
  controlPlanes: 2,
  workers: 1,
  cluster: { encryption: { provider: 'secretbox', resources: ['secrets'] } },
});
const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

function keysOf(ca: string, secrets = ['a2V5']): Map<string, string> {
  const keys = new Map([...keyPaths(spec.cluster, spec.hosts[0]).keys()].map((name) => [name, pem(ca)]));
  return keys.set(ENCRYPTION, secrets.map((secret) => `- name: key\n  secret: ${secret}\n`).join(''));
}

const trusting = (...cas: string[]) => new Map([['pki/ca.crt', cas.map(pem).join('')]]);

/** A host without keys is blank. */
function factsFor(saved: Map<string, string>, ...holdings: (Map<string, string> | undefined)[]) {
  const { hosts } = installed(spec);
  for (const [index, host] of spec.hosts.entries()) if (!holdings[index]) hosts.set(host.name, blankHost(host));
  const shells: Shells = {
    async exec({ address }, { source }) {
      const keys = holdings[spec.hosts.findIndex(({ login }) => login.address === address)]!;
      const listing = [...keys].map(([name, text]) => `${name}\0${text}\0`).join('');
      return { code: 0, stdout: source.includes('checkend') ? '' : listing, stderr: '' };
    },
    close: async () => {},
  };
  return readKeyFacts({ shells, signal: new AbortController().signal }, spec, hosts, saved);
}

test("after a rotation, a survivor's CA wins over the backup's", async () => {
  expect(await factsFor(keysOf('old'), undefined, keysOf('new'), trusting('old', 'new'))).toEqual({
    donors: ['node2'],
    unfit: new Map(),
    secretsReadable: true,
  });
});

test("with no survivor the backup's CA is used, and a worker that trusts only another is found", async () => {
  const { donors, unfit } = await factsFor(keysOf('old'), undefined, undefined, trusting('new'));
  expect([donors, [...unfit]]).toEqual([[], [['node3', expect.stringContaining('another CA')]]]);
});

test('a control plane that lacks a key gives none', async () => {
  const partial = keysOf('ca');
  partial.delete('pki/sa.key');
  const { donors, unfit } = await factsFor(keysOf('ca'), partial, keysOf('ca'), trusting('ca'));
  expect([donors, [...unfit]]).toEqual([['node2'], [['node1', 'it lacks /etc/kubernetes/pki/sa.key']]]);
});

test("the backup's Secrets are readable while its key is among the cluster's", async () => {
  expect((await factsFor(keysOf('ca'), keysOf('ca', ['bmV3', 'a2V5']))).secretsReadable).toBe(true);
  expect((await factsFor(keysOf('ca'), keysOf('ca', ['bmV3']))).secretsReadable).toBe(false);
});

test('a key that neither a host nor the backup has is a refusal', async () => {
  await expect(factsFor(trusting('ca'))).rejects.toThrow(/needs pki\/ca.key, which the backup lacks/);
});

test('a control plane that is built in mid-rotation gets the CA that signs, and no second one', () => {
  expect(withSignerAlone(new Map([...keysOf('new'), ...trusting('new', 'old')]))).toEqual(keysOf('new'));
});
