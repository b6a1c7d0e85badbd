/** Finds programs on the disk, and runs them. */
import { type Bytes, DiskError } from '../disk.ts';
import { type Call, NotSimulated } from '../program.ts';
import { bash } from './bash.ts';
import { absolute, type Process } from './shell.ts';
import { descriptorAt } from './streams.ts';

const PROCESS = Symbol('process');

/** What `bash` inherits from the program that started it. */
export function processOf(call: Call): Process {
  const { host, signal, umask, [PROCESS]: process } = call as Call & { [PROCESS]: Process };
  return { run: process.run, fds: process.fds, cwd: process.cwd, host, signal, umask };
}

export function findProgram({ host, cwd }: Process, name: Bytes, searchPath = '/usr/bin:/bin'): Bytes | undefined {
  const candidates = name.includes('/') ? [name] : searchPath.split(':').map((folder) => `${folder || '.'}/${name}`);
  return candidates.find((path) => {
    const inode = host.disk.stat(absolute(cwd, path));
    return inode?.kind === 'file' && (inode.mode & 0o111) !== 0;
  });
}

export function mounted({ run, cwd }: Pick<Process, 'run' | 'cwd'>, name: Bytes): string {
  const path = absolute(cwd, name);
  for (const [folder, source] of run.mounts ?? [])
    if (`${path}/`.startsWith(`${folder}/`)) return source + path.slice(folder.length);
  return path;
}

function callOf(process: Process, args: Bytes[], env: Call['env'], version?: string): Call & { [PROCESS]: Process } {
  const { run, host, fds, cwd, umask, signal } = process;
  return {
    [PROCESS]: process,
    host,
    args,
    env,
    umask,
    version,
    signal,
    path: (name) => mounted(process, name),
    read(name) {
      if (name === '/dev/null') return '';
      const fd = name === '-' ? 0 : descriptorAt(name);
      if (fd === undefined) return host.disk.read(mounted(process, name));
      const stream = fds.get(fd);
      if (stream === undefined) throw new DiskError('ENOENT', name);
      return stream.take();
    },
    out: (text) => void fds.get(1)?.write?.(text),
    err: (text) => void fds.get(2)?.write?.(text),
    descriptor: (fd) => fds.get(fd),
    run: (argv, changes) =>
      runProgram({ run, host, fds, cwd, umask, signal: changes?.signal ?? signal }, argv, changes?.env ?? env),
  };
}

/** These are files too, which programs such as `timeout` and `xargs` can run. */
const ALSO_PROGRAMS = new Set(['true', 'false', 'echo', 'printf', 'test']);

export async function runProgram(process: Process, argv: Bytes[], env: Call['env']): Promise<number> {
  const { host, run, signal, cwd, fds } = process;
  const [name = '', ...args] = argv;
  await host.world.beforeProgram?.(host, argv, run.pid);
  signal.throwIfAborted();
  host.tick();

  const path = findProgram(process, name, env.PATH);
  if (path === undefined) {
    if (ALSO_PROGRAMS.has(name)) return bash(callOf(process, ['-c', '"$0" "$@"', ...argv], env));
    const exists = name.includes('/') && host.disk.stat(absolute(cwd, name)) !== undefined;
    const reason = exists
      ? 'Permission denied'
      : name.includes('/')
        ? 'No such file or directory'
        : 'command not found';
    fds.get(2)?.write?.(`bash: ${name}: ${reason}\n`);
    return exists ? 126 : 127;
  }

  const content = host.disk.read(absolute(cwd, path));
  if (/^#! ?(\/usr)?\/bin\/(env )?(ba)?sh\n/.test(content)) return bash(callOf(process, [path, ...args], env));
  const [, simulated = '', version] = /^#!simulated (\S+) (.*)/.exec(content) ?? [];
  const program = host.programs[simulated];
  if (program === undefined) throw new NotSimulated(`The program ${path}, run as: ${argv.join(' ').slice(0, 200)}`);
  try {
    return (await program(callOf(process, args, env, version || undefined))) ?? 0;
  } catch (error) {
    if (!(error instanceof DiskError)) throw error;
    fds.get(2)?.write?.(`${simulated}: ${error.message}\n`);
    return 1;
  }
}
