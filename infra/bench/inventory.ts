import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import { VARIABLES } from '../../inventory/variables/table.ts';

const HOSTS = 5000;
/** Kubespray's sample inventory sets about this many, nearly all to their defaults, and people keep a copy of it. */
const SAMPLE_VARIABLES = 125;
const TARGET = { seconds: 3, megabytes: 300, speedUp: 5 };
const CLI = 'dist/cli/main.js';
const REPORT_PEAK = `import{writeFileSync}from'node:fs';process.on('exit',()=>writeFileSync(process.env.PEAK_FILE,String(process.resourceUsage().maxRSS)))`;

const rounds = Number(parseArgs({ options: { rounds: { type: 'string', default: '3' } } }).values.rounds);

const OWN_VARIABLES = {
  ansible_user: 'ops',
  kube_version: '1.34.3',
  kube_network_plugin: 'cni',
  kube_pods_subnet: '10.128.0.0/10',
  kube_service_addresses: '10.96.0.0/16',
  ip: '{{ ansible_host }}',
  node_labels: { 'example.com/rack': '{{ site_rack }}' },
};

function sampleVariables(): object {
  const defaults = [...VARIABLES].flatMap(([name, { defaults }]) =>
    defaults.kubespray === undefined ? [] : [[name, defaults.kubespray] as const],
  );
  return Object.fromEntries(defaults.slice(0, SAMPLE_VARIABLES));
}

function writeInventory(folder: string, variables: object): string {
  const names = Array.from({ length: HOSTS }, (_item, at) => `node${at}`);
  const racks = Array.from({ length: HOSTS / 50 }, (_item, at) => `rack${at}`);
  const lines = [
    ...names.map((name, at) => `${name} ansible_host=10.1.${Math.floor(at / 250)}.${(at % 250) + 1}`),
    ...['[kube_control_plane]', ...names.slice(0, 3), '[etcd:children]', 'kube_control_plane'],
    ...racks.flatMap((rack, at) => [
      `[${rack}]`,
      ...names.slice(at * 50, at * 50 + 50),
      `[${rack}:vars]`,
      `site_rack=${rack}`,
    ]),
    ...['[kube_node:children]', ...racks, '[k8s_cluster:children]', 'kube_control_plane', 'kube_node'],
  ];
  mkdirSync(join(folder, 'group_vars'), { recursive: true });
  writeFileSync(join(folder, 'group_vars/all.yml'), stringify(variables, { version: '1.1' }));
  writeFileSync(join(folder, 'hosts.ini'), lines.join('\n'));
  return join(folder, 'hosts.ini');
}

/** In seconds. `cpu` counts every thread, and changes little when the machine is busy. */
interface Times {
  wall: number;
  cpu: number;
}

/** The medians. Undefined if the program is not installed. */
function time(command: string[], env: Record<string, string> = {}): Times | undefined {
  const runs: Times[] = [];
  for (let round = 0; round < rounds; round++) {
    const { status, stderr } = spawnSync('bash', ['-c', 'TIMEFORMAT="%R %U %S"; time "$@"', 'bash', ...command], {
      env: { ...process.env, LC_ALL: 'C.UTF-8', ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
    });
    if (status === 127) return undefined;
    if (status !== 0) throw new Error(`${command.join(' ')} failed:\n${stderr.slice(-2000)}`);
    const [wall = NaN, user = NaN, system = NaN] = stderr.trim().split(/\s/).slice(-3).map(Number);
    runs.push({ wall, cpu: user + system });
  }
  const median = (key: keyof Times): number =>
    runs.map((run) => run[key]).sort((a, b) => a - b)[Math.floor(rounds / 2)] ?? NaN;
  return { wall: median('wall'), cpu: median('cpu') };
}

const shown = ({ wall, cpu }: Times): string => `${wall.toFixed(2)} s, ${cpu.toFixed(2)} s of CPU`;

function report(line: string, met: boolean): void {
  console.log(`  ${met ? 'met   ' : 'MISSED'} ${line}`);
  if (!met) process.exitCode = 1;
}

function measure(folder: string, variables: object): void {
  console.log(`${HOSTS} hosts, ${Object.keys(variables).length} group variables`);
  const inventory = writeInventory(folder, variables);
  const PEAK_FILE = join(folder, 'peak');
  const validate = ['--import', `data:text/javascript,${REPORT_PEAK}`, CLI, 'validate', '-i', inventory];
  const ours = time([process.execPath, ...validate], { PEAK_FILE }) as Times;
  const megabytes = Number(readFileSync(PEAK_FILE, 'utf8')) / 1024;
  report(`keelson validate: ${shown(ours)} (under ${TARGET.seconds} s)`, ours.wall < TARGET.seconds);
  report(`peak memory: ${megabytes.toFixed(0)} MB (under ${TARGET.megabytes})`, megabytes < TARGET.megabytes);
  const theirs = time(['ansible-inventory', '-i', inventory, '--list']);
  if (theirs === undefined) return console.log('  Not compared: ansible-inventory is not on the PATH.');
  const [wall, cpu] = [theirs.wall / ours.wall, theirs.cpu / ours.cpu];
  const ratios = `${wall.toFixed(1)} times as long, ${cpu.toFixed(1)} times the CPU`;
  report(`ansible-inventory --list: ${shown(theirs)}; ${ratios} (at least ${TARGET.speedUp})`, wall >= TARGET.speedUp);
}

if (!existsSync(CLI)) throw new Error(`${CLI} is missing. Run npm run build first.`);
const folder = mkdtempSync(join(tmpdir(), 'keelson-bench-'));
try {
  measure(join(folder, 'bare'), OWN_VARIABLES);
  measure(join(folder, 'sample'), { ...sampleVariables(), ...OWN_VARIABLES });
} finally {
  rmSync(folder, { recursive: true, force: true });
}
