import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const HOSTS = 5000;
const ROUNDS = 3;
const TARGET = { seconds: 3, megabytes: 300, speedUp: 5 };
const CLI = 'dist/cli/main.js';
const REPORT_PEAK = `import{writeFileSync}from'node:fs';process.on('exit',()=>writeFileSync(process.env.PEAK_FILE,String(process.resourceUsage().maxRSS)))`;

function writeInventory(folder: string): string {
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
  const variables = [
    'ansible_user: ops',
    'kube_version: 1.34.3',
    'kube_network_plugin: cni',
    'kube_pods_subnet: 10.128.0.0/10',
    'kube_service_addresses: 10.96.0.0/16',
    'ip: "{{ ansible_host }}"',
    'node_labels: { example.com/rack: "{{ site_rack }}" }',
  ];
  mkdirSync(join(folder, 'group_vars'));
  writeFileSync(join(folder, 'group_vars/all.yml'), variables.join('\n'));
  writeFileSync(join(folder, 'hosts.ini'), lines.join('\n'));
  return join(folder, 'hosts.ini');
}

/** The median wall time in seconds. Undefined if the program is not installed. */
function time(program: string, args: string[], env: Record<string, string> = {}): number | undefined {
  const seconds: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    const run = spawnSync(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'ignore', 'pipe'] });
    if ((run.error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') return undefined;
    if (run.status !== 0) throw new Error(`${program} failed:\n${String(run.stderr).slice(-2000)}`);
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)];
}

function report(line: string, met: boolean): void {
  console.log(`${met ? 'met   ' : 'MISSED'} ${line}`);
  if (!met) process.exitCode = 1;
}

if (!existsSync(CLI)) throw new Error(`${CLI} is missing. Run npm run build first.`);
const folder = mkdtempSync(join(tmpdir(), 'keelson-bench-'));
try {
  const inventory = writeInventory(folder);
  const PEAK_FILE = join(folder, 'peak');
  const validate = ['--import', `data:text/javascript,${REPORT_PEAK}`, CLI, 'validate', '-i', inventory];
  const ours = time(process.execPath, validate, { PEAK_FILE }) ?? NaN;
  const megabytes = Number(readFileSync(PEAK_FILE, 'utf8')) / 1024;
  report(`keelson validate, ${HOSTS} hosts: ${ours.toFixed(2)} s (under ${TARGET.seconds})`, ours < TARGET.seconds);
  report(`peak memory: ${megabytes.toFixed(0)} MB (under ${TARGET.megabytes})`, megabytes < TARGET.megabytes);
  const theirs = time('ansible-inventory', ['-i', inventory, '--list']);
  if (theirs === undefined) console.log('Not compared: ansible-inventory is not on the PATH.');
  else {
    const speedUp = theirs / ours;
    report(
      `ansible-inventory --list: ${theirs.toFixed(2)} s, ${speedUp.toFixed(1)} times as long (at least ${TARGET.speedUp})`,
      speedUp >= TARGET.speedUp,
    );
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
