import { it } from 'vitest';
import { kubeletUnitFiles } from '../../../cluster/render/kubelet-unit.ts';
import { aCluster, aHost } from '../specs.ts';
import { expectGolden } from './golden.ts';

it('renders the plain unit', async () => {
  await expectGolden('kubelet', kubeletUnitFiles(aCluster(), aHost()));
});

it('renders both families, arguments and an address filter', async () => {
  const host = aHost('node1', {
    nodeName: 'node1.example.com',
    addresses: ['10.0.0.11', 'fd00::11'],
    settings: {
      kubelet: {
        args: ['--v=2', '--eviction-hard=nodefs.available<10%', '--provider-id=a "b" $c'],
        allowedAddresses: ['localhost', 'link-local', '10.233.64.0/18', 'fd00::11'],
      },
    },
  });
  await expectGolden('kubelet-hardened', kubeletUnitFiles(aCluster({ binDir: '/opt/bin' }), host));
});
