// What a renewal does on hosts that others set up. The hosts are stand-ins that answer by a script's words.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reissueServiceCertificates } from '../../../activities/etcd/authority.ts';
import { adopted } from '../../cluster/adoption/kubespray/hosts.ts';
import { nodeScopeOf } from '../../cluster/facts.ts';
import { aSpec } from '../../cluster/specs.ts';

function certificateFor(names: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-'));
  const [key, out] = [join(folder, 'key'), join(folder, 'pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=member'.split(' ');
  const args = [...request, '-addext', `subjectAltName=${names}`, '-keyout', key, '-out', out];
  execFileSync('openssl', args, { stdio: 'ignore' });
  const pem = readFileSync(out, 'utf8');
  rmSync(folder, { recursive: true });
  return pem;
}

test("a member's new certificate has every name that Kubespray gave the old one", async () => {
  const spec = adopted(aSpec({ controlPlanes: 1, workers: 0, cluster: { etcd: { deployment: 'host' } } }));
  const old = certificateFor('DNS:localhost,DNS:etcd.kube-system.svc,IP:192.0.2.99');
  const scripts: string[] = [];
  const exec = async (_login, { source }) => {
    scripts.push(source);
    return { code: 0, stdout: /cat '[^']*member-node1.pem'/.test(source) ? old : '', stderr: '' };
  };
  const attempt = { shells: { exec, close: async () => {} }, signal: new AbortController().signal };
  const lease = { epoch: 1, runId: 'run' };
  await reissueServiceCertificates({ ...nodeScopeOf(spec, 'node1'), ...attempt, lease });
  const names = /subjectAltName=([^'\n]*)/.exec(scripts.join('\n'))?.[1]?.split(',');
  expect(names).toEqual(expect.arrayContaining(['DNS:node1', 'DNS:etcd.kube-system.svc', 'IP:192.0.2.99']));
});
