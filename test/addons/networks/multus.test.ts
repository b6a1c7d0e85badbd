import { expect, it } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { asked, rendered } from '../rendered.ts';
import { containerOf, liveAgent, templateOf } from './workloads.ts';

/** The parts that Keelson edits. */
const SMALL = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-multus-ds, namespace: kube-system}
spec:
  template:
    spec:
      containers: [{name: kube-multus, image: a/multus-cni:snapshot, args: [--multus-conf-file=auto]}]
      initContainers: [{name: install-multus-binary, image: a/multus-cni:snapshot, args: [--type, thin]}]
`;
const multus = (vars: object, live: JsonObject[] = []) =>
  rendered('multus', { kube_network_plugin_multus: true, ...vars }, { upstream: SMALL, live });

it('runs a release in place of the snapshot that its manifest names', async () => {
  const made = await multus({ multus_version: 'v4.2.2' });
  const image = 'ghcr.io/k8snetworkplumbingwg/multus-cni:v4.2.2';
  expect(made.images).toEqual([image]);
  expect(templateOf(made.get('DaemonSet/kube-multus-ds')).spec).toMatchObject({
    containers: [{ image }],
    initContainers: [{ image }],
  });
});

it("follows the host's folders into its mounts and arguments", async () => {
  const vars = {
    multus_cni_conf_dir_host: '/etc/net',
    multus_cni_bin_dir_host: '/opt/net',
    multus_namespace_isolation: true,
    multus_cni_version: '0.4.0',
  };
  const workload = (await multus(vars)).get('DaemonSet/kube-multus-ds');
  expect(containerOf(workload, 'kube-multus')).toMatchObject({
    args: [
      '--cni-conf-dir=/host/etc/net',
      '--multus-autoconfig-dir=/host/etc/net',
      '--cni-bin-dir=/host/opt/net',
      '--multus-conf-file=auto',
      '--multus-kubeconfig-file-host=/etc/net/multus.d/multus.kubeconfig',
      '--namespace-isolation=true',
      '--cni-version=0.4.0',
    ],
    volumeMounts: [{ mountPath: '/host/etc/net' }, { mountPath: '/host/opt/net' }],
  });
  expect(containerOf(workload, 'install-multus-binary').args).toEqual(['--type', 'thin', '--dest-dir=/host/opt/net']);
  expect(templateOf(workload).spec).toMatchObject({
    volumes: [{ hostPath: { path: '/etc/net' } }, { hostPath: { path: '/opt/net' } }],
  });
});

it('comes after the main network', async () => {
  const { addons } = await asked({ kube_network_plugin: 'flannel', kube_network_plugin_multus: true });
  expect(addons.wanted.map(({ name }) => name)).toEqual(['flannel', 'multus']);
});

it("keeps the version of Kubespray's DaemonSet, and says to delete that", async () => {
  const made = await multus({}, [liveAgent('kube-multus-ds-amd64', 'ghcr.io/k8snetworkplumbingwg/multus-cni:v4.1.0')]);
  expect(made.version).toBe('4.1.0');
  expect(made.problems).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('kube-multus-ds-amd64') },
  ]);
});
