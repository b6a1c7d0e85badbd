// The lab, for scenarios that `npm run test:cluster` runs inside its network.
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';

const TOOL = fileURLToPath(new URL('../../infra/lab/lab', import.meta.url));
const FOLDER = resolve(process.env.LAB || '/var/tmp/lab');
const INVENTORY = join(FOLDER, 'run/inventory');

export interface Layout {
  controlPlanes: number[];
  workers: number[];
  /** The control planes, unless given. */
  etcd?: number[];
  /** They replace the lab's own variables of the same names. */
  vars?: object;
}

/** With these, the lab's inventory is true of a cluster that `by-hand` built. */
export const BY_HAND_VARS = {
  kube_network_plugin: 'cni',
  containerd_registries_mirrors: [
    { prefix: 'registry.k8s.io', mirrors: [{ host: 'http://10.77.0.1:5000', capabilities: ['pull', 'resolve'] }] },
  ],
};

function tool(args: (string | number)[], stdin: string | Uint8Array = ''): Promise<string> {
  if (!process.env.LAB_OWNER) throw new Error('Scenarios run inside the lab: use `npm run test:cluster -- FILE`.');
  return new Promise((done, fail) => {
    const child = execFile(TOOL, args.map(String), { maxBuffer: 256 * 2 ** 20 }, (error, stdout, stderr) => {
      if (!error) return done(stdout);
      const output = `${stdout.slice(-2000)}${stderr.slice(-4000)}`;
      fail(new Error(`lab ${args.join(' ')} failed (${error.signal ?? error.code}):\n${output}`));
    });
    // A script need not read all of its input, and its exit code says how it went.
    child.stdin?.on('error', () => {}).end(stdin);
  });
}

async function change(...args: (string | number)[]): Promise<void> {
  await tool(args);
}

const address = (n: number): string => `10.77.0.${10 + n}`;

function inventory({ controlPlanes, workers, etcd = controlPlanes, vars = {} }: Layout): string {
  // Under run/, so that it goes when the lab does.
  const copy = mkdtempSync(`${INVENTORY}-`);
  cpSync(INVENTORY, copy, { recursive: true });
  const groups = Object.entries({ kube_control_plane: controlPlanes, etcd, kube_node: workers }).map(([name, hosts]) =>
    [`[${name}]`, ...hosts.map((n) => `node${n} ansible_host=${address(n)}`), ''].join('\n'),
  );
  writeFileSync(join(copy, 'hosts.ini'), groups.join('\n'));
  // Ansible reads a group's files in order of name, and the last one wins.
  writeFileSync(join(copy, 'group_vars/all/zz-scenario.yml'), stringify(vars, { version: '1.1' }));
  return copy;
}

export const lab = {
  /** Replaces all hosts with `count` blank ones, and restores the inventory, known_hosts and the services. */
  reset: (count: number, { debian12 = [] }: { debian12?: number[] } = {}) =>
    change('reset', count, ...(debian12.length > 0 ? ['--debian12', debian12.join()] : [])),
  /** Builds Debian 12 and crun, unless that has been done. */
  buildMixed: () => change('build', 'mixed'),
  kill: (n: number) => change('kill', n),
  start: (n: number) => change('start', n),
  restart: (n: number) => change('restart', n),
  /** With `newKey`, the inventory's known_hosts keeps the old key. */
  wipe: (n: number, { newKey = false } = {}) => change('wipe', n, ...(newKey ? ['--new-key'] : [])),
  cut: (n: number) => change('cut', n),
  mend: (n: number) => change('mend', n),
  /** The file server and the registry. */
  services: (action: 'stop' | 'start') => change('services', action),
  byHand: (action: 'install' | 'upgrade', controlPlanes: number, workers: number, version: string) =>
    tool(['by-hand', action, controlPlanes, workers, version]),

  /** The output of `bash -e` as root, with admin.conf as KUBECONFIG. It needs no network, so a cut host answers. */
  on: (n: number, script: string, { stdin }: { stdin?: string | Uint8Array } = {}) =>
    tool(['exec', n, 'bash', '-ec', script], stdin),

  address,
  inventory,
  inventoryAsItStands: INVENTORY,
  /** For `-e @FILE`: the later containerd, runc and etcd. */
  newerVars: join(FOLDER, 'newer.yml'),
  /** After `buildMixed`: the versions and digests of Debian 12's containerd and runc, and of crun. */
  debian12Vars: join(FOLDER, 'debian12.yml'),
  crunVars: join(FOLDER, 'crun.yml'),
  /** What the file server serves. It outlives the lab, so put back whatever you change. */
  filesDir: join(FOLDER, 'files'),
  /** The folder of kubectl and its siblings. */
  programs: (kubernetes: string) => join(FOLDER, 'bin', kubernetes),
  /** SeaweedFS, which is an S3 server. */
  weed: join(FOLDER, 'bin/s3/weed'),
};

/** Polls until `check` gives something truthy, and returns that. An error counts as "not yet". */
export async function until<T>(
  description: string,
  check: () => T | Promise<T>,
  timeoutSeconds = 120,
): Promise<NonNullable<T>> {
  const late = new AbortController();
  // A check that hangs must not hang the scenario.
  const deadline = sleep(timeoutSeconds * 1000, undefined, { signal: late.signal }).catch(() => undefined);
  void deadline.then(() => late.abort());
  let last = 'no check ended';
  try {
    while (!late.signal.aborted) {
      try {
        const result = await Promise.race([check(), deadline]);
        if (result) return result;
        if (!late.signal.aborted) last = `the last check gave ${JSON.stringify(result)}`;
      } catch (error) {
        last = `the last check failed: ${error instanceof Error ? error.message : String(error)}`;
      }
      await sleep(250);
    }
  } finally {
    late.abort();
  }
  throw new Error(`Waited ${timeoutSeconds} s for ${description}; ${last}`);
}
