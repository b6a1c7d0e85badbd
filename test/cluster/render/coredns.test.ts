import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { corednsObjects } from '../../../cluster/render/coredns.ts';
import { corefile } from '../../../cluster/render/corefile.ts';
import type { DnsSettings } from '../../../cluster/spec.ts';
import { aCluster } from '../specs.ts';

const ZONE = { zones: ['example.com', 'example.io:1053'], nameservers: ['10.0.0.53'], cacheSeconds: 5, rewrite: [] };
const REQUIRED = 'spec.template.spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution';

function deployment(nodeCount: number, dns: Partial<DnsSettings> = {}) {
  return corednsObjects(aCluster({ dns }), '1.33.4', nodeCount).find(({ kind }) => kind === 'Deployment');
}

it('renders the add-on', async () => {
  const objects = corednsObjects(aCluster(), '1.33.4', 5);
  const text = objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join('---\n');
  await expect(text).toMatchFileSnapshot('golden/coredns.yaml');
});

it('renders every setting of the Corefile', async () => {
  const dns = {
    upstreams: ['10.0.0.2', '[fd00::2]:5353'],
    forwardOptions: { prefer_udp: '', policy: 'sequential', max_concurrent: '50' },
    hosts: '10.0.0.9 registry.example.com\n',
    externalZones: [
      { ...ZONE, rewrite: ['name regex (.*)\\.old\\.example\\.com {1}.example.com'] },
      { ...ZONE, zones: ['uncached.test'], cacheSeconds: 0 },
    ],
  };
  await expect(corefile(aCluster({ dns }))).toMatchFileSnapshot('golden/Corefile');
});

it('mounts the hosts file, and rolls out a change to it', () => {
  const [one, other] = ['10.0.0.8 a', '10.0.0.9 a'].map((hosts) => deployment(3, { hosts }));
  expect(one).toHaveProperty('spec.template.spec.volumes.0.configMap.items.1', { key: 'hosts', path: 'hosts' });
  expect(one).not.toEqual(other);
});

it('keeps a lone replica until its successor is ready beside it', () => {
  const lone = deployment(1);
  expect(lone).toMatchObject({ spec: { replicas: 1, strategy: { rollingUpdate: { maxUnavailable: 0 } } } });
  expect(lone).not.toHaveProperty(REQUIRED);
  expect(lone).toHaveProperty('spec.template.metadata.labels', { 'k8s-app': 'kube-dns' });
});

it('makes room when every node has a replica', () => {
  const full = deployment(2, { minReplicas: 3 });
  expect(full).toMatchObject({ spec: { replicas: 2, strategy: { rollingUpdate: { maxUnavailable: 1 } } } });
  expect(full).toHaveProperty(REQUIRED);
});

it('lets replicas share a node when a selector may leave too few', () => {
  expect(deployment(5, { nodeSelector: { role: 'dns' } })).not.toHaveProperty(REQUIRED);
});

it.each<Partial<DnsSettings>>([
  { upstreams: ['1.1.1.1\n}'] },
  { forwardOptions: { import: '/etc/passwd' } },
  { forwardOptions: { policy: 'random }' } },
  { externalZones: [{ ...ZONE, zones: ['a {'] }] },
  { externalZones: [{ ...ZONE, rewrite: ['name a b\nlog'] }] },
  { externalZones: [{ ...ZONE, rewrite: ['name a {$HOME}'] }] },
  { externalZones: [{ ...ZONE, rewrite: ['name a "b'] }] },
])('refuses %j', (dns) => {
  expect(() => corefile(aCluster({ dns }))).toThrow('CoreDNS cannot take');
});
