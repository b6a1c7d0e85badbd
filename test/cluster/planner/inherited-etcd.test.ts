import { expect, test } from 'vitest';
import { adopted } from '../adoption/kubespray/hosts.ts';
import { blankHost, hostIn, installed, memberIn, planOf } from '../facts.ts';
import { aSpec } from '../specs.ts';

function standing(line: string) {
  const spec = adopted(aSpec({ controlPlanes: 3, workers: 0, cluster: { etcd: { deployment: 'host' } } }));
  spec.cluster.versions = { ...spec.cluster.versions, etcd: '3.5.33' };
  const facts = installed(spec);
  for (const { name } of spec.hosts) memberIn(facts, name).files.etcd['/etc/etcd.env'].live.content += `${line}\n`;
  return { spec, facts };
}

test.each([
  ['true', '3.6.14', 3],
  ['true', '3.5.34', 0],
  ['false', '3.6.14', 0],
])('with ETCD_ENABLE_V2=%s, the way to etcd %s is refused on %i members', (on, etcd, count) => {
  const { spec, facts } = standing(`ETCD_ENABLE_V2=${on}`);
  spec.cluster.versions = { ...spec.cluster.versions, etcd };
  expect(planOf(spec, facts).errors).toEqual(Array(count).fill(expect.stringContaining('has the v2 API on')));
});

test.each([
  ['8589934592', {}, [expect.stringMatching(/^node3: .*Set etcd_quota_backend_bytes: 8589934592/)]],
  ['8589934592', { 'quota-backend-bytes': '8589934592' }, []],
  ['2147483648', {}, []],
])('beside members with a quota of %s, one with %j joins unless %j', (quota, flags, errors) => {
  const { spec, facts } = standing(`ETCD_QUOTA_BACKEND_BYTES=${quota}`);
  const host = hostIn(spec, 'node3');
  host.settings.etcd = { flags };
  facts.hosts.set('node3', blankHost(host));
  expect(planOf(spec, facts).errors).toEqual(errors);
});
