import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { readRecords } from '../../activities/addons/objects.ts';
import { at } from '../../cluster/settings.ts';
import { finishNamespaces, HAS_API_SERVER, startApiServer, type ApiServer } from './api-server.ts';
import { Bench, type BenchSetting } from './bench.ts';
import { archiveOf, definitionOf, LOGIN, serveCharts, webChart, type Mirror } from './chart.ts';
import { hasPrograms } from './programs.ts';

const thing = (apiVersion: string, kind: string, name: string, rest: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});
const map = (name: string, data: object = { a: '1' }) => thing('v1', 'ConfigMap', name, { data });
const claim = thing('v1', 'PersistentVolumeClaim', 'data', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
});
const pods = { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'a', image: 'a' }] } };
const deployment = (more: object = {}) =>
  thing('apps/v1', 'Deployment', 'a', { spec: { selector: { matchLabels: { app: 'a' } }, template: pods, ...more } });
const webhook = thing('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'notes', {
  webhooks: [
    {
      name: 'notes.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { name: 'absent', namespace: 'default' } },
      rules: [{ apiGroups: ['example.com'], apiVersions: ['*'], resources: ['notes'], operations: ['*'] }],
    },
  ],
});
const note = thing('example.com/v1', 'Note', 'first', { text: 'hi' });

describe.skipIf(!HAS_API_SERVER)('add-ons on a real API server', { timeout: 300_000 }, () => {
  let server: ApiServer;
  let bench: Bench;
  let count = 0;
  let namespace = 'space-0';
  const benchWith = (setting: BenchSetting) => new Bench(server.kubeconfig, setting);
  const own = (...objects: object[]) => ({ keelson_addons: [{ name: 'mine', namespace, objects }] });
  const has = async (what: string) => (await bench.get(what, namespace)) !== undefined;
  const phase = async () => at(await bench.get(`namespace/${namespace}`), 'status', 'phase');
  const diffOf = async (vars: object) => (await bench.plan(vars)).changes.map(({ diff }) => diff).join('\n');

  beforeAll(async () => {
    server = await startApiServer();
    bench = benchWith({});
  });
  afterEach(async () => {
    await bench.clear();
    await finishNamespaces(server);
    namespace = `space-${++count}`;
  }, 120_000);
  afterAll(() => server.stop());

  test('a change is shown and made, what is dropped goes, and an empty namespace goes last', async () => {
    await bench.apply(own(map('one'), map('two')));
    const next = own(map('one', { b: '2' }));
    const { changes } = await bench.apply(next);
    expect(changes).toMatchObject([{ action: 'configure mine', reason: 'the inventory changed' }]);
    expect(changes[0].diff).toMatch(/^- +a: "1"\n\+ +b: "2"$/m);
    expect(changes[0].diff).toContain(`-ConfigMap ${namespace}/two`);
    expect(at(await bench.get('configmap/one', namespace), 'data')).toEqual({ b: '2' });
    expect(await has('configmap/two')).toBe(false);
    expect((await bench.plan(next)).changes).toEqual([]);
    await bench.apply({});
    expect(await phase()).toBe('Terminating');
  });

  test('a hand edit and a deletion are undone, and a field that somebody added stays', async () => {
    const vars = own(map('one'), map('two'));
    await bench.apply(vars);
    await bench.kubectl(['-n', namespace, 'patch', 'configmap/one', '-p', '{"data":{"z":"theirs"}}']);
    expect((await bench.plan(vars)).changes).toEqual([]);
    await bench.kubectl(['-n', namespace, 'patch', 'configmap/one', '-p', '{"data":{"a":"edited"}}']);
    await bench.kubectl(['-n', namespace, 'delete', 'configmap/two']);
    const { changes } = await bench.apply(vars);
    expect(changes).toMatchObject([
      { reason: 'it was edited by hand', diff: expect.stringMatching(/a: edited[^]*two, which was deleted/) },
    ]);
    expect(at(await bench.get('configmap/one', namespace), 'data')).toEqual({ a: '1', z: 'theirs' });
    expect(await has('configmap/two')).toBe(true);
  });

  test('CRDs and volumes stay, with their namespace, and a webhook that is down stops nothing', async () => {
    await bench.apply(own(note, webhook, definitionOf('Note', 'text'), claim));
    expect(await has('note/first')).toBe(true);
    const { changes } = await bench.apply({});
    expect(changes[0].diff).toContain(`@@ PersistentVolumeClaim ${namespace}/data is kept`);
    const left = ['crd/notes.example.com', 'pvc/data', 'note/first', 'validatingwebhookconfiguration/notes'];
    expect(await Promise.all(left.map(has))).toEqual([true, true, false, false]);
    expect(await phase()).toBe('Active');
  });

  test("a namespace stays for somebody else's object, even one that has an owner", async () => {
    await bench.apply(own(map('one')));
    const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'Operator', name: 'x', uid: '1' }];
    await bench.kubectl(['create', '-f-'], {
      ...map('theirs'),
      metadata: { name: 'theirs', namespace, ownerReferences },
    });
    await bench.apply({});
    expect(await phase()).toBe('Active');
  });

  test('a controller outlives the resources that it has finalizers on', async () => {
    const held = { ...note, metadata: { name: 'first', finalizers: ['example.com/tidy'] } };
    await bench.apply(own(definitionOf('Note', 'text'), held, deployment()));
    const hasty = benchWith({ patienceSeconds: 1 });
    await expect(hasty.apply({ keelson_addon_wait: true })).rejects.toThrow('is held by example.com/tidy');
    expect(await has('deployment/a')).toBe(true);
    await bench.kubectl([
      '-n',
      namespace,
      'patch',
      'note/first',
      '--type=merge',
      '-p',
      '{"metadata":{"finalizers":null}}',
    ]);
    await hasty.apply({ keelson_addon_wait: true });
    expect(await has('deployment/a')).toBe(false);
  });

  test('an object that moves to another add-on is never deleted', async () => {
    await bench.apply(own(map('one')));
    const uid = async () => at(await bench.get('configmap/one', namespace), 'metadata', 'uid');
    const before = await uid();
    await bench.apply({ keelson_addons: [{ name: 'renamed', namespace, objects: [map('one')] }] });
    expect(await uid()).toBe(before);
  });

  test('nor is one that moves to a later add-on, which can then drop its fields', async () => {
    const later = (...objects: object[]) => ({ name: 'later', namespace, objects });
    const uid = async () => at(await bench.get('configmap/one', namespace), 'metadata', 'uid');
    await bench.apply(own(map('one', { a: '1', b: '2' }), map('two')));
    const before = await uid();
    const { changes } = await bench.apply({ keelson_addons: [...own(map('two')).keelson_addons, later(map('one'))] });
    expect(changes[0].diff).toBe(`@@ ConfigMap ${namespace}/one is left to another add-on`);
    expect(await uid()).toBe(before);
    expect(at(await bench.get('configmap/one', namespace), 'data')).toEqual({ a: '1' });
  });

  test('a namespace that somebody else made keeps its labels, and stays', async () => {
    await bench.kubectl(['apply', '-f-'], {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: namespace, labels: { team: 'a' } },
    });
    await bench.prove(own(map('one')));
    expect(await bench.get(`namespace/${namespace}`)).toMatchObject({
      metadata: { labels: { team: 'a' } },
      status: { phase: 'Active' },
    });
  });

  test('what cannot change in place is made anew if it holds no state, and is otherwise left to a person', async () => {
    const storage = (reclaimPolicy: string) =>
      thing('storage.k8s.io/v1', 'StorageClass', 's', { provisioner: 'example.com/s', reclaimPolicy });
    await bench.apply(own(storage('Delete'), deployment()));
    await bench.apply(own(storage('Retain'), deployment()));
    await expect(bench.apply(own(storage('Wrong'), deployment()))).rejects.toThrow('Unsupported value');
    expect(at(await bench.get('storageclass/s'), 'reclaimPolicy')).toBe('Retain');
    const moved = deployment({
      selector: { matchLabels: { b: 'b' } },
      template: { ...pods, metadata: { labels: { b: 'b' } } },
    });
    await expect(bench.apply(own(moved))).rejects.toThrow(/immutable[^]*Delete that object/);
    expect(await has('deployment/a')).toBe(true);
  });

  test('a field that the API does not know stops it at once', async () => {
    await expect(bench.apply(own(deployment({ replicaz: 2 })))).rejects.toThrow(/replicaz[^]*correct the inventory/);
  });

  test('pods are awaited, unless no node can run any', async () => {
    const vars = { ...own(deployment()), keelson_addon_wait: true, kube_network_plugin: 'cni' };
    const hasty = benchWith({ patienceSeconds: 1 });
    await expect(hasty.apply(vars)).rejects.toThrow(`Deployment ${namespace}/a: its controller has not seen`);
    const conditions = [{ type: 'Ready', status: 'False', message: 'NetworkReady=false' }];
    await bench.kubectl(['create', '-f-'], thing('v1', 'Node', 'bare', { status: { conditions } }));
    expect((await hasty.apply(vars)).changes).toMatchObject([{ reason: 'an earlier attempt was cut short' }]);
    await bench.kubectl(['delete', 'node/bare']);
  });

  test('a secret is in no diff, even once the inventory has dropped it', async () => {
    const secret = (token: string) => thing('v1', 'Secret', 'key', { stringData: { key: token } });
    const first = own(secret('first secret'), map('one', { token: 'first token' }));
    const second = own(secret('second secret'), map('one', { token: 'second token' }));
    const shown = [await diffOf(first), (await bench.apply(first), await diffOf(second))].join('\n');
    expect(shown).toContain('a secret in it changes');
    expect(shown).not.toMatch(/first|second|Zmlyc3|c2Vjb2/);
  });

  test('after a crash at any write, the next run loses track of nothing', async () => {
    for (let writes = 0, crashed = true; crashed; writes++) {
      await bench.apply(own(map('old'), map('kept')));
      let left = writes;
      const doomed = benchWith({
        patienceSeconds: 0,
        beforeCall([verb]) {
          if (left < 0 || (verb !== 'get' && --left < 0)) throw new Error('killed');
        },
      });
      crashed = await doomed.apply(own(map('new'), map('kept', { a: '2' }))).then(
        () => false,
        (error: Error) => (expect(error.message).toContain('killed'), true),
      );
      await bench.apply(own(map('kept')));
      const maps = await bench.kubectl([
        '-n',
        namespace,
        'get',
        'configmaps',
        '-o=jsonpath={.items[*].metadata.name} {.items[*].data.a}',
      ]);
      expect(maps, `after ${writes} writes`).toBe('kept 1');
    }
  });

  test('a template on the worker is applied, and again when only a variable changes', async () => {
    const template = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: net}\ndata:\n  mtu: "{{ my_mtu }}"\n';
    const withFile = benchWith({ inventoryFiles: { 'net.yml': template } });
    const vars = (my_mtu: number) => ({ kube_network_plugin: 'custom_cni', custom_cni_manifests: ['net.yml'], my_mtu });
    expect((await withFile.apply(vars(1400))).work.turns).toMatchObject([{ name: 'custom-cni', ahead: 'joins' }]);
    expect((await withFile.plan(vars(1400))).changes).toEqual([]);
    expect((await withFile.apply(vars(9000))).work.turns).toMatchObject([{ ahead: 'rollout' }]);
    expect(at(await bench.get('configmap/net', 'kube-system'), 'data')).toEqual({ mtu: '9000' });
  });

  describe.skipIf(!hasPrograms('helm'))('with real Helm', () => {
    let mirror: Mirror;
    beforeAll(async () => void (mirror = await serveCharts('127.0.0.1', ['0.1.0', '0.2.0'])));
    afterAll(() => void mirror.server.close());
    const chart = (more: object = {}) => ({
      keelson_addons: [{ name: 'web', namespace, chart: 'web', repository: `${mirror.url}/charts`, ...LOGIN, ...more }],
    });
    const installed = async () => (await readRecords(bench.api))[0].chart;

    test('a chart is installed, upgraded and removed, and its CRDs and volumes stay', async () => {
      await bench.apply(chart({ version: '0.1.0' }));
      expect((await bench.plan(chart({ version: '0.1.0' }))).changes).toEqual([]);
      const { changes } = await bench.apply(chart({ version: '0.2.0', values: { replicas: 2 } }));
      expect(changes).toMatchObject([
        { action: 'take web 0.1.0 to 0.2.0', diff: expect.stringMatching(/\+ +replicas: 2/) },
      ]);
      expect(changes[0].diff).not.toContain(LOGIN.password);
      expect(await Promise.all(['configmap/old', 'pvc/old-data'].map(has))).toEqual([false, true]);
      expect(JSON.stringify(await bench.get('crd/pages.example.com'))).toContain('author');
      await bench.apply({});
      const left = ['deployment/web', 'pvc/data', 'crd/links.example.com', 'crd/pages.example.com'];
      expect(await Promise.all(left.map(has))).toEqual([false, true, true, true]);
      expect(await bench.kubectl(['-n', namespace, 'get', 'secrets', '-o=name'])).toBe('');

      await bench.apply(chart());
      expect(await installed()).toMatchObject({ version: '0.2.0', revision: 1 });
    });

    test('a version stays when the inventory drops it, and a hand edit is undone', async () => {
      await bench.apply(chart({ version: '0.1.0' }));
      await bench.apply(chart());
      await bench.kubectl(['-n', namespace, 'scale', 'deployment/web', '--replicas=5']);
      expect((await bench.apply(chart())).changes).toMatchObject([{ reason: 'it was edited by hand' }]);
      expect(at(await bench.get('deployment/web', namespace), 'spec', 'replicas')).toBe(1);
      expect(await installed()).toMatchObject({ version: '0.1.0' });
    });

    test("a release that is taken over keeps its version, and a chart leaves another's CRD alone", async () => {
      await bench.kubectl(['create', '-f-'], definitionOf('Page', 'title', 'theirs'));
      await bench.apply(chart({ version: '0.1.0' }));
      await bench.kubectl(['-n', 'kube-system', 'delete', 'secret/keelson-addon-web']);
      await bench.apply(chart());
      expect(await installed()).toMatchObject({ version: '0.1.0', revision: 2 });
      expect(JSON.stringify(await bench.get('crd/pages.example.com'))).toContain('theirs');
    });

    test("a subchart's CRDs are installed only if it is on", async () => {
      const archive = join(mkdtempSync(join(tmpdir(), 'keelson-chart-')), 'all.tgz');
      const part = (name: string, kind: string) => ({
        [`all/charts/${name}/Chart.yaml`]: `{apiVersion: v2, name: ${name}, version: 1.0.0}`,
        [`all/charts/${name}/crds/a.json`]: JSON.stringify(definitionOf(kind, 'text')),
      });
      const dependencies = ['notes', 'links'].map((name) => ({ name, version: '1.0.0', condition: `${name}.enabled` }));
      const top = JSON.stringify({ apiVersion: 'v2', name: 'all', version: '1.0.0', dependencies });
      writeFileSync(archive, archiveOf({ 'all/Chart.yaml': top, ...part('notes', 'Note'), ...part('links', 'Link') }));
      await bench.apply({
        keelson_addons: [{ name: 'all', namespace, chart: archive, values: { links: { enabled: false } } }],
      });
      expect(await Promise.all(['crd/notes.example.com', 'crd/links.example.com'].map(has))).toEqual([true, false]);
    });

    test('an upgrade that failed is undone when the inventory goes back', async () => {
      await bench.apply(chart());
      await expect(bench.apply(chart({ values: { replicas: -1 } }))).rejects.toThrow('Helm failed');
      await bench.apply(chart());
      expect(await installed()).toMatchObject({ revision: 3 });
      expect((await bench.plan(chart())).changes).toEqual([]);
    });

    test('a release survives a new name for its add-on, and an object survives its release', async () => {
      const archive = join(mkdtempSync(join(tmpdir(), 'keelson-chart-')), 'web.tgz');
      writeFileSync(archive, webChart('0.1.0'));
      await bench.apply(chart({ version: '0.1.0' }));
      const { changes } = await bench.apply({
        keelson_addons: [{ name: 'site', release: 'web', namespace, chart: archive }],
      });
      expect(changes[0].diff).toContain('The release exists already, at revision 1');
      expect(await has('deployment/web')).toBe(true);
      await bench.apply(own(map('old')));
      expect(await Promise.all(['deployment/web', 'configmap/old'].map(has))).toEqual([false, true]);
    });
  });
});
