import { expect, test } from 'vitest';
import { downloadFile } from '../../../activities/host/downloads.ts';
import { JobFailed } from '../../../activities/host/jobs.ts';
import { asRefusal } from '../../../activities/systems/packages.ts';
import { artifact } from '../../../cluster/downloads.ts';
import { NeedsPerson, Refused } from '../../../cluster/problem.ts';
import { aSpec } from '../../cluster/specs.ts';

const { cluster } = aSpec();
const file = { ...artifact(cluster, 'kubeadm', '1.33.4', 'amd64', true), digest: `sha256:${'0'.repeat(64)}` };

test.each([
  [23, 'curl: (23) Failure writing output to destination', NeedsPerson, /^node4: .*\/var\/cache\/keelson.*\nMake room/],
  [1, 'mkdir: cannot create directory: No space left on device', NeedsPerson, /Make room/],
  [22, 'curl: (22) The requested URL returned error: 404', Refused, /cannot be had.*404/],
])('a download that ends with %i and "%s"', async (code, stderr, kind, message) => {
  const host = { name: 'node4', attempt: async () => ({ code, stdout: '', stderr }) };
  const options = { ...cluster.downloadOptions, attempts: 1 };
  const error = await downloadFile({ host, options, proxy: {} } as never, file).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(kind);
  expect(error.message).toMatch(message);
});

test('a package that finds no room is tried again, and one that does not exist refuses the operation', () => {
  const after = (output: string) => asRefusal(new JobFailed(output), { host: { name: 'node4' } } as never, 'Check.');
  expect(after("E: You don't have enough free space in /var/cache/apt/archives/.")).toBeInstanceOf(JobFailed);
  expect(after('E: Unable to locate package kubeadm')).toBeInstanceOf(Refused);
});
