import { expect, test } from 'vitest';
import * as reset from '../../../cluster/render/reset.ts';

test('what a reset runs on a host', async () => {
  const scripts = [
    reset.endPodsScript('/usr/local/bin'),
    reset.clearKubeletScript(),
    reset.clearFirewallScript(),
    reset.clearRuntimeScript('/usr/local/bin', '/var/lib/containerd'),
    reset.clearKubeadmScript('/etc/kubernetes/ssl'),
    reset.clearEtcdCertificatesScript(),
    reset.clearStateScript(),
  ];
  await expect(scripts.map(({ source }) => `${source}\n`).join('\n')).toMatchFileSnapshot('golden/reset.txt');
});
