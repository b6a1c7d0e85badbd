import { parse } from 'yaml';
import type { Disk } from '../disk.ts';
import { remembered } from '../remembered.ts';

/** A kubeconfig's current context, with the files that it names read. Certificates and keys are in PEM. */
export interface Credentials {
  /** A URL. */
  server: string;
  authorities: string;
  certificate?: string;
  key?: string;
  token?: string;
}

type Fields = Record<string, string | undefined>;
type Named<K extends string> = ({ name: string } & Record<K, Fields>)[] | null;

interface Kubeconfig {
  'current-context'?: string;
  contexts?: Named<'context'>;
  clusters?: Named<'cluster'>;
  users?: Named<'user'>;
}

/** Embedded data is decoded here, so that the same string meets the caches each time. */
const currentContext = remembered((text): Fields | undefined => {
  let config: Kubeconfig | null;
  try {
    config = parse(text) as Kubeconfig | null;
  } catch {
    return undefined;
  }
  const context = config?.contexts?.find(({ name }) => name === config['current-context'])?.context;
  const cluster = config?.clusters?.find(({ name }) => name === (context?.cluster ?? ''))?.cluster;
  const user = config?.users?.find(({ name }) => name === context?.user)?.user;
  const decoded = Object.entries({ ...cluster, ...user }).map(([name, value = '']): [string, string] => [
    name,
    name.endsWith('-data') ? Buffer.from(value, 'base64').toString() : value,
  ]);
  return Object.fromEntries(decoded);
});

/** Nothing, if the text is no kubeconfig or names no server. */
export function parseKubeconfig(disk: Disk, text: string): Credentials | undefined {
  const fields = currentContext(text);
  if (fields?.server === undefined) return undefined;
  const pem = (name: string): string | undefined => fields[`${name}-data`] ?? (fields[name] && disk.text(fields[name]));
  return {
    server: fields.server,
    authorities: pem('certificate-authority') ?? '',
    certificate: pem('client-certificate'),
    key: pem('client-key'),
    token: fields.token,
  };
}

export function readKubeconfig(disk: Disk, path: string): Credentials | undefined {
  return parseKubeconfig(disk, disk.text(path) ?? '');
}

export const embedded = (pem: string): string => Buffer.from(pem).toString('base64');

/** Laid out as client-go writes it, which scripts rely on. `user` has a kubeconfig's own fields. */
export function kubeconfigText(
  { server, authorities }: Credentials,
  cluster: string,
  userName: string,
  user: Record<string, string>,
): string {
  return `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ${embedded(authorities)}
    server: ${server}
  name: ${cluster}
contexts:
- context:
    cluster: ${cluster}
    user: ${userName}
  name: ${userName}@${cluster}
current-context: ${userName}@${cluster}
kind: Config
preferences: {}
users:
- name: ${userName}
  user:
${Object.entries(user)
  .map(([name, value]) => `    ${name}: ${Number.isNaN(Number(value)) ? value : `"${value}"`}\n`)
  .join('')}`;
}
