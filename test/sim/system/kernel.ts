/** /proc, modules and their parameters, and the programs that deal with processes and mounts. */
import { posix } from 'node:path';
import type { Host } from '../host.ts';
import type { Process } from '../process.ts';
import { NotSimulated, type Program } from '../program.ts';
import { processOf, runProgram } from '../shell/programs.ts';
import { complain, tool } from '../tools/options.ts';

const NEIGHBOURS = {
  'neigh.default.gc_thresh1': 128,
  'neigh.default.gc_thresh2': 512,
  'neigh.default.gc_thresh3': 1024,
};

/** By the first parts of their names. */
type Parameters = Record<string, Record<string, number | string>>;

const BUILT_IN: Parameters = {
  fs: { 'aio-max-nr': 65536, 'file-max': '9223372036854775807' },
  'fs.inotify': { max_user_instances: 128, max_user_watches: 61000 },
  kernel: {
    pid_max: 4194304,
    panic: 0,
    panic_on_oops: 0,
    'keys.root_maxbytes': 25000000,
    'keys.root_maxkeys': 1000000,
  },
  vm: { max_map_count: 65530, overcommit_memory: 0, panic_on_oom: 0 },
  'net.core': { netdev_max_backlog: 1000, somaxconn: 4096 },
  'net.ipv4': { ip_forward: 0, ip_local_reserved_ports: '', ...NEIGHBOURS },
  'net.ipv6': { 'conf.all.forwarding': 0, ...NEIGHBOURS },
};

const MODULES: Record<string, Parameters> = {
  overlay: {},
  br_netfilter: { 'net.bridge': { 'bridge-nf-call-iptables': 1, 'bridge-nf-call-ip6tables': 1 } },
  nf_conntrack: { 'net.netfilter': { nf_conntrack_max: 262144 } },
};

const parameterPath = (name: string): string => `/proc/sys/${name.replaceAll('.', '/')}`;

function offer({ disk }: Host, parameters: Parameters): void {
  for (const [group, values] of Object.entries(parameters)) {
    for (const [name, value] of Object.entries(values)) {
      const path = parameterPath(`${group}.${name}`);
      if (!disk.stat(path)) disk.put(path, `${value}\n`);
    }
  }
}

function linesIn({ disk }: Host, folder: string): string[] {
  const files = [...disk.walk(folder)].filter(([path]) => path.endsWith('.conf'));
  return files.flatMap(([path]) => disk.read(path).match(/^[^#;\s].*/gm) ?? []);
}

export function bootKernel(host: Host): void {
  const { disk } = host;
  for (const folder of ['/proc', '/run', '/tmp']) {
    disk.remove(folder);
    disk.makeFolders(folder);
  }
  disk.put('/proc/meminfo', 'MemTotal:        8131236 kB\n');
  disk.put('/proc/swaps', 'Filename\tType\tSize\tUsed\tPriority\n');
  disk.put('/proc/self/mounts', '/dev/vda1 / ext4 rw,relatime 0 0\ntmpfs /run tmpfs rw 0 0\n');
  offer(host, BUILT_IN);
  for (const module of linesIn(host, '/etc/modules-load.d')) offer(host, MODULES[module] ?? {});
  for (const line of linesIn(host, '/etc/sysctl.d')) {
    const [name = '', value] = line.split(/\s*=\s*/);
    if (disk.stat(parameterPath(name))) disk.put(parameterPath(name), `${value}\n`);
  }
}

export function showProcess({ disk }: Host, { pid, program, argv, env, unit, container }: Process): void {
  const folder = `/proc/${pid}`;
  const files = {
    comm: `${program.slice(0, 15)}\n`,
    cmdline: argv.map((word) => `${word}\0`).join(''),
    environ: Object.entries(env)
      .map(([name, value]) => `${name}=${value}\0`)
      .join(''),
    cgroup: `0::/${container ? `kubepods.slice/cri-containerd-${container.id}.scope` : `system.slice/${unit ?? 'ssh.service'}`}\n`,
    status: `NSpid:\t${pid}${container ? '\t1' : ''}\n`,
  };
  disk.makeFolders(folder);
  for (const [name, content] of Object.entries(files)) disk.write(`${folder}/${name}`, content, 0o444);
  if (unit && argv[0]?.startsWith('/')) disk.link(`${folder}/exe`, argv[0]);
  const mounts = Object.entries(container?.mounts ?? {});
  for (const [inside, outside] of mounts) {
    if (mounts.some(([other]) => inside.startsWith(`${other}/`))) continue;
    disk.makeFolders(posix.dirname(`${folder}/root${inside}`));
    disk.link(`${folder}/root${inside}`, outside);
  }
}

const kill: Program = (call) => {
  const { host } = call;
  const args = [...call.args];
  const signal = args[0] === '-s' ? args.splice(0, 2)[1] : args[0]?.startsWith('-') ? args.shift()!.slice(1) : 'TERM';
  if (args.length === 0) return complain(call, 'kill: usage: kill [-s sigspec | -sigspec] pid', 2);
  let code = 0;
  for (const pid of args) {
    const process = host.processes.get(Number(pid));
    if (process === undefined) code = complain(call, `bash: kill: (${pid}) - No such process`);
    else if (signal === 'HUP' || signal === 'USR2') host.world.daemons[process.program]?.reload?.(host, process);
    else if (signal === 'TERM' || signal === 'KILL') host.kill(process.pid);
    else if (signal !== '0') throw new NotSimulated(`kill with the signal ${signal}`);
  }
  return code;
};

export const KERNEL: Record<string, Program> = {
  kill,
  nproc: (call) => call.out('4\n'),
  uname: tool('uname n r m', (call, { given }) => {
    const answers: Record<string, string> = { n: call.host.name, r: '6.12.48+deb13-amd64', m: 'x86_64' };
    call.out(`${given.map(([name]) => answers[name]).join(' ') || 'Linux'}\n`);
  }),
  modprobe: tool('modprobe dry-run', (call, options) => {
    const [name = ''] = options.operands;
    if (MODULES[name] === undefined) return complain(call, `modprobe: FATAL: Module ${name} not found`);
    if (!options.has('dry-run')) offer(call.host, MODULES[name]);
  }),
  swapoff: tool(
    'swapoff a',
    ({ host: { disk } }) => void disk.put('/proc/swaps', `${disk.read('/proc/swaps').split('\n')[0]}\n`),
  ),
  unshare: tool('unshare mount propagation= +', (call, { operands }) => {
    const process = processOf(call);
    return runProgram({ ...process, run: { ...process.run, mounts: new Map(process.run.mounts) } }, operands, call.env);
  }),
  mount: tool('mount bind t= o=', (call, options) => {
    const { mounts, pid } = processOf(call).run;
    const inMemory = options.get('t') === 'tmpfs';
    if (!mounts || !(options.has('bind') || inMemory)) throw new NotSimulated('a mount of a disk, or not in private');
    const [named = '', folder = ''] = options.operands.map(call.path);
    // Its files end with the process.
    const source = inMemory ? `/proc/${pid}/tmpfs/${mounts.size}` : named;
    if (inMemory) call.host.disk.makeFolders(source, 0o700);
    if (!call.host.disk.stat(source)) return complain(call, `mount: special device ${source} does not exist.`, 32);
    if (!call.host.disk.stat(folder)) return complain(call, `mount: ${folder}: mount point does not exist.`, 32);
    mounts.set(folder, source);
  }),
};
