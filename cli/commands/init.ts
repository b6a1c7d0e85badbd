import { lstat, mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Option } from 'commander';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

const HOSTS = `# Each host's name becomes its node's name. Put your own addresses in place of these.
# Add ip=ADDRESS where the cluster should use another address than SSH does.

# One control plane, or three to survive the loss of one.
[kube_control_plane]
cp1 ansible_host=192.0.2.11
cp2 ansible_host=192.0.2.12
cp3 ansible_host=192.0.2.13

[etcd:children]
kube_control_plane

[kube_node]
worker1 ansible_host=192.0.2.21
worker2 ansible_host=192.0.2.22
`;

const VARIABLES = `# The variables are Kubespray's. \`keelson validate\` names any that Keelson cannot honour.

# Who to log in as: root, or a user who may sudo.
# ansible_user: ubuntu
# ansible_ssh_private_key_file: ~/.ssh/id_ed25519

# Without this, a new cluster gets Keelson's default version, and a running one keeps its own.
# kube_version: 1.34.3

# Plain routes between hosts on one network segment. Across segments, use calico, cilium or flannel.
kube_network_plugin: routed

# Neither range may overlap the hosts' network, and neither can be changed later.
kube_pods_subnet: 10.233.64.0/18
kube_service_addresses: 10.233.0.0/18

# Fewer parts than Kubespray's defaults have. Remove a line to get its default.
etcd_deployment_type: kubeadm
kube_proxy_mode: iptables
enable_nodelocaldns: false
enable_dns_autoscaler: false
resolvconf_mode: none
`;

const exists = (path: string): Promise<boolean> => lstat(path).then(Boolean, () => false);

const LOGIN_OPTIONS = clusterOptions.filter(({ long }) => long !== '--inventory' && long !== '--limit');

export const init: Command<ClusterOptions & { from?: string }> = {
  usage: 'init <dir>',
  summary: 'write a small commented inventory, or that of a running cluster',
  options: [new Option('--from <host>', 'a control plane of the cluster, as [USER@]HOST[:PORT]'), ...LOGIN_OPTIONS],
  async run(options, output, [dir = '']) {
    const { from } = options;
    const hosts = join(dir, 'hosts.ini');
    const variables = join(dir, 'group_vars', 'all.yml');
    const idle = LOGIN_OPTIONS.find((option) => option.attributeName() in options);
    if (from === undefined && idle) throw new Refused(`${idle.long} has no effect without --from.`);
    // Ansible reads a folder named `all` in place of all.yml.
    for (const path of [hosts, variables, join(dir, 'group_vars', 'all')]) {
      if (await exists(path)) throw new Refused(`${path} already exists, so nothing was written. Name another folder.`);
    }
    const found =
      from === undefined ? undefined : await (await import('../discover.ts')).discover(from, options, output);
    await mkdir(dirname(variables), { recursive: true }).catch((error: NodeJS.ErrnoException) => {
      throw new Refused(`Cannot make the folder ${dirname(variables)} (${error.code}). Name another folder.`);
    });
    await writeFile(hosts, found?.hosts ?? HOSTS, { flag: 'wx' });
    await writeFile(variables, found?.variables ?? VARIABLES, { flag: 'wx' });
    output.problems(found?.problems ?? []);
    const [advice, next] = found
      ? ['To see what Keelson would do, changing nothing:', 'plan']
      : ['Put your hosts in the first, then:', 'apply'];
    output.print([`Wrote ${hosts} and ${variables}. ${advice}`, `  keelson ${next} -i ${hosts}`]);
    output.value({ inventory: hosts, files: [hosts, variables], ...(found && { problems: found.problems }) });
    return EXIT.done;
  },
};
