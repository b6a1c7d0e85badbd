import { expect, test } from 'vitest';
import { isHashOf } from '../../../cluster/addons/catalog/bcrypt.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { BUILT, site } from '../../inventory/site.ts';
import { rendered, type RenderSetting } from '../rendered.ts';
import { decoded, kubeSystem } from './pods.ts';

const upstream = `
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: server}
subjects: [{kind: ServiceAccount, name: server, namespace: argocd}]
`;

const argo = (vars: object, setting: RenderSetting = {}) =>
  rendered('argocd', { argocd_enabled: true, ...vars }, { upstream, ...setting });

test('another namespace gets its objects, and its bindings follow', async () => {
  const made = await argo({ argocd_namespace: 'gitops' });
  expect(made.get('Namespace/gitops')).toBeDefined();
  expect(made.get('Secret/argocd-secret')).toEqual({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'argocd-secret', namespace: 'gitops' },
  });
  const { metadata, subjects } = made.get('ClusterRoleBinding/server');
  expect([metadata, subjects]).toEqual([
    { name: 'server' },
    [{ kind: 'ServiceAccount', name: 'server', namespace: 'gitops' }],
  ]);
});

test('the password is sealed in the spec, and hashed with a salt of the cluster', async () => {
  const vars = { argocd_enabled: true, argocd_admin_password: 'correct horse' };
  expect(JSON.stringify((await site({ ...BUILT, ...vars })).spec)).not.toContain('correct horse');
  const hashIn = async (uid: string) =>
    decoded((await argo(vars, { live: [kubeSystem(uid)] })).get('Secret/argocd-secret'), 'admin.password');
  const hash = await hashIn('one');
  expect(isHashOf('correct horse', hash)).toBe(true);
  expect(await hashIn('one')).toBe(hash);
  expect(await hashIn('two')).not.toBe(hash);
});

test('a live hash stays if it is of the same password', async () => {
  const hash = '$2a$05$CCCCCCCCCCCCCCCCCCCCC.crbyEJ0XFaJ9sONRyOTHdI7c4ZT.ndu';
  const data = { 'admin.password': Buffer.from(hash).toString('base64') };
  const live = [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'argocd-secret', namespace: 'argocd' }, data }];
  const hashOf = async (password: unknown) =>
    decoded((await argo({ argocd_admin_password: password }, { live })).get('Secret/argocd-secret'), 'admin.password');
  expect(await hashOf('a')).toBe(hash);
  expect(isHashOf('123456', await hashOf(123456))).toBe(true);
});

test("a mirror's URL gets the version, and is held to the original's digest or the inventory's", async () => {
  const argocd_install_url = 'https://files.example.com/v{{ argocd_version }}/install.yaml';
  const [original] = (await argo({})).sources;
  expect((await argo({ argocd_install_url })).sources).toEqual([
    { url: 'https://files.example.com/v3.5.1/install.yaml', digest: original!.digest },
  ]);
  const digest = `sha256:${'a'.repeat(64)}`;
  for (const vars of [
    { argocd_install_checksum: digest },
    { argocd_install_checksums: { no_arch: { '3.2.0': digest } } },
  ]) {
    expect((await argo({ argocd_install_url, argocd_version: '3.2.0', ...vars })).sources).toEqual([
      { url: 'https://files.example.com/v3.2.0/install.yaml', digest },
    ]);
  }
});

test('one that Keelson did not install is not upgraded unasked', async () => {
  const server: JsonObject = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'argocd-server', namespace: 'argocd' },
    spec: { template: { spec: { containers: [{ image: 'quay.io/argoproj/argocd:v2.14.5' }] } } },
  };
  const live = [server];
  expect((await argo({}, { live })).version).toBe('2.14.5');
  expect((await argo({ argocd_version: '3.5.1' }, { live })).version).toBe('3.5.1');
});
