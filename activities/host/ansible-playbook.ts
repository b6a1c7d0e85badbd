import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ifPresent } from '../../inventory/ansible/files.ts';

const KEPT_CHARACTERS = 64 * 1024;

/**
 * Standard input closes when the worker ends, however it ends. Ansible would go on beside the retry's, and leave its
 * passwords behind, so a watcher then ends its process group and deletes its folder.
 */
const TIED_TO_THE_WORKER = `folder=$1; shift; exec 3<&0 </dev/null
{ read -r _ <&3; trap '' TERM; kill 0; rm -rf "$folder"; } >/dev/null 2>&1 &
exec ansible-playbook "$@" 3<&-`;

export interface Playing {
  /** Holds the files that the arguments name, and is deleted afterwards. */
  folder: string;
  directory: string | undefined;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

/** Returns the end of what it printed, whether or not it succeeded. */
export async function ansiblePlaybook(args: string[], { folder, directory, env, signal }: Playing): Promise<string> {
  const child = spawn('/bin/sh', ['-c', TIED_TO_THE_WORKER, 'sh', folder, ...args], {
    cwd: ifPresent(directory),
    env,
    signal,
    detached: true,
  });
  let said = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => (said = (said + text).slice(-KEPT_CHARACTERS)));
  }
  try {
    await once(child, 'close');
  } finally {
    child.stdin.destroy();
  }
  return said;
}
