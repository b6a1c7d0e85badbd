import { createCipheriv, createHmac, pbkdf2Sync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import type { Machine } from '../../cluster/machine.ts';
import { describeProblem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { sealsIn, unseal } from '../../cluster/sealed.ts';
import type { ComponentSettings, ControlPlaneSettings } from '../../cluster/spec.ts';
import { loadInventory } from '../../inventory/load.ts';

export const KUBESPRAY_HOSTS = `[kube_control_plane]
cp1 ansible_host=192.0.2.11
[etcd:children]
kube_control_plane
[kube_node]
w1 ansible_host=192.0.2.21
w2 ansible_host=192.0.2.22
`;

export const KUBEADM_HOSTS = `[kube_control_plane]
cp1 ansible_host=192.0.2.11
[kube_workers]
w1 ansible_host=192.0.2.21
`;

/** A cluster that needs no add-on, and leaves the hosts' resolvers alone. */
export const BUILT = {
  kube_network_plugin: 'routed',
  enable_nodelocaldns: false,
  enable_dns_autoscaler: false,
  resolvconf_mode: 'none',
};

export function machine(hostname: string, ...addresses: string[]): Machine {
  const route = (address?: string) => (address ? { device: 'eth0', address } : undefined);
  return {
    hostname,
    architecture: 'x86_64',
    kernel: '6.1.0',
    os: { id: 'debian', like: [], version: '13', name: 'Debian' },
    memoryMb: 4096,
    cpus: 2,
    addresses: addresses.map((address, index) => ({ device: `eth${index}`, address, prefix: 24 })),
    defaultRoutes: {
      ipv4: route(addresses.find((address) => !address.includes(':'))),
      ipv6: route(addresses.find((address) => address.includes(':'))),
    },
    resolvedStub: false,
    cgroupVersion: 2,
    systemdVersion: 257,
  };
}

export const VAULT_PASSWORD = 'open sesame';

/** As `ansible-vault encrypt` does it. */
export function vaulted(text: string): string {
  const salt = Buffer.alloc(32, 7);
  const keys = pbkdf2Sync(VAULT_PASSWORD, salt, 10000, 80, 'sha256');
  const padding = 16 - (Buffer.byteLength(text) % 16);
  const cipher = createCipheriv('aes-256-ctr', keys.subarray(0, 32), keys.subarray(64));
  const encrypted = cipher.update(Buffer.concat([Buffer.from(text), Buffer.alloc(padding, padding)]));
  const mac = createHmac('sha256', keys.subarray(32, 64)).update(encrypted).digest();
  const body = [salt, mac, encrypted].map((part) => part.toString('hex')).join('\n');
  return `$ANSIBLE_VAULT;1.1;AES256\n${Buffer.from(body).toString('hex')}\n`;
}

interface Options extends Partial<InventoryRequest> {
  hosts?: string;
  files?: Record<string, string>;
  executables?: Record<string, string>;
  machines?: Record<string, Machine>;
}

/** Writes an inventory whose `group_vars/all` has these variables, and builds its spec. */
export async function site(vars: object | string = {}, options: Options = {}) {
  const { hosts = KUBESPRAY_HOSTS, files = {}, executables = {}, machines, ...request } = options;
  const folder = mkdtempSync(join(tmpdir(), 'keelson-inventory-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const all = typeof vars === 'string' ? vars : stringify(vars, { version: '1.1' });
  const contents = {
    'hosts.ini': hosts,
    'group_vars/all/main.yml': all,
    password: VAULT_PASSWORD,
    ...files,
    ...executables,
  };
  for (const [path, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode: path in executables ? 0o755 : 0o644 });
  }
  const loaded = await loadInventory({
    inventory: join(folder, 'hosts.ini'),
    directory: folder,
    vaultPasswords: [{ file: join(folder, 'password') }],
    ...request,
  });
  const { spec, problems, unbuilt } = loaded.spec(machines && new Map(Object.entries(machines)));
  const lines = (list: typeof problems) => list.map((one) => describeProblem(one).replaceAll(`${folder}/`, ''));
  const host = (name: string) => spec.hosts.find((one) => one.name === name)!;
  return {
    folder,
    loaded,
    spec,
    cluster: spec.cluster,
    host,
    controlPlane: spec.hosts[0]?.settings.controlPlane as ControlPlaneSettings,
    errors: lines(problems.filter(({ severity }) => severity === 'error')),
    warnings: lines(problems.filter(({ severity }) => severity === 'warning')),
    unbuilt: lines(unbuilt),
    unsealed<T>(value: T): T {
      const seals = [...sealsIn(JSON.stringify(value))];
      return unseal(value, new Map(seals.map(([text, ref]) => [text, 'host' in ref ? loaded.secret(ref) : '?'])));
    },
  };
}

/** The document in the file that a component's flag names, which a volume must cover. */
export function fileOf({ flags, files, volumes }: ComponentSettings, flag: string) {
  if (!volumes.some(({ mountPath }) => mountPath === flags[flag])) throw new Error(`No volume for --${flag}.`);
  return parse(files.find(({ path }) => path === flags[flag])!.content, { version: '1.1' });
}
