import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fetchSupplied } from '../../activities/addons/fetch.ts';
import { Bundle } from '../../activities/bundle/archive.ts';
import { checkBundleForRestore, withSupply } from '../../activities/bundle/survey.ts';
import { Secrets } from '../../activities/secrets.ts';
import { NO_WORK } from '../../cluster/work.ts';
import { keelson } from '../cli/in-process.ts';
import { BUILT, machine, site } from '../inventory/site.ts';
import { internet, LOGIN, varsFor } from './internet.ts';

const VERSIONS = ['1.32.3', '1.33.11', '1.34.3'];

async function setUp(more: (url: string) => object = () => ({})) {
  const net = await internet();
  const vars = { ...BUILT, ...varsFor(net, VERSIONS), ...more(net.url) };
  const { folder } = await site(vars);
  const [hosts, file] = [join(folder, 'hosts.ini'), join(folder, 'site bundle.tar')];
  const bundle = async (...args: string[]) => {
    const { stdout, ...rest } = await keelson('bundle', ...args, '-i', hosts, '--json');
    return { ...rest, ...JSON.parse(stdout) };
  };
  return { net, vars, folder, file, bundle };
}

const POD = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'own' }, spec: { containers: [{ image: 'own/app' }] } };

test('list names each minor on the way, for each architecture, and asks no server', async () => {
  const { net, bundle } = await setUp();
  const { code, kubernetes, files, images } = await bundle('list', '--to', '1.34.3', '--arch', 'aarch64,amd64');
  expect([code, kubernetes, net.requests]).toEqual([0, VERSIONS, []]);
  expect(files).toContainEqual(expect.objectContaining({ urls: [`${net.url}/kubelet/1.33.11/arm64`] }));
  expect(files).toHaveLength(2 * (3 * VERSIONS.length + 4));
  expect(images).toEqual(expect.arrayContaining(VERSIONS.map((one) => `registry.k8s.io/kube-apiserver:v${one}`)));
});

test('control planes alone also get what a later worker needs', async () => {
  const { folder, bundle } = await setUp();
  writeFileSync(
    join(folder, 'hosts.ini'),
    '[kube_control_plane]\na ansible_host=192.0.2.1\n[etcd]\na\n[kube_node]\na\n',
  );
  expect((await bundle('list')).images).toContainEqual(expect.stringContaining('library/nginx'));
});

test('--from adds the releases of etcd that an upgrade has to pass', async () => {
  const { bundle } = await setUp(() => ({ kube_version: '1.34.3', etcd_version: '3.6.14' }));
  const { kubernetes, files } = await bundle('list', '--from', 'v1.33.11,etcd=3.5.16');
  expect(kubernetes).toEqual(['1.33.11', '1.34.3']);
  const etcds = files.flatMap(({ name }) => /^etcd-([\d.]+)/.exec(name)?.[1] ?? []);
  expect(etcds).toEqual(['3.5.16', '3.5.32', '3.6.14']);
});

test("create holds what list names, with a manifest's images and no password", async () => {
  const { net, file, folder, bundle } = await setUp((url) => ({
    keelson_addons: [{ name: 'own', manifests: [`${url.replace('//', '//me:hunter2@')}/own.yaml?sig=signed`] }],
  }));
  net.own.set('/own.yaml', JSON.stringify(POD));
  const made = await bundle('create', file, '--arch', 'amd64,arm64');
  const listed = await bundle('list', '--arch', 'amd64,arm64');
  expect([made.code, made.images]).toEqual([0, listed.images]);
  expect(made.images).toContain('docker.io/own/app:latest');
  expect(made.files.map(({ name }) => name)).toEqual(listed.files.map(({ name }) => name));
  expect(readFileSync(file, 'latin1') + JSON.stringify([made, listed])).not.toMatch(
    new RegExp(`hunter2|signed|${LOGIN.password}`),
  );
  expect(readdirSync(folder).filter((name) => /partial|^\.keelson/.test(name))).toEqual([]);
  expect((await keelson('bundle', 'list', file)).stdout).toContain(`with the id ${made.id}`);
  expect((await bundle('create', file, '--arch', 'amd64,arm64')).id).toBe(made.id);
  expect((await Bundle.open({ path: file })).contents.images).toHaveLength(2 * made.images.length);
});

test('all that cannot be had is named at once, and nothing is written', async () => {
  const { net, file, bundle } = await setUp();
  net.own.set('/kubelet/1.32.3/amd64', 'something else').set('/v2/kube-proxy/manifests/v1.32.3', null);
  const { code, error } = await bundle('create', file);
  expect([code, existsSync(file)]).toEqual([2, false]);
  expect(error).toMatch(/kubelet 1\.32\.3 cannot be had.*checksum[^]*kube-proxy:v1\.32\.3 cannot be had.*404/);
});

test('create overwrites no other file, and bad flags are refused', async () => {
  const { file, bundle } = await setUp();
  writeFileSync(file, 'mine');
  expect((await bundle('create', file)).error).toContain('exists, and is no bundle');
  expect((await bundle('list', '--arch', 's390x')).error).toContain('not "s390x"');
  expect((await bundle('list', '--from', '1.31')).error).toContain('--from takes');
  expect((await bundle('list', '--from', '1.34.3')).error).toContain('cannot go back');
  expect((await keelson('install', '-i', file, '--bundle', '')).stderr).toContain('--bundle is empty');
});

test('a plan is refused for what its bundle lacks, and otherwise keeps the id of the bundle', async () => {
  const { net, vars, file, bundle } = await setUp();
  const { id } = await bundle('create', file);
  net.requests.length = 0;
  const planned = async (more: object, architecture = 'x86_64') => {
    const read = await site({ ...vars, keelson_bundle: file, ...more });
    const [spec, names] = [read.unsealed(read.spec), ['cp1', 'w1', 'w2']];
    const seen = { state: 'blank', programs: {}, machine: { ...machine('any'), architecture } };
    const planning = {
      ...{
        spec,
        secrets: new Secrets(spec.cluster.origin),
        facts: { hosts: new Map(names.map((one) => [one, seen])) },
      },
      session: { cluster: spec.cluster, controlPlanes: [], etcdHosts: [], signal: new AbortController().signal },
    };
    const roles = { controlPlanes: ['cp1'], etcdHosts: ['cp1'], nodes: names, init: 'cp1', joins: ['w1', 'w2'] };
    const work = { ...NO_WORK, ...roles, release: spec.cluster.versions };
    const before = { verdict: 'ready', plan: { changes: [], problems: [] }, work };
    const { verdict, plan } = await withSupply(planning as never, read.spec, before as never, { goal: 'install' });
    const restoring = checkBundleForRestore(spec, planning.facts as never, work as never, planning.session.signal);
    const restore = await restoring.then(() => 'ready', String);
    return {
      restore,
      verdict,
      said: plan.problems.map(({ message }) => message).join(),
      options: read.cluster.downloadOptions,
    };
  };
  const { verdict, restore, options } = await planned({});
  expect([verdict, restore, options.bundle?.id]).toEqual(['ready', 'ready', id]);
  expect((await planned({}, 'aarch64')).restore).toMatch(/lacks .*kubelet-1\.32\.3-arm64/);
  const refusal = (said: RegExp) => ({ verdict: 'refused', said: expect.stringMatching(said) });
  expect(await planned({}, 'aarch64')).toMatchObject(refusal(/lacks .*kubelet-1\.32\.3-arm64.*pause:3\.10 for arm64/));
  expect(await planned({ nginx_image_tag: 'other' })).toMatchObject(refusal(/lacks docker.io\/library\/nginx:other/));
  expect(await planned({ kubelet_binary_checksum: 'a'.repeat(64) })).toMatchObject(refusal(/with the checksum/));
  expect(await planned({ kube_apiserver_enable_admission_plugins: ['AlwaysPullImages'] })).toMatchObject(
    refusal(/AlwaysPullImages/),
  );
  const elsewhere = fetchSupplied({ url: `${net.url}/own.yaml` }, [], options, new AbortController().signal);
  await expect(elsewhere).rejects.toThrow(/lacks http.*own\.yaml/);
  expect(net.requests).toEqual([]);
});
