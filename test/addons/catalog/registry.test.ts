import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { listAt } from '../../../cluster/addons/patch.ts';
import { at } from '../../../cluster/settings.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { rendered, type RenderSetting } from '../rendered.ts';
import { containerOf, decoded, podOf } from './pods.ts';

const registry = (vars: object, setting?: RenderSetting) =>
  rendered('registry', { registry_enabled: true, ...vars }, setting);

const BUCKET = { version: 0.1, storage: { s3: { bucket: 'images', secretkey: 'open sesame' } } };

test('without a volume it has one pod, and warns', async () => {
  const made = await registry({ registry_replica_count: 3 });
  expect(made.get('Deployment/registry').spec).toMatchObject({ replicas: 1 });
  expect(podOf(made.get('Deployment/registry')).volumes).toContainEqual({ name: 'data', emptyDir: {} });
  expect(made.warnings).toEqual([expect.stringContaining('registry_replica_count has no effect')]);
  expect(made.problems).toMatchObject([{ severity: 'warning', remedy: 'Set registry_storage_class.' }]);
  expect(made.objects.map(({ kind }) => kind)).toEqual(['ServiceAccount', 'Secret', 'Service', 'Deployment']);
});

test('has a shared volume, logins, TLS and an Ingress when asked', async () => {
  const made = await registry({
    registry_port: 5443,
    registry_storage_class: 'shared',
    registry_storage_access_mode: 'ReadWriteMany',
    registry_replica_count: 2,
    registry_htpasswd: 'a:1\nb:2\n',
    registry_tls_secret: 'tls',
    registry_service_type: 'NodePort',
    registry_service_nodeport: '30500',
    registry_service_cluster_ip: '',
    registry_ingress_host: 'images.example.com',
  });
  expect(made.get('PersistentVolumeClaim/registry-pvc').spec).toEqual({
    accessModes: ['ReadWriteMany'],
    storageClassName: 'shared',
    resources: { requests: { storage: '10Gi' } },
  });
  const deployment = made.get('Deployment/registry');
  expect(deployment.spec).toMatchObject({ replicas: 2 });
  expect(containerOf(deployment).readinessProbe).toEqual({ httpGet: { path: '/', port: 5443, scheme: 'HTTPS' } });
  expect(containerOf(deployment).env).toContainEqual({ name: 'REGISTRY_AUTH', value: 'htpasswd' });
  expect(decoded(made.get('Secret/registry-secret'), 'htpasswd')).toBe('a:1\nb:2\n');
  expect(made.get('Service/registry').spec).toMatchObject({
    type: 'NodePort',
    ports: [{ port: 5443, nodePort: 30500 }],
  });
  expect(made.get('Ingress/registry').spec).toMatchObject({ rules: [{ host: 'images.example.com' }] });
  expect([...made.warnings, ...made.problems]).toEqual([]);
});

test('a bucket takes the place of the folder, and its key stays secret', async () => {
  const made = await registry({ registry_config: BUCKET });
  expect(parse(decoded(made.get('Secret/registry-secret'), 'config.yml'))).toEqual(BUCKET);
  const names = listAt(containerOf(made.get('Deployment/registry')), 'env').map(({ name }) => name);
  expect(names).toEqual(['OTEL_TRACES_EXPORTER', 'REGISTRY_HTTP_ADDR']);
  const { spec } = await site({
    ...BUILT,
    registry_enabled: true,
    registry_config: BUCKET,
    registry_htpasswd: 'ci:hash',
  });
  expect(JSON.stringify(spec)).not.toMatch(/open sesame|ci:hash/);
});

test('a new configuration starts new pods', async () => {
  const mark = async (vars: object) =>
    at((await registry(vars)).get('Deployment/registry'), 'spec', 'template', 'metadata');
  expect(await mark({ registry_config: BUCKET })).not.toEqual(await mark({}));
});

test("refuses to run beside Kubespray's, and half a configuration", async () => {
  const live = [
    { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: 'registry', namespace: 'kube-system' } },
  ];
  expect((await registry({ registry_storage_class: 'a' }, { live })).problems).toMatchObject([{ severity: 'error' }]);
  await expect(registry({ registry_config: { log: { level: 'debug' } } })).rejects.toThrow(/Add version: 0.1/);
});
