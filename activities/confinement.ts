/**
 * Whoever may use the task queue can schedule an activity with a spec of their own making. So a confined worker reads
 * the inventory that the spec claims to come from, and uses no login, secret, hook or file that the inventory lacks.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { S3Settings } from '../cluster/backup/settings.ts';
import { canonical, same, type Json } from '../cluster/json.ts';
import type { Login } from '../cluster/login.ts';
import { NeedsPerson } from '../cluster/problem.ts';
import type { SecretRef } from '../cluster/request.ts';
import { sealsIn } from '../cluster/sealed.ts';
import type { Hook } from '../cluster/spec.ts';
import { confinementIn, isInside, notAllowed } from '../inventory/confinement/policy.ts';
import { nameOfSecret } from '../inventory/confinement/request.ts';
import { isWithin } from '../inventory/disk.ts';
import { leavesOf } from '../inventory/sealing.ts';
import { absolutePlace } from './backup/store.ts';
import type { Secrets } from './secrets.ts';
import type { Shells } from './ssh/shell.ts';

/** What an inventory names on the worker. */
interface Named {
  logins: Set<string>;
  secrets: Set<string>;
  hooks: Set<string>;
  files: string[];
  paths: Set<string>;
}

const REMEMBERED_RUNS = 20;

const current = new AsyncLocalStorage<{ secrets: Secrets; run: string; fresh?: Promise<Named> }>();
/** Reading a large inventory takes seconds, and an operation has hundreds of activities. */
const remembered = new Map<string, Named>();

function wayIn(login: Login): string {
  const withoutPasswords = (hop: object): object => ({ ...hop, password: null, passphrase: null, sudoPassword: null });
  return canonical({ ...withoutPasswords(login), jumps: login.jumps.map(withoutPasswords) });
}

const hookOn = (host: string, { event, path, kind }: Hook): string => canonical([host, event, path, kind]);

async function read(secrets: Secrets): Promise<Named> {
  const inventory = await secrets.inventory();
  const { origin } = inventory;
  const { cluster, ...rest } = inventory.spec().spec;
  // The request is a part of the spec, and vouches for nothing.
  const spec = origin.unseal({ ...rest, cluster: { ...cluster, origin: null } });
  const refs = [...sealsIn(JSON.stringify([spec, inventory.backup(false)])).values()];
  const texts = leavesOf(spec as unknown as Json).map(({ leaf }) => leaf);
  return {
    logins: new Set(spec.hosts.map(({ login }) => wayIn(login))),
    secrets: new Set(refs.flatMap((ref) => ('variable' in ref || 'checkout' in ref ? [] : nameOfSecret(ref)))),
    hooks: new Set(spec.hosts.flatMap(({ name }) => spec.cluster.hooks.map((hook) => hookOn(name, hook)))),
    files: texts.filter((text) => text.startsWith('file:///')).map((url) => fileURLToPath(url)),
    paths: new Set(texts.filter((text) => /^\/.*$/.test(text))),
  };
}

async function admit(what: string, isNamed: (named: Named) => boolean): Promise<void> {
  const activity = current.getStore();
  if (activity === undefined) return;
  const known = remembered.get(activity.run);
  if (known !== undefined && isNamed(known)) return;
  const named = await (activity.fresh ??= read(activity.secrets));
  if (!isNamed(named)) {
    throw new NeedsPerson(
      `This worker is confined, and the inventory does not name ${what}. If it did when the operation began, put that back.`,
    );
  }
  remembered.set(activity.run, named);
  for (const run of [...remembered.keys()].slice(0, -REMEMBERED_RUNS)) remembered.delete(run);
}

/** Runs an activity's body. On a worker that is not confined, it and every `admit…` below do nothing more. */
export async function confined<T>(
  secrets: Secrets,
  shells: Shells,
  runId: string | undefined,
  body: (shells: Shells) => Promise<T>,
): Promise<T> {
  if (confinementIn() === undefined) return body(shells);
  const activity = { secrets, run: canonical([runId, (await secrets.origin()).pinned]) };
  const guarded: Shells = {
    async exec(login, script, options) {
      const way = wayIn(login);
      await current.run(activity, admit, `this way to ${login.address}`, ({ logins }) => logins.has(way));
      return shells.exec(login, script, options);
    },
    close: () => shells.close(),
  };
  return current.run(activity, body, guarded);
}

export function admitSecret(ref: SecretRef): Promise<void> {
  return admit(`the secret ${nameOfSecret(ref)}`, ({ secrets }) => secrets.has(nameOfSecret(ref)));
}

export function admitHook(host: string, hook: Hook): Promise<void> {
  return admit(`the hook ${hook.path}`, ({ hooks }) => hooks.has(hookOn(host, hook)));
}

/** For a file of the worker's that the spec names as a `file:` URL, or that is in a folder so named. */
export function admitFile(path: string): Promise<void> {
  return admit(path, ({ files }) => files.some((named) => isWithin(path, named)));
}

/** For a path that the inventory gives for its hosts, such as a registry's certificate, and that the worker uses too. */
export function admitPath(path: string): Promise<void> {
  return admit(path, ({ paths }) => paths.has(path));
}

/** A backup is read from the inventory's own store, or from a file in the worker's roots. */
export async function admitBackup(location: string, s3: S3Settings): Promise<void> {
  const secrets = current.getStore()?.secrets;
  if (secrets === undefined || isInside(location, confinementIn()?.roots ?? [])) return;
  const inventory = await secrets.inventory();
  const { identity, ...sealed } = inventory.backup();
  const own = await secrets.unseal(sealed);
  const store = own.store && absolutePlace(own.store, inventory.origin.local.directory);
  const inStore = posix.dirname(location) === store && !posix.basename(location).startsWith('.');
  if (!inStore || !same(s3, own.s3)) throw notAllowed(`${location}, which is not in the backups' store`, 'ROOTS');
}
