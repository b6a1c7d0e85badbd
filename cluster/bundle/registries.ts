/** Where a host's runtime would look for an image, in order, and with which logins. */
import { Refused } from '../problem.ts';
import type { CrioRegistry } from '../runtimes/settings.ts';
import type { ContainerdSettings, HostSpec, RegistryMirror } from '../spec.ts';
import { imageNamed } from './image-name.ts';

export interface Registries extends Pick<ContainerdSettings, 'mirrors' | 'credentials'> {
  /** CRI-O's kind, which can move a part of a registry to any path of another. */
  moved?: Omit<CrioRegistry, 'unqualified'>[];
}

export interface Endpoint {
  /** Of the repository: `/manifests/…` follows. */
  url: string;
  /** Tells a mirror which registry it stands in for. */
  query: string;
  /** Whether it may say what a tag stands for. */
  resolves: boolean;
  /** An Authorization header. */
  login?: string;
  headers?: Record<string, string>;
  insecure?: boolean;
  ca?: string[];
  client?: string[];
}

const HUB = 'registry-1.docker.io';

export function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

export function registriesOf({ settings: { containerd, runtime } }: HostSpec): Registries {
  if (runtime?.crio) return { mirrors: [], moved: runtime.crio.registries, credentials: runtime.crio.credentials };
  if (!runtime?.docker) return { mirrors: containerd.mirrors, credentials: containerd.credentials };
  const { mirrors, insecureRegistries } = runtime.docker;
  const hosts = mirrors.map((url): RegistryMirror['hosts'][number] => ({
    ...{ url, capabilities: ['pull', 'resolve'], overridePath: false },
    skipVerify: insecureRegistries.includes(hostOf(url)),
  }));
  return {
    mirrors: [{ prefix: 'docker.io', hosts }],
    moved: insecureRegistries.map((one) => ({
      prefix: one,
      location: one,
      insecure: true,
      blocked: false,
      mirrors: [],
    })),
    credentials: [],
  };
}

function hostOf(registry: string): string {
  const host = registry.replace(/^https?:\/\//, '').replace(/\/.*/, '');
  return ['docker.io', 'index.docker.io'].includes(host) ? HUB : host;
}

function asMoved(repository: string, { moved = [] }: Registries): Omit<Endpoint, 'login'>[] | undefined {
  const [rule] = moved
    .filter(({ prefix }) => `${repository}/`.startsWith(`${prefix}/`))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  if (rule?.blocked) throw new Refused(`crio_registries blocks ${repository}.`);
  return (rule && [...rule.mirrors, rule])?.flatMap(({ location, insecure }) => {
    const [host = '', ...path] = `${location}${repository.slice(rule?.prefix.length)}`.split('/');
    const at = (scheme: string): string => `${scheme}://${hostOf(host)}/v2/${path.join('/')}`;
    return (insecure ? ['https', 'http'] : ['https']).map((one) => ({
      url: at(one),
      query: '',
      resolves: true,
      insecure,
    }));
  });
}

function asMirrored(registry: string, path: string, { mirrors }: Registries): Omit<Endpoint, 'login'>[] {
  const mirror = [registry, '_default'].map((prefix) => mirrors.findLast((one) => one.prefix === prefix)).find(Boolean);
  const at = (address: string, overridePath = false): Endpoint => {
    const base = (address.includes('://') ? address : `https://${address}`).replace(/\/+$/, '');
    return {
      url: `${base}${overridePath || base.endsWith('/v2') ? '' : '/v2'}/${path}`,
      query: new URL(base).host === hostOf(registry) ? '' : `?ns=${encodeURIComponent(registry)}`,
      resolves: true,
    };
  };
  const copies = (mirror?.hosts ?? [])
    .filter(({ capabilities }) => capabilities.includes('pull'))
    .map(({ url, capabilities, skipVerify, overridePath, ca, client, headers = {} }) => ({
      ...at(url, overridePath),
      ...{ resolves: capabilities.includes('resolve'), insecure: skipVerify, ca, client: client?.[0] },
      headers: Object.fromEntries(Object.entries(headers).map(([name, all]) => [name.toLowerCase(), all.join(', ')])),
    }));
  const server = (mirror?.server ?? hostOf(registry)).replace(/^https:\/\/docker\.io\/?$/, HUB);
  const isLocal = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/.test(server);
  return [...copies, at(server), ...(isLocal ? [at(`http://${server}`)] : [])];
}

/** The mirrors, and then the registry itself. A login goes only to the server that it is for. */
export function endpointsOf(image: string, registries: Registries): Endpoint[] {
  const { registry, path } = imageNamed(image);
  return (asMoved(`${registry}/${path}`, registries) ?? asMirrored(registry, path, registries)).map((endpoint) => {
    const host = hostOf(new URL(endpoint.url).host);
    const { auth, username, password = '' } = registries.credentials.find((one) => hostOf(one.registry) === host) ?? {};
    return { ...endpoint, login: username ? basic(username, password) : auth && `Basic ${auth}` };
  });
}
