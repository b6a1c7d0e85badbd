import { describe, expect, test } from 'vitest';
import { BUILT, site, vaulted } from '../inventory/site.ts';
import { asked, rendered } from './rendered.ts';

const NETWORK = { kube_network_plugin: 'custom_cni', custom_cni_manifests: ['net.yml'] };
const MANIFEST = `apiVersion: v1
kind: ConfigMap
metadata: {name: net}
data:
  range: {{ kube_pods_subnet }}
  nodes: |
{% for name in groups['kube_node'] %}
    {{ name }}
{% endfor %}
---
apiVersion: v1
kind: Secret
metadata: {name: net, namespace: keys}
stringData:
  literal: written in the file
  key: "{{ my_key }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: net}
`;
const files = (manifest = MANIFEST) => ({
  'net.yml': manifest,
  'group_vars/all/vault.yml': vaulted('my_key: from the vault\n'),
});
const errorsOf = async (vars: object, more = {}) => (await site({ ...BUILT, ...vars }, { files: more })).errors;
const listed = (entry: object) => ({ keelson_addons: [{ name: 'web', ...entry }] });

describe('custom_cni', () => {
  test('renders its manifests as templates, into kube-system', async () => {
    const made = await rendered('custom-cni', NETWORK, { inventoryFiles: files() });
    expect(made.get('ConfigMap/net')).toMatchObject({
      metadata: { namespace: 'kube-system' },
      data: { range: '10.233.64.0/18', nodes: 'w1\nw2\n' },
    });
    expect(made.get('Secret/net')).toMatchObject({
      metadata: { namespace: 'keys' },
      data: { key: btoa('from the vault') },
    });
    expect(made.get('ClusterRole/net').metadata).toEqual({ name: 'net' });
  });

  test('keeps the text and its secrets out of the spec', async () => {
    const { spec, errors } = await site({ ...BUILT, ...NETWORK }, { files: files() });
    expect(errors).toEqual([]);
    expect(JSON.stringify(spec)).not.toMatch(/from the vault|written in the file/);
  });

  test.for([
    [MANIFEST.replace('my_key', 'my_key | b64encode'), /main\.yml:\d+: .*passes a secret through a filter/],
    [MANIFEST.replace('my_key', 'nowhere'), /nowhere/],
    ['apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n---\nkind: Pod\n', /^net\.yml:5: An object needs/],
    ['a: b\n c: [\n', /^net\.yml:1: This is not YAML/],
    ['# nothing\n', /holds no objects/],
    [vaulted(MANIFEST), /is encrypted/],
  ] as const)('refuses a bad manifest (%#)', async ([manifest, error]) => {
    expect(await errorsOf(NETWORK, files(manifest))).toEqual([expect.stringMatching(error)]);
  });

  test("takes a chart in Kubespray's variables, with its password sealed", async () => {
    const vars = {
      kube_network_plugin: 'custom_cni',
      custom_cni_chart_release_name: 'mesh',
      custom_cni_chart_repository_name: 'maker',
      custom_cni_chart_repository_url: 'https://charts.example.com',
      custom_cni_chart_repository_username: 'ada',
      custom_cni_chart_repository_password: 'her password',
      custom_cni_chart_ref: 'maker/net',
      custom_cni_chart_version: '1.2.3',
      custom_cni_chart_values: { mtu: 1400 },
    };
    expect((await rendered('custom-cni', vars)).chart).toEqual({
      ...{ release: 'mesh', namespace: 'kube-system', chart: 'net', repository: 'https://charts.example.com' },
      ...{ version: '1.2.3', values: { mtu: 1400 }, credentials: { username: 'ada', password: 'her password' } },
    });
    expect(JSON.stringify((await site({ ...BUILT, ...vars })).spec)).not.toContain('her password');
    const registry = await rendered('custom-cni', {
      ...vars,
      custom_cni_chart_ref: 'oci://example.com/net',
      custom_cni_chart_version: '',
    });
    expect(registry.chart).toMatchObject({ chart: 'oci://example.com/net' });
    expect(Object.keys(registry.chart!)).not.toEqual(
      expect.arrayContaining([expect.stringMatching(/repository|version/)]),
    );
  });
});

describe('keelson_addons', () => {
  const map = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

  test('leaves braces alone in a file that is no template, and makes the namespace', async () => {
    const inventoryFiles = {
      'a.yml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {alert: "{{ $labels.pod }}"}\n',
    };
    const { objects } = await rendered('web', listed({ namespace: 'shop', manifests: ['a.yml'] }), { inventoryFiles });
    expect(objects).toMatchObject([
      { kind: 'Namespace', metadata: { name: 'shop' } },
      { data: { alert: '{{ $labels.pod }}' } },
    ]);
  });

  test('joins a registry and a name, and seals a login in a URL', async () => {
    expect(
      (await rendered('web', listed({ chart: 'web', repository: 'oci://example.com/charts/' }))).chart?.chart,
    ).toBe('oci://example.com/charts/web');
    const vars = listed({
      chart: 'https://ada:hers@example.com/web.tgz',
      manifests: ['https://ada:hers@example.com/a.yml'],
    });
    expect(JSON.stringify((await site({ ...BUILT, ...vars })).spec)).not.toContain('hers@');
    expect(JSON.stringify((await asked(vars)).addons.wanted).match(/ada:hers@example/g)).toHaveLength(2);
  });

  test.for([
    [listed({}), 'is empty'],
    [listed({ chart: 'web' }), 'has no repository'],
    [listed({ chart: 'web.tgz' }), 'cannot be read (ENOENT)'],
    [listed({ chart: 'web', repository: 'https://example.com', version: 1.1 }), 'in quotes'],
    [listed({ chart: 'web', repository: 'https://example.com', username: 'ada' }), 'half a login'],
    [listed({ objects: [map('a')], values: {} }), 'has values, and no chart'],
    [listed({ objects: [{ kind: 'Pod' }] }), 'needs an apiVersion'],
    [listed({ manifests: ['group_vars'] }), 'is a folder'],
    [listed({ chart: 'oci://example.com/web', valeus: {} }), 'valeus'],
    [listed({ name: 'Web', chart: 'oci://example.com/web' }), 'lower-case'],
    [
      { ...listed({ name: 'local-path-provisioner', objects: [map('a')] }), local_path_provisioner_enabled: true },
      'Two add-ons',
    ],
  ] as const)('refuses %j', async ([vars, error]) => {
    const errors = await errorsOf(vars);
    expect(errors).toEqual([expect.stringContaining(error)]);
    expect(errors[0]).toMatch(/^group_vars\/all\/main\.yml:\d+: /);
  });

  test("seals a Secret's data, and values that are named like secrets", async () => {
    const secret = { ...map('a'), kind: 'Secret', data: { 'tls.key': 'a2V5IHRleHQ=' } };
    const values = { adminPassword: 'let me in', existingSecret: 'a name' };
    const vars = listed({ chart: 'oci://example.com/web', values, objects: [secret] });
    const sealed = JSON.stringify((await site({ ...BUILT, ...vars })).spec);
    expect(sealed.match(/a2V5IHRleHQ|let me in|a name/g)).toEqual(['a name']);
    expect(await rendered('web', vars)).toMatchObject({ objects: [secret], chart: { values } });
  });

  test('may not have what Keelson keeps, which its removal would delete', async () => {
    await expect(rendered('web', listed({ namespace: 'kube-system', objects: [map('coredns')] }))).rejects.toThrow(
      'which Keelson keeps',
    );
  });
});
