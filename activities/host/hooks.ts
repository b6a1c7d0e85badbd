/** Users' own steps. That one has finished is noted on its host, so that a crash does not run it again. */
import { createHash } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JsonObject } from '../../cluster/json.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { LocalRequest } from '../../cluster/request.ts';
import { sh } from '../../cluster/shell.ts';
import type { Hook } from '../../cluster/spec.ts';
import { vaultPassword } from '../../inventory/ansible/vault.ts';
import { InventoryOrigin } from '../../inventory/origin.ts';
import { admitHook } from '../confinement.ts';
import { tail } from '../remote.ts';
import { here, type NodeSession } from '../session.ts';
import { agentSocketOf } from '../ssh/credentials.ts';
import { ansibleLogin } from './ansible-login.ts';
import { ansiblePlaybook } from './ansible-playbook.ts';
import { JobFailed, runJob } from './jobs.ts';

/**
 * What Ansible passes over in an inventory folder. It would otherwise take the hooks themselves for inventories and run
 * them here, and before 2.19 it would leave out `hosts.ini`.
 */
const FOLDER_RULES = {
  ANSIBLE_INVENTORY_IGNORE_REGEX: String.raw`^kubeadm\..+\.d$,^artifacts$`,
  ANSIBLE_INVENTORY_IGNORE: '.pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry,.creds',
};

function sha256(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}

async function runExecutable(session: NodeSession, hook: Hook, key: string, content: Buffer): Promise<void> {
  const { cluster, host, release } = session;
  const path = `${KEELSON.jobs}/${key}/hook`;
  const environment = {
    KEELSON_HOOK: hook.event,
    KEELSON_HOST: host.name,
    KEELSON_NODE: host.nodeName,
    KEELSON_KUBERNETES_VERSION: release.kubernetes,
  };
  const variables = Object.entries(environment).map(([name, value]) => `${name}=${value}`);
  await runJob(here(session), {
    key,
    what: `run the hook ${hook.path}`,
    prepare: () => sh`printf %s ${content.toString('base64')} | base64 -d >${path}; chmod 700 ${path}
PATH=${cluster.binDir}:$PATH env ${variables} ${path}`,
  }).catch((error: unknown) => {
    throw error instanceof JobFailed ? new NeedsPerson(`${error.message}\nResume to run it again, or skip it.`) : error;
  });
}

async function runTasks(session: NodeSession, hook: Hook, key: string, request: LocalRequest): Promise<void> {
  const { host, signal } = session;
  const done = `${KEELSON.jobs}/${key}/done`;
  const finished = async (): Promise<boolean> => (await here(session).ask(sh`[[ -e ${done} ]]`)).code === 0;
  if (await finished()) return;
  // Ansible knows nothing of the lease, so this is what checks it.
  await here(session).change(`run the hook ${hook.path}`, sh`mkdir -p ${`${KEELSON.jobs}/${key}`}`);
  const folder = await mkdtemp(join(tmpdir(), 'keelson-hook-'));
  try {
    const write = async (name: string, value: unknown): Promise<string> => {
      await writeFile(join(folder, name), JSON.stringify(value), { mode: 0o600 });
      return join(folder, name);
    };
    // The last task marks the host, which holds even if this worker dies before it hears of that.
    const tasks: JsonObject[] = [
      { 'ansible.builtin.include_tasks': { file: hook.path } },
      { 'ansible.builtin.raw': sh`mkdir -p ${`${KEELSON.jobs}/${key}`} && touch ${done}`.source },
    ];
    const play = { hosts: 'all', become: true, vars: { kubeadm_hook: hook.event }, tasks };
    const { inventory, vars = [], defaults = {}, vaultPasswords = [], directory } = request;
    const extra = await Promise.all(
      [vars]
        .flat()
        .map(async (one, index) =>
          typeof one === 'string' ? one : `@${await write(`${index}.json`, plainOnly(one))}`,
        ),
    );
    const vaults = await Promise.all(
      vaultPasswords.map(async (ref, index) => {
        if ('file' in ref) return ref.file;
        await writeFile(join(folder, `vault-${index}`), await vaultPassword(ref, folder), { mode: 0o600 });
        return join(folder, `vault-${index}`);
      }),
    );
    const args = [
      ...[inventory].flat().map((source) => `--inventory=${source}`),
      ...extra.map((source) => `--extra-vars=${source}`),
      `--extra-vars=@${await write('login.json', ansibleLogin(host.login, defaults))}`,
      ...vaults.map((file) => `--vault-password-file=${file}`),
      `--limit=${host.name}`,
      await write('play.json', [play]),
    ];
    const env = { ...process.env, ...FOLDER_RULES, SSH_AUTH_SOCK: agentSocketOf(host.login) };
    const output = tail(await ansiblePlaybook(args, { folder, directory, env, signal }));
    // Ansible also succeeds when it finds no such host.
    if (await finished()) return;
    throw new NeedsPerson(
      `${host.name}: the hook ${hook.path} did not finish.\n${output}\nResume to run it again, or skip it.`,
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Ansible would take a reference to a secret for the secret. The login is passed by itself. */
function plainOnly(vars: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(vars).filter(([name, value]) => !(name.startsWith('ansible_') && value instanceof Object)),
  );
}

export async function runHook(session: NodeSession, hook: Hook): Promise<void> {
  await admitHook(session.host.name, hook);
  const content = await readFile(hook.path).catch(() => undefined);
  if (content === undefined || sha256(content) !== hook.sha256) {
    throw new NeedsPerson(
      `The hook ${hook.path} is not the one that was approved. Put it back and resume, skip it, or cancel and run the command again to approve the new one.`,
    );
  }
  const origin = await InventoryOrigin.of(session.cluster.origin);
  // An upgrade through several minors fires the same hook on the same host once for each. Its key is the same on every
  // worker, wherever that keeps a repository's files.
  const key = `hook-${sha256(JSON.stringify([session.lease?.runId, origin.name(hook), session.release])).slice(0, 16)}`;
  if (hook.kind === 'executable') await runExecutable(session, hook, key, content);
  else await runTasks(session, hook, key, origin.local);
}
