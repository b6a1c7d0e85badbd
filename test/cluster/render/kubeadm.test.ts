import { expect, test } from 'vitest';
import { clusterConfiguration, initConfiguration, joinConfiguration } from '../../../cluster/render/kubeadm.ts';
import { kubeletConfig } from '../../../cluster/render/kubelet-config.ts';
import { wantedParts } from '../../../cluster/shared-objects.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { toYaml } from '../../../cluster/yaml.ts';
import { hostIn, nodeScopeOf } from '../facts.ts';
import { aMachine, aSpec } from '../specs.ts';
import { DUAL_STACK } from './golden.ts';

function documents(spec: Spec, machine = aMachine()): string {
  const first = nodeScopeOf(spec, 'node1');
  return toYaml(
    initConfiguration(first, machine),
    clusterConfiguration(first, spec.cluster.api.externalEndpoint ?? '10.0.0.11:6443'),
    kubeletConfig(spec.cluster, first.host, machine, first.release.kubernetes),
    ...['node2', 'node4'].map((name) => joinConfiguration(nodeScopeOf(spec, name), machine, '/discovery.conf')),
  );
}

test('by default', async () => {
  await expect(documents(aSpec())).toMatchFileSnapshot('golden/kubeadm-default.txt');
});

test('with an external balancer, two address families, encryption and settings of its own, on cgroup v1', async () => {
  const spec = aSpec({
    cluster: {
      versions: { kubernetes: '1.35.8', etcd: '3.6.5' },
      certDir: '/etc/kubernetes/ssl',
      images: { kubernetesRepository: 'mirror.example/k8s', etcd: { repository: 'registry.k8s.io/etcd' } },
      api: { externalEndpoint: 'API.example.org:8443', localBalancer: undefined, certificateNames: ['FD00:0::1'] },
      network: DUAL_STACK,
      kubeProxy: undefined,
      encryption: { provider: 'secretbox', resources: ['secrets'] },
      kubeadm: { clusterConfig: { certificateValidityPeriod: '720h' }, ignorePreflightErrors: ['Port-10250'] },
    },
  });
  const { settings } = hostIn(spec, 'node1');
  settings.controlPlane!.apiServer.flags = { 'service-account-issuer': ['https://a', 'https://b'], profiling: 'off' };
  settings.controlPlane!.apiServer.volumes = [{ name: 'a', hostPath: '/var/a', mountPath: '/a', readOnly: false }];
  settings.etcd!.flags = { 'snapshot-count': '5000' };
  settings.kubelet.config = { maxPods: 200 };
  hostIn(spec, 'node4').settings.taints = ['gpu=yes:NoSchedule'];
  const text = documents(spec, aMachine({ cgroupVersion: 1, resolvedStub: true }));
  await expect(text).toMatchFileSnapshot('golden/kubeadm-custom.txt');
});

test("the cluster's own copy holds nothing that is true of only one host", () => {
  const spec = aSpec();
  for (const { name, settings } of spec.hosts.slice(0, 3)) {
    settings.controlPlane!.scheduler.flags = { v: '2', 'bind-address': name };
  }
  const parts = wantedParts({ ...nodeScopeOf(spec, 'node1'), nodes: spec.hosts }, 'api.example:6443');
  expect(parts['kubeadm-config'].scheduler).toEqual({ extraArgs: { '[v]': { value: '2' } } });
  expect(JSON.stringify(parts['kubeadm-config'])).not.toMatch(/node1|10\.0\.0\.11/);
});
