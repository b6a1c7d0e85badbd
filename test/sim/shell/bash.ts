import type { Bytes } from '../disk.ts';
import type { Call } from '../program.ts';
import { runToEnd } from './interpret.ts';
import { takeOptions } from './options.ts';
import { parse } from './parse.ts';
import { processOf } from './programs.ts';
import { type Process, Shell } from './shell.ts';

export function startShell(process: Process, env: Record<string, Bytes>): Shell {
  const shell = new Shell(process);
  for (const [name, value] of Object.entries(env)) shell.set(name, value, true);
  shell.set('PWD', shell.cwd, true);
  shell.set('BASH', '/usr/bin/bash', false);
  return shell;
}

/** Runs a file, the text after `-c`, or standard input. */
export async function bash(call: Call): Promise<number> {
  const shell = startShell(processOf(call), call.env);
  try {
    const args = call.args.slice(call.args[0] === '--norc' ? 1 : 0);
    const mode = takeOptions(shell, args, 'cs');
    if (args[0] === '--') args.shift();
    const file = mode === '' ? args[0] : undefined;
    if (file !== undefined && !file.startsWith('/dev/') && !call.host.disk.stat(call.path(file))) {
      shell.complain(`${file}: No such file or directory`);
      return 127;
    }
    const source = mode === 'c' ? (args.shift() ?? '') : call.read(file ?? '-');
    if (mode !== 's') shell.name = args.shift() ?? shell.name;
    shell.args = args;
    return await runToEnd(shell, parse(source));
  } finally {
    shell.fds.closeAll();
  }
}
