import { expect, test } from 'vitest';
import { mainStore } from '../../../cluster/etcd-layout.ts';
import { etcdServerFlags, etcdServiceFiles, joinFile, serviceCertificates } from '../../../cluster/render/etcd.ts';
import { clusterConfiguration } from '../../../cluster/render/kubeadm.ts';
import { withEtcdOn } from '../etcd-hosts.ts';
import { hostIn, nodeScopeOf, scopeOf } from '../facts.ts';
import { aHost } from '../specs.ts';
import { contentOf, expectGolden } from './golden.ts';

test('a member with a cluster for events', async () => {
  const spec = withEtcdOn([3], { eventsCluster: true });
  const host = hostIn(spec, 'node3');
  host.settings.etcd = {
    memberName: 'etcd1',
    flags: { 'max-wals': '7', 'listen-metrics-urls': 'http://127.0.0.1:2381' },
  };
  await expectGolden('etcd', etcdServiceFiles(spec.cluster, host));
});

test('a member behind NAT listens on its own address, and is known by the other', () => {
  const host = aHost('node3', { roles: { etcd: true }, addresses: ['fd00::3'], accessAddress: 'etcd.example.com' });
  const settings = contentOf(etcdServiceFiles(withEtcdOn([]).cluster, host), 'etcd.env');
  expect(settings).toContain('ETCD_LISTEN_CLIENT_URLS="https://[fd00::3]:2379,https://[::1]:2379"');
  expect(settings).toContain('ETCD_INITIAL_ADVERTISE_PEER_URLS="https://etcd.example.com:2380"');
  expect(serviceCertificates(host)[0].extensions).toContain('IP:fd00::3,DNS:etcd.example.com');
});

test('only a member that is alone begins a new cluster', () => {
  const store = mainStore(withEtcdOn([]).cluster);
  expect(joinFile(store, 'id', ['a=https://a:2380']).content).toContain('STATE="new"');
  expect(joinFile(store, 'id', ['a=https://a:2380', 'b=https://b:2380']).content).toContain('STATE="existing"');
});

test("an API server names every member, whatever the inventory's order", () => {
  expect(etcdServerFlags(scopeOf(withEtcdOn([4, 3], { eventsCluster: true })))).toEqual({
    'etcd-servers': 'https://10.0.0.13:2379,https://10.0.0.14:2379',
    'etcd-servers-overrides': '/events#https://10.0.0.13:2383;https://10.0.0.14:2383',
  });
});

test("kubeadm's configuration names files that every control plane has", () => {
  expect(clusterConfiguration(nodeScopeOf(withEtcdOn([3]), 'node1'), 'api:6443').etcd).toEqual({
    external: {
      endpoints: ['https://10.0.0.13:2379'],
      caFile: '/etc/ssl/etcd/ssl/ca.pem',
      certFile: '/etc/ssl/etcd/ssl/node.pem',
      keyFile: '/etc/ssl/etcd/ssl/node-key.pem',
    },
  });
});
