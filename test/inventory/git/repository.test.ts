import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { scheduledInput } from '../../../activities/schedules.ts';
import { Secrets } from '../../../activities/secrets.ts';
import { inventorySources, operationId, typedRequest } from '../../../cli/request.ts';
import { planHash } from '../../../cluster/planner/plan.ts';
import { describeSource, type InventoryRequest } from '../../../cluster/request.ts';
import { loadInventory } from '../../../inventory/load.ts';
import { failure } from '../../activities/ssh/fixture.ts';
import { Repository } from '../../repository.ts';
import { folderWith } from '../ansible/folder.ts';
import { BUILT, KUBESPRAY_HOSTS, vaulted, VAULT_PASSWORD } from '../site.ts';

const newWorker = () => vi.stubEnv('XDG_CACHE_HOME', join(folderWith({}), 'a cache'));
beforeEach(() => void newWorker());
afterEach(() => vi.unstubAllEnvs());

function repositoryWith(files: Record<string, string> = {}) {
  const repository = new Repository();
  onTestFinished(() => repository.remove());
  const commit = repository.commit({
    'prod/hosts.ini': KUBESPRAY_HOSTS,
    'prod/group_vars/all/main.yml': stringify({ ...BUILT, ansible_user: 'first' }),
    ...files,
  });
  return { repository, commit, source: { git: repository.folder, path: 'prod' } };
}

const read = async (request: InventoryRequest) => (await loadInventory(request)).spec();
const userIn = async (inventory: InventoryRequest['inventory']) =>
  (await read({ inventory })).spec.hosts[0]!.login.user;

test('a worker with an empty disk reads the hooks, vault and files of the pinned commit, after the branch moved', async () => {
  vi.stubEnv('VAULT', VAULT_PASSWORD);
  const files = (word: string) => ({
    'prod/group_vars/all/vault.yml': vaulted(`ansible_password: ${word}-password`),
    'prod/group_vars/all/more.yml': stringify({
      ansible_become_password: { file: '{{ inventory_dir }}/../sudo' },
      ansible_ssh_common_args: '-o UserKnownHostsFile=known_hosts',
      kube_network_plugin: 'custom_cni',
      custom_cni_manifests: ['network.yml'],
    }),
    'prod/group_vars/all/main.yml': stringify({ ...BUILT, ansible_user: word }),
    'prod/kubeadm.pre_run.d/hook': `#!/bin/sh\necho ${word}\n`,
    'network.yml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${word}, namespace: kube-system}}`,
    sudo: `${word}-sudo\n`,
    known_hosts: word,
  });
  const { repository, commit, source } = repositoryWith(files('first'));
  const { spec, problems } = await read({ inventory: source, vaultPasswords: [{ env: 'VAULT' }] });
  expect(problems).toEqual([]);
  expect(Object.values(spec.cluster.origin.commits!)).toEqual([commit]);
  expect(JSON.stringify(spec)).not.toMatch(/cache\/keelson|first-password/);
  repository.commit(files('second'));

  newWorker();
  const { cluster, hosts, addons } = await new Secrets(spec.cluster.origin).unseal(spec);
  expect(hosts[0]!.login).toMatchObject({ password: 'first-password', sudoPassword: 'first-sudo' });
  expect(readFileSync(hosts[0]!.login.knownHostsFiles[0]!, 'utf8')).toBe('first');
  expect(readFileSync(cluster.hooks[0]!.path, 'utf8')).toContain('echo first');
  expect(readFileSync(fileURLToPath(/file:[^"]+/.exec(JSON.stringify(addons))![0]), 'utf8')).toContain('name: first');
  const changes = [{ host: 'cp1', action: 'join', reason: '' }];
  expect(planHash((await read(spec.cluster.origin)).spec, changes)).toBe(planHash(spec, changes));

  const { autoApprove, scheduled, by, ...nextRun } = scheduledInput(spec.cluster.origin);
  expect((await read(nextRun as never)).spec.hosts[0]!.login.user).toBe('second');
});

test('a ref is a branch, a tag or a whole commit id, and sources are laid over one another', async () => {
  const { repository, commit, source } = repositoryWith();
  repository.git('tag', '--annotate', '--message=One', 'v1');
  repository.git('branch', 'old');
  repository.commit({ 'prod/group_vars/all/main.yml': 'ansible_user: second' });
  expect(await userIn(source)).toBe('second');
  for (const ref of ['v1', 'old', 'refs/heads/old', commit]) expect(await userIn({ ...source, ref })).toBe('first');
  expect(await userIn([source, folderWith({ hosts: 'cp1', 'group_vars/all': 'ansible_user: local' })])).toBe('local');

  expect(await failure(userIn({ ...source, ref: commit.slice(0, 8) }))).toMatch(/^Refused: .*given whole/);
  expect(await failure(userIn({ ...source, ref: 'a'.repeat(40) }))).toMatch(/^NeedsPerson: The commit a+ is not on/);
  repository.git('tag', 'old');
  expect(await failure(userIn({ ...source, ref: 'old' }))).toMatch(/^Refused: .*a branch and a tag/);
});

test("a mistake is named by its place in the repository, and the user's line endings change no file", async () => {
  const { commit, source } = repositoryWith({
    'prod/group_vars/all/zz.yml': '\nkubelet_max_pods: many',
    'prod/kubeadm.pre_run.d/hook': '#!/bin/sh\ntrue\n',
  });
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(folderWith({ config: '[core]\nautocrlf = true' }), 'config'));
  const { spec, problems } = await read({ inventory: source });
  expect(problems).toMatchObject([
    { file: `${source.git}#${commit.slice(0, 12)}/prod/group_vars/all/zz.yml`, line: 2 },
  ]);
  const [hook] = await new Secrets(spec.cluster.origin).unseal(spec.cluster.hooks);
  expect(readFileSync(hook!.path, 'utf8')).toBe('#!/bin/sh\ntrue\n');
});

test('what would be missing, or another on each worker, is refused', async () => {
  const { repository, commit, source } = repositoryWith({
    'prod/group_vars/all/key.yml': `kube_encrypt_secret_data: true\nkube_encrypt_token: "{{ lookup('password', 'key') }}"`,
  });
  expect((await read({ inventory: source })).problems[0]!.message).toMatch(/commit that file/);
  expect(await failure(userIn({ ...source, path: 'staging/hosts' }))).toMatch(/staging\/hosts: The commit has no such/);

  mkdirSync(join(repository.folder, 'prod/host_vars'));
  repository.git('update-index', '--add', '--cacheinfo', `160000,${commit},prod/host_vars`);
  repository.commit();
  expect(await failure(userIn({ ...source, path: 'prod/hosts.ini' }))).toMatch(/host_vars: This is a submodule/);

  symlinkSync(folderWith({ 'a.yml': 'a: 1' }), join(repository.folder, 'prod/group_vars/etcd'));
  repository.commit();
  expect(await failure(userIn(source))).toMatch(/group_vars\/etcd: This link leads out/);
});

test('credentials go to their own remote alone, and into no argument list', async () => {
  const [{ repository: own }, { repository: other }] = [repositoryWith(), repositoryWith()];
  const [git, elsewhere] = [await own.serve('robot:t/ken'), await other.serve('robot:t/ken')];
  const spy = folderWith({ git: '#!/bin/sh\necho "$@" >>"$0.log"\nPATH=${PATH#*:} exec git "$@"' });
  vi.stubEnv('PATH', `${spy}:${process.env.PATH}`);
  expect(await failure(userIn({ git, path: 'prod' }))).toMatch(/^NeedsPerson: Could not read http.*credentials/);

  writeFileSync(join(spy, 'credentials'), `\uFEFF${new URL(git).origin.replace('//', '//robot:t%2Fken@')}\r\n`);
  vi.stubEnv('KEELSON_GIT_CREDENTIALS_FILE', join(spy, 'credentials'));
  expect(await userIn({ git, path: 'prod' })).toBe('first');
  expect(await failure(userIn({ git: elsewhere, path: 'prod' }))).toMatch(/^NeedsPerson/);
  expect(new Set(other.logins)).toEqual(new Set([undefined]));
  expect(readFileSync(join(spy, 'git.log'), 'utf8')).toContain(`fetch`);
  expect(readFileSync(join(spy, 'git.log'), 'utf8')).not.toMatch(/robot|Authorization/);
});

test.each([
  ['git+https://robot:hunter2@git.invalid/ops.git', /no credentials/],
  ['git+https://hunter2@git.invalid/ops.git', /no credentials/],
  ['git+ssh://git:hunter2@git.invalid/ops.git', /no credentials/],
  ['git+https://git.invalid/ops.git?token=hunter2', /no credentials/],
  ['git+ext::true', /A repository is/],
  ['git+--upload-pack=true', /A repository is/],
  ['git+ssh://-oProxyCommand=true/ops', /A repository is/],
  ['git+/srv/ops#--all', /not the name of a branch/],
  ['git+/srv/ops#main:prod/../../up', /leads out/],
])('%s is refused before it is sent anywhere', (typed, message) => {
  const parse = () => inventorySources({ inventory: [typed] });
  expect(parse).toThrow(message);
  expect(parse).not.toThrow(/hunter2/);
});

test('on the command line it is git+URL#REF:PATH, and every branch of one inventory is one cluster', async () => {
  const typed = 'git+git@git.invalid:team/ops.git#release/1:prod/hosts.ini';
  const { inventory, directory } = await typedRequest({ inventory: [typed] });
  expect(inventory).toEqual([{ git: 'git@git.invalid:team/ops.git', ref: 'release/1', path: 'prod/hosts.ini' }]);
  expect([directory, describeSource(inventory[0]!)]).toEqual([undefined, typed]);
  const id = (text: string) => operationId(inventorySources({ inventory: [text] }));
  expect(id(typed)).toMatch(/^prod-/);
  expect(id('git+git@git.invalid:team/ops#:./prod/hosts.ini')).toBe(id(typed));
  expect(id(typed.replace('prod', 'test'))).not.toBe(id(typed));
});
