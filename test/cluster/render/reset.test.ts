import { expect, test } from 'vitest';
import * as reset from '../../../cluster/render/reset.ts';
import { containerd } from '../../../cluster/runtimes/containerd.ts';

test('what a reset runs on a host', async () => {
  const scripts = [
    reset.endPodsScript(containerd, '/usr/local/bin'),
    reset.clearKubeletScript(),
    reset.clearFirewallScript(),
    containerd.clear('/usr/local/bin', { "containerd's root folder": '/var/lib/containerd' }),
    reset.clearKubeadmScript('/etc/kubernetes/ssl'),
    reset.clearEtcdCertificatesScript(),
    reset.clearStateScript(),
  ];
  await expect(scripts.map(({ source }) => `${source}\n`).join('\n')).toMatchFileSnapshot('golden/reset.txt');
});
