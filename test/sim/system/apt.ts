/** A few packages, and a repository that has a later kernel. */
import type { Host } from '../host.ts';
import { executable, NotSimulated, type Call, type Program } from '../program.ts';
import { slot } from '../state.ts';
import { asLines, complain, tool } from '../tools/options.ts';
import { IPTABLES } from './iptables.ts';

const REPOSITORY: Record<string, { version: string; programs: string[] }> = {
  conntrack: { version: '1:1.4.8-2', programs: ['conntrack'] },
  iptables: { version: '1.8.11-2', programs: Object.keys(IPTABLES) },
  kmod: { version: '34.2-2', programs: ['modprobe'] },
  'linux-image-amd64': { version: '6.12.57-1', programs: [] },
};

export const packages = slot('packages', () => new Map<string, { version: string; status: string; held?: boolean }>());

function unpack(host: Host, name: string, status: string): void {
  const { version, programs } = REPOSITORY[name]!;
  for (const program of programs) host.disk.put(`/usr/bin/${program}`, executable(program), 0o755);
  packages(host).set(name, { version, status });
}

export function installBasePackages(host: Host): void {
  for (const name of Object.keys(REPOSITORY)) unpack(host, name, 'installed');
  packages(host).set('linux-image-amd64', { version: '6.12.48-1', status: 'installed' });
}

/** dpkg runs as a program of its own, so that power can fail between unpacking and configuring. */
function install(call: Call, names: string[]): number | Promise<number> {
  const { host } = call;
  const unknown = names.find((name) => REPOSITORY[name] === undefined);
  if (unknown) return complain(call, `E: Unable to locate package ${unknown}`, 100);
  const due = names.filter((name) => packages(host).get(name)?.version !== REPOSITORY[name]!.version);
  for (const name of due) unpack(host, name, 'unpacked');
  return call.run(['dpkg', '--configure', '--pending']);
}

const aptGet = tool(
  'apt-get yes quiet o= no-install-recommends allow-downgrades allow-change-held-packages',
  (call, options) => {
    const [verb, ...names] = options.operands;
    const own = packages(call.host);
    if (verb === 'update' || verb === 'autoclean') return 0;
    if ([...own.values()].some(({ status }) => status !== 'installed'))
      return complain(
        call,
        "E: dpkg was interrupted, you must manually run 'dpkg --configure -a' to correct the problem.",
        100,
      );
    if (verb === 'install') return install(call, names);
    if (verb === 'dist-upgrade')
      return install(
        call,
        [...own.keys()].filter((name) => !own.get(name)!.held),
      );
    if (verb !== 'remove') throw new NotSimulated(`apt-get ${verb}`);
    for (const name of names.filter((one) => own.delete(one)))
      for (const program of REPOSITORY[name]!.programs) call.host.disk.remove(`/usr/bin/${program}`);
  },
);

export const APT: Record<string, Program> = {
  'apt-get': aptGet,
  'apt-mark': tool('apt-mark', (call, { operands: [verb, ...names] }) => {
    for (const [name, one] of packages(call.host)) {
      if (verb === 'showhold' && one.held) call.out(`${name}\n`);
      if (names.includes(name)) one.held = verb === 'hold';
    }
  }),
  dpkg: tool('dpkg force-confdef force-confold configure pending', ({ host }) => {
    for (const one of packages(host).values()) one.status = 'installed';
  }),
  'dpkg-query': tool('dpkg-query show showformat= search', (call, options) => {
    if (options.has('search')) {
      const [path] = options.operands;
      const has = (name: string): boolean => REPOSITORY[name]!.programs.some((one) => `/usr/bin/${one}` === path);
      const owner = [...packages(call.host).keys()].find(has);
      return owner
        ? call.out(`${owner}: ${path}\n`)
        : complain(call, `dpkg-query: no path found matching pattern ${path}`);
    }
    if (options.get('showformat') !== '${db:Status-Status} ${Package} ${Version}\\n' || options.operands.length > 0)
      throw new NotSimulated(`dpkg-query ${call.args.join(' ')}`);
    call.out(asLines([...packages(call.host)].map(([name, { status, version }]) => `${status} ${name} ${version}`)));
  }),
};
