import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { withoutOldAddress } from '../../../activities/host/system.ts';
import { adopted } from '../../cluster/adoption/kubespray/hosts.ts';
import { scopeOf } from '../../cluster/facts.ts';
import { aSpec } from '../../cluster/specs.ts';

const HOSTS = '# 192.0.2.1 api\n192.0.2.1 api # the old one\n192.0.2.1\tapi lb\n192.0.2.2\tnode1 api.example.org\n';

test.each([
  ['api', '192.0.2.9', true, '# 192.0.2.1 api\n192.0.2.1  lb\n192.0.2.2\tnode1 api.example.org\n'],
  ['api', '192.0.2.1', true, HOSTS],
  ['node1', '192.0.2.9', true, HOSTS],
  ['api', '192.0.2.9', false, HOSTS],
])("others' lines for %s at %s, on a cluster that is adopted: %s", (name, address, isAdopted, expected) => {
  const spec = aSpec({ cluster: { api: { externalHostsEntry: { name, address } } } });
  const { source } = withoutOldAddress(scopeOf(isAdopted ? adopted(spec) : spec));
  expect(execFileSync('bash', ['-c', source], { input: HOSTS, encoding: 'utf8' })).toBe(expected);
});
