import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { TOOLS } from '../../cluster/addons/tools.ts';
import { loginAddress } from './shells.ts';
import { fileAt, MIRROR_URL } from './system/mirror.ts';
import type { World } from './world.ts';

export interface Layout {
  controlPlanes: string[];
  workers: string[];
  /** The control planes, unless given. */
  etcd?: string[];
  /** They replace the variables below. */
  vars?: object;
  hostVars?: Record<string, object>;
}

const KUBERNETES = ['1.32.3', '1.33.4', '1.34.3'];

/** For `vars`. */
export const NEWER = { containerd_version: '2.1.4', runc_version: '1.3.0', etcd_version: '3.5.24' };

async function checksums(versions: string[], path: (version: string) => string): Promise<object> {
  const amd64: Record<string, string> = {};
  for (const version of versions) {
    const file = (await fileAt(path(version)))!;
    amd64[version] = `sha256:${createHash('sha256').update(file, 'latin1').digest('hex')}`;
  }
  return { amd64 };
}

async function variables(): Promise<object> {
  const kubernetes = (name: string) => checksums(KUBERNETES, (v) => `/dl.k8s.io/release/v${v}/bin/linux/amd64/${name}`);
  return {
    ansible_user: 'root',
    kube_version: '1.33.4',
    kube_network_plugin: 'routed',
    kube_proxy_mode: 'iptables',
    etcd_deployment_type: 'kubeadm',
    enable_nodelocaldns: false,
    enable_dns_autoscaler: false,
    resolvconf_mode: 'none',
    dl_k8s_io_url: `${MIRROR_URL}/dl.k8s.io`,
    github_url: `${MIRROR_URL}/github.com`,
    get_helm_url: `${MIRROR_URL}/get.helm.sh`,
    containerd_version: '1.7.24',
    runc_version: '1.1.15',
    cni_version: '1.1.1',
    etcd_version: '3.5.16',
    kubeadm_checksums: await kubernetes('kubeadm'),
    kubelet_checksums: await kubernetes('kubelet'),
    kubectl_checksums: await kubernetes('kubectl'),
    containerd_archive_checksums: await checksums(
      ['1.7.24', NEWER.containerd_version],
      (v) => `/containerd-${v}-linux-amd64.tar.gz`,
    ),
    helm_archive_checksums: await checksums([TOOLS.helm.defaultVersion('')], (v) => `/helm-v${v}-linux-amd64.tar.gz`),
    runc_checksums: await checksums(['1.1.15', NEWER.runc_version], (v) => `/runc/releases/download/v${v}/runc.amd64`),
    cni_binary_checksums: await checksums(['1.1.1'], (v) => `/cni-plugins-linux-amd64-v${v}.tgz`),
    etcd_binary_checksums: await checksums(['3.5.16', NEWER.etcd_version], (v) => `/etcd-v${v}-linux-amd64.tar.gz`),
  };
}

/** Writes an Ansible inventory into `folder`, over any that is there, and gives its path. Hosts that the world lacks are added. */
export async function writeInventory(world: World, folder: string, layout: Layout): Promise<string> {
  const { controlPlanes, workers, etcd = controlPlanes, vars = {}, hostVars = {} } = layout;
  const group = (names: string[]) => ({ hosts: Object.fromEntries(names.map((name) => [name, null])) });
  const hosts = [...new Set([...controlPlanes, ...etcd, ...workers])].map((name) => {
    const host = world.find(name) ?? world.add(name);
    return [name, { ansible_host: loginAddress(host), ip: host.address, ...hostVars[name] }];
  });
  const children = { kube_control_plane: group(controlPlanes), etcd: group(etcd), kube_node: group(workers) };
  const write = (name: string, content: object): void =>
    writeFileSync(join(folder, name), stringify(content, { version: '1.1', aliasDuplicateObjects: false }));
  mkdirSync(join(folder, 'group_vars'), { recursive: true });
  write('group_vars/all.yml', { ...(await variables()), ...vars });
  write('hosts.yml', { all: { hosts: Object.fromEntries(hosts), children } });
  return join(folder, 'hosts.yml');
}
