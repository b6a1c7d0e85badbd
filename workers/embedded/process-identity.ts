import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** A process id alone is not enough: after a crash or a reboot it can be somebody else's. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

function stateAndStart(pid: number): [state: string, started: string] {
  if (process.platform !== 'linux') {
    const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
    const line = execFileSync('ps', ['-o', 'stat=', '-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8', env });
    const [state = '', ...started] = line.trim().split(/\s+/);
    return [state, started.join(' ')];
  }
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return [fields[0] ?? '', `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${fields[19]}`];
}

/** Undefined if the process has ended, even if nobody has reaped it. */
export function identify(pid: number): ProcessIdentity | undefined {
  try {
    const [state, started] = stateAndStart(pid);
    return /^[ZX]/.test(state) ? undefined : { pid, started };
  } catch {
    return undefined;
  }
}

export function isAlive(identity: ProcessIdentity | undefined): identity is ProcessIdentity {
  return identity !== undefined && identify(identity.pid)?.started === identity.started;
}
