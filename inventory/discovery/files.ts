/** The inventory of a running cluster, as files. */
import type { DiscoveredHost, Discovery } from '../../cluster/discovery.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { toYaml } from '../../cluster/yaml.ts';

const GROUPS = { kube_control_plane: 'controlPlane', etcd: 'etcd', kube_node: 'worker' } as const;

function hostLine({ name, login, addresses }: DiscoveredHost): string {
  const own = addresses.map((address) => `${address.includes(':') ? 'ip6' : 'ip'}=${address}`);
  return [name, ...(login === undefined ? [] : [`ansible_host=${login}`]), ...own].join(' ');
}

export function hostsFile({ hosts }: Discovery): string {
  const described = new Set<DiscoveredHost>();
  const groups = Object.entries(GROUPS).map(([group, role]) => {
    const members = hosts.filter(({ roles }) => roles[role]);
    const lines = members.map((host) => (described.has(host) ? host.name : hostLine(host)));
    for (const host of members) described.add(host);
    return [`[${group}]`, ...lines, ''].join('\n');
  });
  return ["# Each host has its node's name. Where SSH takes another way, change ansible_host.\n", ...groups].join('\n');
}

/** What a cluster says is never to be run as a template. Adoption keeps such a setting all the same. */
function withoutTemplates(variables: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => !/\{[{%#]/.test(JSON.stringify(value))));
}

export function variablesFile({ variables }: Discovery, login: JsonObject): string {
  return [
    Object.keys(login).length > 0 ? `# How to log in.\n${toYaml(login)}` : '# ansible_user: ubuntu\n',
    `# What the cluster was found to be. Its other settings stay as they are, and \`keelson plan\` lists them.
${toYaml(withoutTemplates(variables))}`,
  ].join('\n');
}
