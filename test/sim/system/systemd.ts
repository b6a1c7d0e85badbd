/** Services and timers. A unit that systemd holds keeps its old settings until a reload. */
import { sh } from '../../../cluster/shell.ts';
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';
import { Crash, type Exit, type Process } from '../process.ts';
import { runAs } from '../script.ts';
import { slot } from '../state.ts';
import { commandOf, enablingLinks, environmentOf, readUnit, wordsOf, type Settings } from './unit-files.ts';

export interface Unit {
  name: string;
  /** Absent once its file has gone. */
  settings?: Settings;
  state: 'inactive' | 'activating' | 'active' | 'failed';
  pid: number;
  restarts: number;
  startedAt?: number;
  /** When a service starts again, or a timer fires. */
  dueAt?: number;
  /** Of `systemd-run`. With `collect`, it is forgotten even if it fails. */
  transient?: { collect: boolean; argv: Bytes[]; env: Record<string, Bytes> };
}

export const systemd = slot('systemd', () => ({ units: new Map<string, Unit>(), journal: new Map<string, Bytes>() }));

const JOURNAL_BYTES = 4000;
const terminators = new WeakMap<Process, AbortController>();

export const setting = (unit: Unit, name: string): Bytes | undefined => unit.settings?.[name]?.at(-1);

function log(host: Host, { name }: Unit, text: Bytes): void {
  const { journal } = systemd(host);
  journal.set(name, ((journal.get(name) ?? '') + text).slice(-JOURNAL_BYTES));
}

/** The one that systemd holds, or else what the disk has now. */
export function unitOf(host: Host, name: string): Unit {
  return (
    systemd(host).units.get(name) ?? { name, settings: readUnit(host, name), state: 'inactive', pid: 0, restarts: 0 }
  );
}

export function reload(host: Host): void {
  const { units } = systemd(host);
  for (const unit of units.values()) {
    if (unit.state === 'inactive') units.delete(unit.name);
    else if (!unit.transient) unit.settings = readUnit(host, unit.name);
  }
  for (const [, name] of enablingLinks(host)) units.set(name, unitOf(host, name));
}

function settle(host: Host, unit: Unit, state: Unit['state']): void {
  Object.assign(unit, { state, pid: 0, dueAt: undefined });
  const isEnabled = (): boolean => enablingLinks(host).some(([, name]) => name === unit.name);
  const unused = state === 'inactive' ? !isEnabled() : state === 'failed' && unit.transient?.collect;
  if (unused) systemd(host).units.delete(unit.name);
}

const restartMs = (unit: Unit): number => parseFloat(setting(unit, 'RestartSec') ?? '0.1') * 1000;

function exited(host: Host, unit: Unit, { code, output }: Exit): void {
  log(host, unit, code === 0 ? output : `${output}${unit.name}: Main process exited, status=${code}\n`);
  const restart = setting(unit, 'Restart');
  if (restart === 'always' || (restart === 'on-failure' && code !== 0))
    Object.assign(unit, { state: 'activating', pid: 0, dueAt: Date.now() + restartMs(unit) });
  else settle(host, unit, code !== 0 ? 'failed' : setting(unit, 'RemainAfterExit') === 'yes' ? 'active' : 'inactive');
}

function spawn(host: Host, unit: Unit): Process {
  const env = unit.transient?.env ?? environmentOf(host, unit.settings ?? {});
  if (env === undefined) throw new Crash('Failed to load environment files: No such file or directory');
  const argv = unit.transient?.argv ?? commandOf(setting(unit, 'ExecStart') ?? '', env);
  const [path = ''] = argv;
  const content = path.startsWith('/') ? host.disk.text(path) : '';
  if (content === undefined) throw new Crash(`Failed at step EXEC spawning ${path}: No such file or directory`);
  const [, program = '', version] = /^#!simulated (\S+) (.*)/.exec(content) ?? [];
  if (host.world.daemons[program]) return host.spawn({ program, version, argv, env, unit: unit.name });
  const process = host.spawn({ program: 'bash', argv, env, unit: unit.name });
  const terminator = new AbortController();
  terminators.set(process, terminator);
  void runAs(host, process.pid, sh`${argv}`.source, { env, terminate: terminator.signal });
  return process;
}

function launch(host: Host, unit: Unit): void {
  const isOneShot = setting(unit, 'Type') === 'oneshot';
  Object.assign(unit, { state: isOneShot ? 'activating' : 'active', startedAt: Date.now(), dueAt: undefined });
  try {
    unit.pid = spawn(host, unit).pid;
    log(host, unit, `Started ${unit.name}.\n`);
  } catch (error) {
    if (!(error instanceof Crash)) throw error;
    exited(host, unit, { code: 1, output: `${error.message}\n` });
  }
}

/** With the units that it wants. A timer with a calendar becomes active, and never fires. */
export function start(host: Host, unit: Unit): void {
  if (unit.state === 'active' || unit.pid !== 0 || !unit.settings) return;
  systemd(host).units.set(unit.name, unit);
  Object.assign(unit, { state: 'active', restarts: 0 });
  for (const name of (unit.settings.Wants ?? []).flatMap(wordsOf)) start(host, unitOf(host, name));
  if (unit.name.endsWith('.service')) launch(host, unit);
}

/** A script gets SIGTERM, and is waited for. */
export async function stop(host: Host, unit: Unit, signal: AbortSignal): Promise<void> {
  if (unit.state === 'inactive' || unit.state === 'failed') return;
  const process = host.processes.get(unit.pid);
  const terminator = process && terminators.get(process);
  if (terminator) {
    terminator.abort();
    await host.waitForExit(process.pid, signal);
  }
  settle(host, unit, 'inactive');
  if (process) host.kill(process.pid);
}

export function resetFailed(host: Host, unit: Unit): void {
  unit.restarts = 0;
  if (unit.state === 'failed') settle(host, unit, 'inactive');
}

export function processEnded(host: Host, process: Process, exit: Exit): void {
  const unit = systemd(host).units.get(process.unit ?? '');
  if (unit?.pid !== process.pid || !host.on) return;
  exited(host, unit, terminators.get(process)?.signal.aborted ? { ...exit, code: 0 } : exit);
}

export function bootUnits(host: Host): void {
  Object.assign(systemd(host), { units: new Map(), journal: new Map() });
  reload(host);
  for (const [, name] of enablingLinks(host)) start(host, unitOf(host, name));
}

export function tickUnits(host: Host): void {
  for (const unit of systemd(host).units.values()) {
    const late = Date.now() - (unit.dueAt ?? Infinity);
    if (late < 0) continue;
    if (unit.name.endsWith('.timer')) {
      settle(host, unit, 'inactive');
      start(host, { ...unit, name: unit.name.replace(/timer$/, 'service') });
      continue;
    }
    launch(host, unit);
    // One that still fails would have failed at each turn in between.
    unit.restarts += unit.pid === 0 ? 1 + Math.floor(late / restartMs(unit)) : 1;
  }
}
