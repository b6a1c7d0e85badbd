/** Reads and edits a balancer's configuration that others wrote. Every line but the API servers' stays as it is. */
import { directEndpoint, hostPort } from '../../endpoints.ts';
import type { Peer, Scope } from '../../scope.ts';

type Servers = Pick<Scope, 'cluster' | 'controlPlanes'>;

interface Section {
  kind: string;
  name: string;
  /** The words of each line, without quotes or comments, by the line's index. */
  lines: Map<number, string[]>;
}

const PROXIES = ['frontend', 'backend', 'listen'];
const SECTIONS = [...PROXIES, ...'global defaults resolvers peers userlist mailers program cache ring'.split(' ')];

function sectionsOf(config: string): Section[] {
  const sections: Section[] = [];
  for (const [index, line] of config.split('\n').entries()) {
    const words = line
      .replace(/#.*|["']/g, '')
      .trim()
      .split(/\s+/);
    const [kind = '', name = ''] = words;
    if (SECTIONS.includes(kind)) sections.push({ kind, name, lines: new Map() });
    else sections.at(-1)?.lines.set(index, words);
  }
  return sections;
}

function linesOf({ lines }: Section, keyword: string): [number, string[]][] {
  return [...lines].filter(([, [first]]) => first === keyword);
}

function frontOf(sections: Section[], port: number): Section | undefined {
  const binds = ([, addresses = '']: string[]): boolean => addresses.split(',').some((one) => one.endsWith(`:${port}`));
  return sections.find((section) => linesOf(section, 'bind').some(([, words]) => binds(words)));
}

/** Each server behind a port. */
export function serversBehind(config: string, port: number): { line: number; name: string; address: string }[] {
  const sections = sectionsOf(config);
  const front = frontOf(sections, port);
  const backend = front && linesOf(front, 'default_backend')[0]?.[1][1];
  const back = sections.find(({ kind, name }) => kind !== 'frontend' && name === backend) ?? front;
  return (back ? linesOf(back, 'server') : []).map(([line, [, name = '', address = '']]) => ({ line, name, address }));
}

export function servesOnly(config: string, port: number): boolean {
  const sections = sectionsOf(config);
  return sections.every((section) => section === frontOf(sections, port) || linesOf(section, 'bind').length === 0);
}

function namesOf({ accessAddress, addresses, nodeName, name }: Peer): string[] {
  return [accessAddress, ...addresses, nodeName, name];
}

/** A new server gets the options of the first. */
export function withServers(config: string, port: number, { cluster, controlPlanes }: Servers): string {
  const servers = serversBehind(config, port);
  const [first, last] = [servers[0], servers.at(-1)];
  if (first === undefined || last === undefined) return config;
  const leadsTo = (peer: Peer, address: string): boolean =>
    namesOf(peer).some((name) => hostPort(name, cluster.api.port) === address);
  const staying = servers.filter(({ address }) => controlPlanes.some((peer) => leadsTo(peer, address)));
  const lines = config.split('\n');
  const [, indent = '', options = ''] = /^(\s*)server\s+\S+\s+\S+([^#]*)/.exec(lines[first.line] ?? '') ?? [];
  const taken = new Set(staying.map(({ name }) => name));
  const added = controlPlanes
    .filter((peer) => !staying.some(({ address }) => leadsTo(peer, address)))
    .map((peer) => {
      let name = peer.nodeName;
      while (taken.has(name)) name += '_';
      taken.add(name);
      return `${indent}server ${name} ${directEndpoint(cluster, peer)}${options.replace(/\s+id\s+\d+|\s+$/g, '')}`;
    });
  const leaving = new Set(servers.filter((server) => !staying.includes(server)).map(({ line }) => line));
  return lines
    .flatMap((line, index) => [...(leaving.has(index) ? [] : [line]), ...(index === last.line ? added : [])])
    .join('\n');
}

/** The environment file of ansible-kubeadm's balancer under Docker. */
export function withDockerServers(environment: string, { controlPlanes }: Servers): string {
  return environment.replace(/^(K8S_MASTERS_IPS=)(.*)$/m, (line, key: string, list: string) => {
    const listed = list.trim().split(/\s+/);
    const wanted = controlPlanes.map((peer) => namesOf(peer).find((one) => listed.includes(one)) ?? peer.accessAddress);
    return String(wanted.toSorted()) === String(listed.toSorted()) ? line : key + wanted.join(' ');
  });
}
