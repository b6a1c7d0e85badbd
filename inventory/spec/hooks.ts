import { createHash } from 'node:crypto';
import { accessSync, constants, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import type { Hook } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { HOOK_EVENTS } from '../variables/rollout.ts';
import type { Name } from '../variables/table.ts';

interface Found {
  event: string;
  path: string;
}

/** Hidden entries are switched off, and a folder that is not there holds nothing. */
function entriesOf(folder: string, type: 'isFile' | 'isDirectory'): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.') && statSync(join(folder, name), { throwIfNoEntry: false })?.[type]())
    .sort()
    .map((name) => join(folder, name));
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function discover(scope: Scope): Found[] {
  const within = (name: 'kubeadm_plugins_dir' | 'kubeadm_hooks_dir'): string[] => {
    const folder = scope.peek(name) as string | undefined;
    return folder === undefined ? [] : entriesOf(resolve(scope.source.directory, folder), 'isDirectory');
  };
  const inFolder = (folder: string, event: string): Found[] =>
    entriesOf(folder, 'isFile').map((path) => ({ event, path }));

  // ansible-kubeadm orders its plugins' files by their own names first.
  const plugins = within('kubeadm_plugins_dir')
    .flatMap((plugin) => entriesOf(plugin, 'isDirectory'))
    .flatMap((folder) => inFolder(folder, basename(folder)))
    .sort((a, b) => Buffer.compare(Buffer.from(basename(a.path)), Buffer.from(basename(b.path))));
  const folders = within('kubeadm_hooks_dir').flatMap((folder) => {
    const event = /^kubeadm\.(.+)\.d$/.exec(basename(folder))?.[1];
    return event === undefined || event === 'plugins' ? [] : inFolder(folder, event);
  });
  const listed = HOOK_EVENTS.flatMap((event) => {
    const own = scope.peek(`kubeadm_hooks_${event}` as Name & `kubeadm_hooks_pre_${string}`) ?? [];
    const paths = event === 'post_nodes_upgrade' ? [...own, ...scope.peek('post_upgrade_hooks')] : own;
    return paths.map((path) => ({ event, path: resolve(scope.source.directory, path) }));
  });
  return [...plugins, ...folders, ...listed];
}

function hookAt(scope: Scope, { event, path }: Found): Hook[] {
  const report = (severity: 'error' | 'warning', message: string, remedy: string): Hook[] => {
    scope.reader.findings.add({ severity, message, remedy, file: path });
    return [];
  };
  if (!HOOK_EVENTS.includes(event)) {
    return report(
      'warning',
      `There is no hook "${event}", so this file never runs.`,
      'See docs/variables.md for their names.',
    );
  }
  if (event.endsWith('_proxy_upgrade_haproxy')) {
    const message = `${event} never runs: it marks a move from Docker's proxy to HAProxy's package, and Keelson uses neither.`;
    return report(
      'warning',
      message,
      `Remove it, or make it a ${event.replace('proxy_upgrade_haproxy', 'apiserver_proxy')} hook.`,
    );
  }
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    scope.refuse(
      [`kubeadm_hooks_${event}` as Name, 'post_upgrade_hooks'],
      `The ${event} hook ${path} is not a file.`,
      'Correct the path.',
    );
    return [];
  }
  const content = readFileSync(path);
  const kind = /\.ya?ml$/.test(path) ? 'ansible' : 'executable';
  if (kind === 'executable' && !isExecutable(path)) {
    // Task files keep their templates beside them, and those are not hooks.
    if (!content.subarray(0, 2).equals(Buffer.from('#!'))) return [];
    return report(
      'warning',
      `This script is not executable, so ${event} does not run it.`,
      'If it is a hook, run chmod +x on it.',
    );
  }
  const folders = (process.env.PATH ?? '').split(delimiter);
  if (kind === 'ansible' && !folders.some((folder) => isExecutable(join(folder, 'ansible-playbook')))) {
    const remedy = 'Install Ansible where the worker runs, or turn the hook into an executable.';
    report('error', `This ${event} hook is a file of Ansible tasks, and ansible-playbook is not on the PATH.`, remedy);
  }
  return [{ event, path, kind, sha256: createHash('sha256').update(content).digest('hex') }];
}

export function hooksOf(scope: Scope): Hook[] {
  try {
    return discover(scope).flatMap((found) => hookAt(scope, found));
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    const message = `Keelson looks for hooks here, and cannot read it (${code}).`;
    scope.reader.findings.add({ severity: 'error', message, remedy: 'Make it readable.', file: path });
    return [];
  }
}
