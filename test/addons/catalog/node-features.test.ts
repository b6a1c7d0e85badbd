import { expect, test } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { asked, rendered, type RenderSetting } from '../rendered.ts';

const features = (vars: object, setting?: RenderSetting) =>
  rendered('node-feature-discovery', { node_feature_discovery_enabled: true, ...vars }, setting);

test("gives its makers' chart the inventory's settings", async () => {
  const { chart } = await features({
    kube_image_repo: 'mirror.example.com',
    node_feature_discovery_master_replicas: 2,
    node_feature_discovery_master_config: null,
    node_feature_discovery_worker_config: { core: { sleepInterval: '30s' } },
    node_feature_discovery_worker_tolerations: [{ operator: 'Exists' }],
    node_feature_discovery_gc_sa_create: false,
    node_feature_discovery_gc_sa_name: 'ours',
  });
  expect(chart).toEqual({
    release: 'node-feature-discovery',
    namespace: 'node-feature-discovery',
    chart: 'oci://registry.k8s.io/nfd/charts/node-feature-discovery',
    version: '0.19.0',
    values: {
      image: { repository: 'mirror.example.com/nfd/node-feature-discovery', tag: 'v0.19.0' },
      master: { replicaCount: 2 },
      worker: {
        config: { core: { sleepInterval: '30s' } },
        tolerations: [{ operator: 'Exists' }],
        serviceAccount: { create: true, name: 'node-feature-discovery-worker' },
      },
      gc: { replicaCount: 1, interval: '1h', serviceAccount: { create: false, name: 'ours' } },
    },
  });
});

test('an older image gets its own chart, from where that was published', async () => {
  expect((await features({ node_feature_discovery_image_tag: 'v0.16.4-full' })).chart).toMatchObject({
    repository: 'https://kubernetes-sigs.github.io/node-feature-discovery/charts',
    version: '0.16.4',
    values: { image: { tag: 'v0.16.4-full' } },
  });
});

test('refuses a variable that Kubespray has removed', async () => {
  await expect(asked({ node_feature_discovery_master_instance: 'a' })).rejects.toThrow(
    /main.yml:\d+: Kubespray has removed node_feature_discovery_master_instance/,
  );
});

test('refuses to install over one that Helm did not make', async () => {
  const problemsWith = async (labels: JsonObject) => {
    const metadata = { name: 'node-feature-discovery-master', namespace: 'node-feature-discovery', labels };
    return (await features({}, { live: [{ apiVersion: 'apps/v1', kind: 'Deployment', metadata }] })).problems;
  };
  expect(await problemsWith({})).toMatchObject([{ severity: 'error' }]);
  expect(await problemsWith({ 'app.kubernetes.io/managed-by': 'Helm' })).toEqual([]);
});
