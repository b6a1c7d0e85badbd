/** systemd's commands. */
import { posix } from 'node:path';
import type { Host } from '../host.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { asLines, complain, linesOf, tool, type Options } from '../tools/options.ts';
import { wildcardSource } from '../tools/patterns.ts';
import { reload, resetFailed, setting, start, stop, systemd, unitOf, type Unit } from './systemd.ts';
import { commandOf, enablingLinks, filesOf, isMasked, parseUnit, readUnit, UNITS, wordsOf } from './unit-files.ts';

const fullName = (name: string): string =>
  /\.(service|timer|target|slice|socket)$/.test(name) ? name : `${name}.service`;

/** A pattern stands for those that systemd holds. */
function namesOf(host: Host, word: string): string[] {
  if (!word.includes('*')) return [fullName(word)];
  return [...systemd(host).units.keys()].filter((name) => new RegExp(`^${wildcardSource(word)}$`).test(name));
}

function fileState(host: Host, { name, settings, transient }: Unit): string {
  if (isMasked(host, name)) return 'masked';
  if (!settings || transient) return transient ? 'transient' : '';
  return enablingLinks(host).some(([, one]) => one === name) ? 'enabled' : settings.WantedBy ? 'disabled' : 'static';
}

/** In systemd's order, which is not the order that they are asked for in. */
const PROPERTIES: Record<string, (unit: Unit, host: Host) => string | number> = {
  MainPID: (unit) => unit.pid,
  NRestarts: (unit) => unit.restarts,
  ExecMainStartTimestamp: ({ startedAt }) => {
    const date = new Date(startedAt ?? 0);
    return startedAt
      ? `${date.toUTCString().slice(0, 3)} ${date.toISOString().slice(0, 19).replace('T', ' ')} UTC`
      : '';
  },
  Id: (unit) => unit.name,
  LoadState: (unit, host) => (isMasked(host, unit.name) ? 'masked' : unit.settings ? 'loaded' : 'not-found'),
  ActiveState: (unit) => unit.state,
  UnitFileState: (unit, host) => fileState(host, unit),
};

function show({ host, out }: Call, options: Options, units: Unit[]): void {
  const asked = options.all('p').flatMap((list) => list.split(','));
  const known = Object.entries(PROPERTIES).filter(([name]) => asked.includes(name));
  if (known.length === 0 || known.length < asked.length) throw new NotSimulated(`systemctl show of ${asked.join()}`);
  const linesFor = (unit: Unit): string[] =>
    known.map(([name, read]) => `${options.has('value') ? '' : `${name}=`}${read(unit, host)}`);
  out(units.map((unit) => asLines(linesFor(unit))).join('\n'));
}

/** A simple service has started once it is forked, whatever then becomes of it. */
async function startAndWait(call: Call, name: string): Promise<number> {
  const { host } = call;
  const unit = unitOf(host, name);
  if (isMasked(host, name)) return complain(call, `Failed to start ${name}: Unit ${name} is masked.`);
  if (!unit.settings) return complain(call, `Failed to start ${name}: Unit ${name} not found.`, 5);
  start(host, unit);
  const type = setting(unit, 'Type');
  if (type === 'oneshot') await host.waitForExit(unit.pid, call.signal);
  const failed = type === 'oneshot' ? unit.state === 'failed' : type === 'notify' && unit.pid === 0;
  return failed ? complain(call, `Job for ${name} failed because the control process exited with error code.`) : 0;
}

async function restart(call: Call, unit: Unit): Promise<number> {
  if (unit.settings) await stop(call.host, unit, call.signal);
  return startAndWait(call, unit.name);
}

const isLoaded = (unit: Unit): boolean => unit.settings !== undefined || unit.state !== 'inactive';

const VERBS: Record<string, (call: Call, unit: Unit) => ReturnType<Program>> = {
  start: (call, { name }) => startAndWait(call, name),
  restart,
  cat(call, { name }) {
    const files = filesOf(call.host, name);
    if (files.length === 0) return complain(call, `No files found for ${name}.`);
    return call.out(files.map((path) => `# ${path}\n${call.read(path)}`).join('\n'));
  },
  'try-restart': (call, unit) => (unit.state === 'active' || !unit.settings ? restart(call, unit) : 0),
  stop: (call, unit) =>
    isLoaded(unit)
      ? stop(call.host, unit, call.signal)
      : complain(call, `Failed to stop ${unit.name}: Unit ${unit.name} not loaded.`, 5),
  'reset-failed': (call, unit) =>
    systemd(call.host).units.has(unit.name)
      ? resetFailed(call.host, unit)
      : complain(call, `Unit ${unit.name} not loaded.`),
};

const FILE_VERBS: typeof VERBS = {
  enable(call, { name }) {
    const { disk } = call.host;
    const settings = readUnit(call.host, name);
    if (!settings) return complain(call, `Failed to enable unit: Unit ${name} does not exist`);
    for (const target of (settings.WantedBy ?? []).flatMap(wordsOf)) {
      const link = `${UNITS}/${target}.wants/${name}`;
      disk.makeFolders(posix.dirname(link));
      if (!disk.lstat(link)) disk.link(link, `${UNITS}/${name}`);
    }
  },
  disable(call, { name }) {
    for (const [path, unit] of enablingLinks(call.host)) if (unit === name) call.host.disk.remove(path);
    if (!readUnit(call.host, name)) return complain(call, `Failed to disable unit: Unit ${name} does not exist`);
  },
  mask: ({ host }, { name }) => void (isMasked(host, name) || host.disk.link(`${UNITS}/${name}`, '/dev/null')),
  unmask: ({ host }, { name }) => void (isMasked(host, name) && host.disk.remove(`${UNITS}/${name}`)),
};

function reboot(host: Host): void {
  host.powerOff();
  void host.world.track(new Promise((resolve) => setTimeout(resolve, host.world.lagMs)).then(() => host.boot()));
}

const systemctl = tool('systemctl q,quiet now no-reload p,property= value version', async (call, options) => {
  const { host } = call;
  const [verb = '', ...words] = options.operands;
  const names = words.flatMap((word) => namesOf(host, word));
  const units = (): Unit[] => names.map((name) => unitOf(host, name));
  async function each(step: (typeof VERBS)[string] | undefined): Promise<number> {
    if (step === undefined) throw new NotSimulated(`systemctl ${call.args.join(' ')}`);
    let code = 0;
    for (const name of names) code = (await step(call, unitOf(host, name))) || code;
    return code;
  }

  if (options.has('version')) return call.out('systemd 257 (257.8-1~deb13u2)\n');
  if (verb === 'daemon-reload') return reload(host);
  if (verb === 'reboot') return reboot(host);
  if (verb === 'show') return show(call, options, units());
  if (verb === 'is-active') {
    if (!options.has('q')) call.out(asLines(units().map(({ state }) => state)));
    return units().some(({ state }) => state === 'active') ? 0 : units().some(isLoaded) ? 3 : 4;
  }
  if (verb === 'stop' && words.includes('kubepods*.slice'))
    for (const { pid, container } of [...host.processes.values()]) if (container) host.kill(pid);
  if (!(verb in FILE_VERBS)) return each(VERBS[verb]);
  const code = await each(FILE_VERBS[verb]);
  if (code === 0 && !options.has('no-reload')) reload(host);
  return code === 0 && options.has('now') ? each(verb === 'enable' ? VERBS.start : VERBS.stop) : code;
});

const run = tool('systemd-run quiet collect unit= setenv= property= on-active= timer-property= +', (call, options) => {
  const { host } = call;
  const delay = options.get('on-active');
  const service = fullName(options.get('unit') ?? '');
  const name = delay === undefined ? service : service.replace(/service$/, 'timer');
  if (isLoaded(unitOf(host, name)))
    return complain(
      call,
      `Failed to start transient service unit: Unit ${name} was already loaded or has a fragment file.`,
    );
  const env = Object.fromEntries(options.all('setenv').map((pair) => pair.split(/=(.*)/s, 2)));
  const transient = { collect: options.has('collect'), argv: options.operands, env };
  const dueAt = delay === undefined ? undefined : Date.now() + Number(delay) * 1000;
  start(host, { ...unitOf(host, name), settings: parseUnit(options.all('property').join('\n')), transient, dueAt });
});

/** Finds a missing program, and a line that is no setting. */
const analyze = tool('systemd-analyze man=', (call, { operands: [verb, ...paths] }) => {
  if (verb !== 'verify') throw new NotSimulated(`systemd-analyze ${verb}`);
  let code = 0;
  for (const path of paths) {
    const text = call.read(path);
    for (const [index, line] of text.replaceAll('\\\n', ' ').split('\n').entries())
      if (/^[^#;[=\s][^=]*$/.test(line)) call.err(`${path}:${index + 1}: Missing '=', ignoring line.\n`);
    for (const [program = ''] of (parseUnit(text).ExecStart ?? []).map((line) => commandOf(line, {}))) {
      if (!call.host.disk.stat(program))
        code = complain(
          call,
          `${posix.basename(path)}: Command ${program} is not executable: No such file or directory`,
        );
    }
  }
  return code;
});

export const SYSTEMD: Record<string, Program> = {
  systemctl,
  'systemd-run': run,
  'systemd-analyze': analyze,
  journalctl: tool('journalctl u,unit= n,lines= o,output= no-pager', (call, options) => {
    const lines = linesOf(systemd(call.host).journal.get(fullName(options.get('u') ?? '')) ?? '');
    call.out(asLines(lines.slice(-Number(options.get('n') ?? Infinity))));
  }),
};
