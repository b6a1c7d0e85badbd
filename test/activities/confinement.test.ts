import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { fetchSource } from '../../activities/addons/fetch.ts';
import { scoped } from '../../activities/define.ts';
import { runHook } from '../../activities/host/hooks.ts';
import { withBackup } from '../../activities/restore/open.ts';
import { here, type NodeSession } from '../../activities/session.ts';
import type { Shells } from '../../activities/ssh/shell.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { seal } from '../../cluster/sealed.ts';
import { sh } from '../../cluster/shell.ts';
import { checkConfinement, confinementIn } from '../../inventory/confinement/policy.ts';
import { loadInventory } from '../../inventory/load.ts';
import { folderWith } from '../inventory/ansible/folder.ts';
import { BUILT, KUBESPRAY_HOSTS, vaulted } from '../inventory/site.ts';
import { Repository } from '../repository.ts';
import { failure } from './ssh/fixture.ts';

afterEach(() => vi.unstubAllEnvs());

const MARKS = '#!/bin/sh\ntouch "$0.ran"\necho {}\n';

function confinedWorker() {
  const folder = folderWith({
    'root/prod/hosts.ini': KUBESPRAY_HOSTS,
    'root/prod/group_vars/all.yml': stringify({
      ...BUILT,
      ansible_password: { env: 'SSH_PASSWORD' },
      keelson_backup_store: '{{ inventory_dir }}/../../backups',
      kube_network_plugin: 'custom_cni',
      custom_cni_manifests: ['{{ inventory_dir }}/../network.yml'],
    }),
    'root/prod/kubeadm.pre_run.d/hook': MARKS,
    'root/network.yml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: kube-system}}',
    'root/large.yml': 'kubelet_max_pods: 250',
    'root-of-others/hosts.ini': KUBESPRAY_HOSTS,
    'outside/ansible.cfg': '[defaults]\nvault_password_file = program',
    'outside/program': MARKS,
    'outside/tasks.yml': '[]',
    'backups/one': 'no backup',
  });
  const at = (path: string) => join(folder, path);
  vi.stubEnv('SSH_PASSWORD', 'hunter2');
  vi.stubEnv('OTHER', 'hunter3');
  vi.stubEnv('KEELSON_ALLOWED_ROOTS', at('root'));
  vi.stubEnv('KEELSON_ALLOWED_VARS', `kube_version, node_labels,ansible_become_password,@${at('root/large.yml')}`);
  vi.stubEnv('KEELSON_ALLOWED_SECRETS', 'env:SUDO_PASSWORD');
  const read = async (more: Partial<InventoryRequest> = {}) =>
    (await loadInventory({ inventory: at('root/prod/hosts.ini'), ...more })).spec();
  return { at, read };
}

test('what the settings name is admitted', async () => {
  const { at, read } = confinedWorker();
  const vars = [
    { kube_version: '1.33.4', node_labels: { env: 'prod' }, ansible_become_password: { env: 'SUDO_PASSWORD' } },
    `@${at('root/large.yml')}`,
  ];
  const { spec, problems } = await read({ inventory: 'prod', directory: at('root'), vars });
  expect(problems).toEqual([]);
  expect(spec.hosts[1]!.settings).toMatchObject({ labels: { env: 'prod' }, kubelet: { config: { maxPods: 250 } } });
});

test('no path, link or list of hosts leads outside the roots', async () => {
  const { at, read } = confinedWorker();
  symlinkSync(at('root-of-others'), at('root/out'));
  symlinkSync(at('root/prod/hosts.ini'), at('outside/hosts.ini'));
  symlinkSync(at('root/prod/hosts.ini'), at('root-of-others/back.ini'));
  const paths = ['root-of-others', 'root/../root-of-others', 'root/out', 'outside/hosts.ini', 'root/out/back.ini'];
  for (const inventory of [...paths.map(at), 'cp1,', [at('root/prod'), at('root-of-others')]]) {
    expect(await failure(read({ inventory, directory: at('root') }))).toMatch(/^Refused: .*_ROOTS does not allow/);
  }
});

test('the input runs no program of the worker', async () => {
  const { at, read } = confinedWorker();
  const hook = at('root/prod/kubeadm.pre_run.d/hook');
  expect(await failure(read({ inventory: hook }))).toMatch(/_PROGRAMS does not allow/);
  expect(await failure(read({ vaultPasswords: [{ file: hook }] }))).toMatch(/_SECRETS does not allow/);
  const { spec, problems } = await read({ directory: at('outside') });
  expect(problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining(at('outside')) }]);
  expect(spec.cluster.origin.directory).toBeUndefined();
  expect([hook, at('outside/program')].filter((file) => existsSync(`${file}.ran`))).toEqual([]);

  vi.stubEnv('KEELSON_ALLOWED_PROGRAMS', 'hook');
  await read({ inventory: [at('root/prod'), hook] });
  expect(existsSync(`${hook}.ran`)).toBe(true);
});

test.each<[Partial<InventoryRequest>, RegExp]>([
  [{ vars: { ansible_ssh_common_args: '-o ProxyCommand=true' } }, /setting ansible_ssh_common_args/],
  [{ vars: ['kube_version=1.33.4 keelson_backup_store=/srv'] }, /setting keelson_backup_store/],
  [{ defaults: { ansible_private_key_file: '/srv/key' } }, /setting ansible_private_key_file/],
  [{ vars: ['@prod/group_vars/all.yml'] }, /_VARS does not allow @prod/],
  [{ vars: { node_labels: { a: "{{ lookup('env', 'OTHER') }}" } } }, /no template/],
  [{ vars: [`kube_version="{{ lookup('env', 'OTHER') }}"`] }, /no template/],
  [{ vars: { node_labels: { [seal({ env: 'OTHER' })]: 'a' } } }, /no template/],
  [{ vars: { kube_version: { __ansible_vault: vaulted('1.33.4') } } }, /no template, vault/],
  [{ vars: { ansible_become_password: { env: 'OTHER' } } }, /does not allow env:OTHER/],
  [{ limit: 'w1,@prod/hosts.ini' }, /no @file as a limit/],
  [{ vaultPasswords: [{ env: 'OTHER' }] }, /does not allow env:OTHER/],
])('%j is refused', async (request, message) => {
  expect(await failure(confinedWorker().read(request))).toMatch(message);
});

test('a commit must be on an allowed branch of an allowed remote', async () => {
  const { read } = confinedWorker();
  vi.stubEnv('XDG_CACHE_HOME', folderWith({}));
  const repository = new Repository();
  onTestFinished(() => repository.remove());
  const git = repository.folder;
  const reviewed = repository.commit({ hosts: KUBESPRAY_HOSTS });
  repository.commit();
  repository.git('checkout', '-b', 'draft');
  const draft = repository.commit({ hosts: `${KUBESPRAY_HOSTS}\n` });
  repository.git('checkout', '--detach');
  const stranger = repository.commit();
  repository.git('update-ref', 'refs/pull/1/head', stranger);
  const outcome = (ref: string, commits?: object) => failure(read({ inventory: { git, ref }, commits } as never));

  expect(await outcome('main')).toMatch(/_REMOTES does not allow/);
  vi.stubEnv('KEELSON_ALLOWED_REMOTES', `${git}/`);
  expect(await outcome('draft')).toBe('no failure');
  expect(await outcome('refs/pull/1/head')).toMatch(/_REMOTES does not allow refs\/pull/);
  expect(await outcome(stranger)).toMatch(/is not on a branch or tag/);
  vi.stubEnv('KEELSON_ALLOWED_REMOTES', `${git}#main`);
  expect([await outcome('main'), await outcome(reviewed)]).toEqual(['no failure', 'no failure']);
  expect(await outcome('draft')).toMatch(/is not on main/);
  expect(await outcome('main', { [`${git}#main`]: draft })).toMatch(/is not on main/);
});

test('an activity uses no login, secret, hook, file or backup that only its spec names', async () => {
  const { at, read } = confinedWorker();
  const { cluster, hosts } = (await read()).spec;
  const host = hosts[0]!;
  const scope = { cluster, host, release: { kubernetes: '1.33.4' } };
  const shells: Shells = { exec: vi.fn(async () => ({ code: 0, stdout: 'succeeded', stderr: '' })), close: vi.fn() };
  const environment = new MockActivityEnvironment(
    { workflowExecution: { workflowId: 'a', runId: randomUUID() } },
    { logger: new DefaultLogger('ERROR') },
  );
  const run = (step: (session: NodeSession) => Promise<unknown>, changes = {}) =>
    failure(environment.run(scoped(shells, { step }).step, { ...scope, ...changes } as never));
  const logIn = (login: object) =>
    run((session) => here(session).ask(sh`true`), { host: { ...host, login: { ...host.login, ...login } } });

  expect(await logIn({ proxyCommand: 'true' })).toMatch(/does not name this way/);
  expect(await logIn({ address: '192.0.2.99' })).toMatch(/does not name this way/);
  expect(await logIn({ identityFiles: [at('outside/key')] })).toMatch(/does not name this way/);
  expect(await logIn({ password: seal({ env: 'OTHER' }) })).toMatch(/does not name the secret env:OTHER/);
  const foreign = { cluster: { ...cluster, origin: { inventory: at('root-of-others') } } };
  expect(await run(async () => {}, foreign)).toMatch(/_ROOTS does not allow/);
  const sha256 = createHash('sha256').update('[]').digest('hex');
  const tasks = { event: 'pre_run', kind: 'ansible', path: at('outside/tasks.yml'), sha256 } as const;
  expect(await run((session) => runHook(session, tasks))).toMatch(/does not name the hook/);
  expect(shells.exec).not.toHaveBeenCalled();
  expect(await logIn({})).toBe('no failure');
  expect(await run((session) => runHook(session, cluster.hooks[0]!))).toBe('no failure');

  const fetch = (path: string) =>
    run(({ signal }) => fetchSource({ url: pathToFileURL(at(path)).href }, [], 1, signal));
  expect(await fetch('outside/tasks.yml')).toMatch(/does not name .*tasks.yml/);
  expect(await fetch('root/network.yml')).toBe('no failure');

  mkdirSync(at('backups/folder'));
  const open = (path: string, s3 = {}) => run(() => withBackup({ location: at(path), identity: '', s3 }, vi.fn()));
  expect(await open('outside/tasks.yml')).toMatch(/not in the backups' store/);
  expect(await open('backups/folder', { region: 'other' })).toMatch(/not in the backups' store/);
  expect(await open('backups/folder')).toMatch(/is a folder/);
});

test('an empty setting confines, and a misspelt one is refused', () => {
  expect(confinementIn({})).toBeUndefined();
  expect(confinementIn({ KEELSON_ALLOWED_VARS: '' })).toMatchObject({ roots: [], vars: [] });
  expect(() => checkConfinement({ KEELSON_ALLOWED_ROOT: '/srv' })).toThrow('no setting KEELSON_ALLOWED_ROOT');
  expect(() => confinementIn({ KEELSON_ALLOWED_ROOTS: '/srv,clusters' })).toThrow('Entry 2');
});
